import gc
import os

import httpx
import pytest
from hypothesis import settings
from sqlalchemy import update

from tests import storage_view
from tests.commands import run_trueboard
from tests.servers import (
    NO_AUTHORITIES,
    InProcessServer,
    Postgres,
    Server,
    clean_environment,
    postgres_folder,
)
from trueboard.storage.tables import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
Server.may_fork = True

# Many tests share one server and one address. The limits have tests of their own.
_UNLIMITED = dict.fromkeys(
    ("registrations_per_minute", "failed_sign_ins_per_minute", "refused_uploads_per_minute"), 10**6
)


_SHARED = {"server", "server_process", "any_server"}


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error")
    config.addinivalue_line("markers", "own_process: `any_server` runs in a process of its own")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and each worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_finish():
    """What is imported stays, so the garbage collector need not go through it."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skips are forbidden: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _without_own_settings():
    for name in [name for name in os.environ if name.startswith("TRUEBOARD_")]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def _connections_end_with_the_test():
    """Clients in tests and commands are left open, as in a script, where the end of the process closes them."""
    made, make = [], httpx.HTTPTransport.__init__

    def noted(transport, *arguments, **options):
        if not arguments and options.get("verify", True) is True:
            options["verify"] = NO_AUTHORITIES
        make(transport, *arguments, **options)
        made.append(transport)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpx.HTTPTransport, "__init__", noted)
        yield
    for transport in made:
        transport.close()


@pytest.fixture(autouse=True)
def _datasets_end_with_the_test(request):
    """A shared server would recognise the next test's table. It looks only among one owner's."""
    yield
    for name in _SHARED & request.node.funcargs.keys():
        given_away = update(datasets).filter_by(owner_id=None).values(owner_id="an earlier test")
        storage_view.execute(request.node.funcargs[name], given_away)


@pytest.fixture(scope="session")
def postgres():
    if postgres_folder() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres(fsync=False) as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """On SQLite, in this process, shared by many tests."""
    with InProcessServer(tmp_path_factory.mktemp("sqlite"), **_UNLIMITED) as running:
        yield running


@pytest.fixture(scope="session")
def server_process(tmp_path_factory):
    """`trueboard serve` on SQLite, for the attack, the browser and whatever else wants the real thing."""
    with Server(tmp_path_factory.mktemp("process"), **_UNLIMITED) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    with InProcessServer(
        tmp_path_factory.mktemp("postgresql"), postgres.new_database(), **_UNLIMITED
    ) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server_process(tmp_path_factory, postgres):
    with Server(tmp_path_factory.mktemp("process"), postgres.new_database(), **_UNLIMITED) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def any_server(request):
    """The shared server of each database in turn."""
    name = "server" if request.param == "sqlite" else "postgres_server"
    return request.getfixturevalue(
        f"{name}_process" if request.node.get_closest_marker("own_process") else name
    )


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def trueboard(server, tmp_path):
    """Runs the command against the shared server, as its host, from an empty folder and home."""

    def run(*arguments, ok=True, stdin="", **environment):
        settings = {"TRUEBOARD_URL": server.url, "TRUEBOARD_ADMIN_TOKEN": server.admin_token, **environment}
        variables = clean_environment(**{"TRUEBOARD_HOME": tmp_path / "home", **settings})
        done = run_trueboard(arguments, variables, tmp_path, stdin)
        assert (done.returncode == 0) == ok and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    return run
