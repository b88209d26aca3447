"""Servers for tests and benchmarks: trueboard under uvicorn, and PostgreSQL, each on loopback."""

import logging
import os
import secrets
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

import httpx
import psycopg
import uvicorn

from tests.forking import Forked
from trueboard.api.observing import JsonLines
from trueboard.app import create_app
from trueboard.cli.serving import free_port, prepare
from trueboard.core.noise import discrete_gaussian
from trueboard.settings import Settings
from trueboard.storage.database import Database
from trueboard.storage.migrate import migrate
from trueboard_client import Client

ADMIN_TOKEN = "an-admin-token-for-tests-only"

NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def clean_environment(**extra):
    """The environment without the developer's own trueboard settings, and with this Python's commands first."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TRUEBOARD_")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**kept, "PATH": path, **{name: str(value) for name, value in extra.items()}}


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.03)
    return result


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/empty.db")
        migrate(database)
        database.engine.dispose()
        return Path(folder, "empty.db").read_bytes()


class Server:
    """`trueboard serve` in a process of its own. `settings` are TRUEBOARD_ settings by their lower-case names."""

    may_fork = False  # pytest allows it. Benchmarks measure a server that has started as a host's does.

    def __init__(self, home, database_url=None, workers=1, admin_token=ADMIN_TOKEN, **settings):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.database_url = database_url or Settings(home=self.home, database_url=None).database
        self.admin_token = admin_token
        self.port = free_port("127.0.0.1")
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = self.home / f"server-{self.port}.log"
        settings.setdefault("public_url", self.url)
        settings |= {"home": self.home, "database_url": self.database_url, "admin_token": admin_token or ""}
        self.environment = clean_environment(
            **{f"TRUEBOARD_{name.upper()}": v for name, v in settings.items()}
        )
        self._workers = workers
        self._clients = []
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            timeout=120,
            trust_env=False,
            limits=httpx.Limits(),
            verify=NO_AUTHORITIES,
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        for client in (self.http, *self._clients):
            client.close()

    def start(self, wait=True):
        arguments = ["serve", f"--port={self.port}", f"--workers={self._workers}"]
        if self.may_fork:
            self._skip_migrating()
            self.process = Forked(arguments, self.environment, self.log_path)
        else:
            with self.log_path.open("ab") as log:
                command = [sys.executable, "-m", "trueboard", *arguments]
                self.process = subprocess.Popen(
                    command, env=self.environment, stdout=log, stderr=log, start_new_session=True
                )
        return self.wait() if wait else self

    def _skip_migrating(self):
        """A new SQLite file is a copy of one that the migrations made."""
        path = self.home / "trueboard.db"
        if self.database_url == f"sqlite:///{path}" and not path.exists():
            path.touch(mode=0o600)
            path.write_bytes(_empty_database())

    def wait(self):
        wait_until(self._is_ready)
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log_path.read_text()
        try:
            return self.http.get(f"{self.url}/ready").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(40)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)  # its own group: it and its workers
        self.process.wait()

    @property
    def admin(self):
        return self.client(self.admin_token)

    def client(self, token="", **options):
        """A client that is closed with the server."""
        # Nothing here speaks TLS, and loading the certificates would take longer than most requests.
        options.setdefault("transport", httpx.HTTPTransport(verify=NO_AUTHORITIES))
        self._clients.append(Client(self.url, token, **options))
        return self._clients[-1]

    def create(self, solution=None, **settings):
        """Returns a new competition's slug. By default it is small, synthetic, exact and unlimited."""
        settings.setdefault("mechanism", "exact")
        settings.setdefault("daily_quota", 0)
        if isinstance(settings["mechanism"], str):
            settings["mechanism"] = {"kind": settings["mechanism"]}
        if solution is None:
            settings.setdefault("synthetic", {"test_size": 200, "heldback_size": 600})
        else:  # tests share servers and tables, and their labels often follow a pattern
            settings = {"redivide": True, "ask": keep_it, **settings}
        slug = settings.pop("slug", None) or f"c-{secrets.token_hex(5)}"
        with self.admin as admin:
            return admin.create_competition(slug, solution, **settings).slug

    def team(self, slug, name=None, **options):
        """A client that has joined."""
        client = self.client(**options)
        client.join(slug, name or f"team-{secrets.token_hex(4)}")
        return client


class InProcessServer(Server):
    """`create_app` on a thread of this process. It starts at once, takes a sampler, and cannot be killed."""

    def __init__(self, home, database_url=None, *, sampler=discrete_gaussian, **settings):
        super().__init__(home, database_url, **settings)
        self._sampler = sampler

    def start(self):
        given = {
            name.removeprefix("TRUEBOARD_").lower(): value
            for name, value in self.environment.items()
            if name.startswith("TRUEBOARD_")
        }
        admin_token = given.pop("admin_token") or None
        settings = Settings(**given)
        self._skip_migrating()
        prepare(settings, admin_token)
        self.app = create_app(settings, self._sampler)
        self._log = logging.FileHandler(self.log_path, encoding="utf-8")
        self._log.setFormatter(JsonLines())
        logging.getLogger().addHandler(self._log)  # it hears every server in this process
        logging.getLogger("trueboard").setLevel(logging.INFO)
        options = {"log_config": None, "access_log": False, "ws": "none", "timeout_keep_alive": 30}
        self._uvicorn = uvicorn.Server(uvicorn.Config(self.app, port=self.port, **options))
        self._thread = threading.Thread(target=self._uvicorn.run, daemon=True)
        self._thread.start()
        return self.wait()

    def _is_ready(self):
        assert self._thread.is_alive(), self.log_path.read_text()
        return self._uvicorn.started and self.http.get(f"{self.url}/ready").is_success

    def stop(self):
        self._uvicorn.should_exit = True
        self._thread.join(40)
        assert not self._thread.is_alive()
        logging.getLogger().removeHandler(self._log)
        self._log.close()


def keep_it(question):
    """For `create_competition`'s `ask`."""
    return next((each for each in question.replies if each.setting == "keep"), None)


def bearer(token, **headers):
    return {"Authorization": f"Bearer {token}", **{name.replace("_", "-"): v for name, v in headers.items()}}


def postgres_folder():
    """Where initdb and pg_ctl are, or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Postgres:
    def __init__(self, parent=None, fsync=True):
        self._fsync = "on" if fsync else "off"
        self._programs = postgres_folder()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="trueboard-pg-", dir=parent))
        if self._user:
            shutil.chown(self.folder, self._user)
        self.port = free_port("127.0.0.1")

    def __enter__(self):
        self._run("initdb", "-U", "trueboard", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += f" -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        """As in a crash: with no checkpoint, so the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database):
        return f"postgresql://trueboard@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(5)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
