"""`serve`."""

import gc
import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from trueboard.cli import options
from trueboard.errors import Invalid, Unavailable
from trueboard.tokens import new_token, token_hash
from trueboard_client.commands.output import progress
from trueboard_client.commands.saved import admin_token_path, write_private

if TYPE_CHECKING:
    from fastapi import FastAPI

    from trueboard.settings import Settings
    from trueboard.storage.database import Database

app = Typer()


@app.command()
def serve(
    host: Annotated[
        str, Option(help="0.0.0.0 accepts other machines. Put TLS in front first.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, Option(min=1, max=64, help="Processes.")] = 1,
    plugin: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="A Python file with your own metric. Repeatable."),
    ] = None,
    home: options.Home = options.DEFAULT_HOME,
    database_url: options.DatabaseUrl = None,
    admin_token: options.AdminToken = None,
) -> None:
    """Run the server. It sets up or upgrades its database first."""
    import uvicorn

    from trueboard.api.observing import LOGGING

    if plugin:
        os.environ["TRUEBOARD_PLUGINS"] = os.pathsep.join(str(path.resolve()) for path in plugin)
    settings = server_settings(home, database_url)
    port = free_port(host, port)
    prepare(settings, admin_token)
    _record_database(settings)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if settings.public_url is None:
        os.environ["TRUEBOARD_PUBLIC_URL"] = f"http://127.0.0.1:{port}" if host in ("0.0.0.0", "::") else url
    print(f"trueboard is starting at {url}", flush=True)
    # uvicorn raises the signal again once it has finished its requests. Being asked to stop is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        uvicorn.run(
            f"{__name__}:worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=LOGGING,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=30,  # longer than clients keep an idle connection, so they close it first
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=60,  # a worker that is busy reading a large file is not dead
        )


def worker() -> "FastAPI":
    """What is made at the start lasts, so the garbage collector is spared going through it, now and later."""
    gc.disable()
    from trueboard.app import create_app

    application = create_app()
    gc.freeze()
    gc.enable()
    return application


def free_port(host: str, port: int = 0) -> int:
    """The port itself if it is free, or any free port for 0."""
    try:
        with socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        raise Invalid(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from error


def server_settings(home: Path, database_url: str | None) -> "Settings":
    from pydantic import ValidationError

    from trueboard.settings import Settings

    # Workers are other processes, and read their settings from the environment.
    os.environ.update(TRUEBOARD_HOME=str(home), TRUEBOARD_DATABASE_URL=database_url or "")
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"TRUEBOARD_{str(name).upper()}: " for name in first["loc"][:1])
        raise Invalid(f"{where}{first['msg'].removeprefix('Value error, ')}.") from error


def set_aside_mark(home: Path) -> Path:
    """It exists while the home folder's own database is not the one that was served last."""
    return home.expanduser() / "trueboard.db.unused"


def _record_database(settings: "Settings") -> None:
    mark, own = set_aside_mark(settings.home), settings.model_copy(update={"database_url": None})
    if settings.database == own.database:
        mark.unlink(missing_ok=True)
    elif mark.with_suffix("").exists():
        mark.touch()


def prepare(settings: "Settings", admin_token: str | None) -> None:
    """What is done once, before any worker starts."""
    from sqlalchemy.exc import DBAPIError

    from trueboard.plugins import load_plugins
    from trueboard.storage import predictions
    from trueboard.storage.backup import is_backup
    from trueboard.storage.database import Database
    from trueboard.storage.migrate import migrate
    from trueboard.teams.names import refresh_keys

    load_plugins(settings.plugins)
    database = Database(settings.database)
    try:
        if is_backup(database):
            raise Invalid(
                f"{database.sqlite_path} is a backup, so it may take used rows for fresh ones. If you still have the "
                "database that it replaced, put that back. Then run `trueboard restore` on the backup."
            )
        migrate(database)
        predictions.discard(database)
        refresh_keys(database)
        _ensure_admin_token(database, admin_token_path(settings.home), admin_token)
    except (Unavailable, DBAPIError) as error:
        cause = getattr(error.__cause__, "orig", error.__cause__)
        raise Unavailable(f"The database cannot be opened: {' '.join(str(cause).split())}") from error
    finally:
        database.engine.dispose()


def _ensure_admin_token(database: "Database", path: Path, given: str | None) -> None:
    from trueboard.storage.admin_token import admin_hash, set_admin_token

    if given is not None:
        if not (given.strip() and given.isascii() and given.isprintable()):
            raise Invalid("The admin token must be printable ASCII, as an HTTP header is.")
        if len(given) < 20:
            progress(
                "Warning: this admin token is short enough to guess. Use 20 characters or more, or "
                "leave it unset to get a random one."
            )
        set_admin_token(database, lambda: given, replace=True)
        return

    def saved_or_new() -> str:
        # One file serves every database that is run from this home, so it is never overwritten.
        if not path.exists() or not path.read_text(encoding="utf-8").strip():
            write_private(path, new_token("admin") + "\n")
        return path.read_text(encoding="utf-8")

    set_admin_token(database, saved_or_new, replace=False)
    if path.exists() and token_hash(path.read_text(encoding="utf-8")) == admin_hash(database):
        progress(f"The admin token is in {path}.")
    else:
        progress(
            "The database has an admin token that is not saved here. It still works. To replace it, give --admin-token."
        )
