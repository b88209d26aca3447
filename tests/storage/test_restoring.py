"""`trueboard restore` forgets nothing that participants remember."""

import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.commands import run_trueboard
from tests.pools import model
from tests.servers import InProcessServer, clean_environment
from tests.storage import second_release

TWO_CHECKS = {"kind": "checked", "rounds": 2}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_restored_copy_stays_closed_and_uses_no_fold_twice(kind, request, tmp_path):
    postgres = request.getfixturevalue("postgres") if kind == "postgresql" else None
    url = postgres and postgres.new_database()
    server = InProcessServer(tmp_path, url)

    def trueboard(*arguments):
        return run_trueboard(arguments, clean_environment(**server.environment), tmp_path, "")

    with server:
        tokens = {}
        for slug in ("checked", "ended"):
            server.create(slug=slug, mechanism=TWO_CHECKS, max_submissions=9)
            tokens[slug] = server.client().join(slug, "one").token
            server.client(tokens[slug]).submit(slug, model(0))
    if postgres:
        original = url.rpartition("/")[2]
        postgres.execute(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{original}'"
        )
        copy = postgres.new_database(f"TEMPLATE {original}")
    else:
        copy = "copy.db"
        assert trueboard("backup", copy).returncode == 0
    with InProcessServer(tmp_path, url) as server:
        server.client(tokens["checked"]).submit("checked", model(1))
        server.admin.release("checked")
        server.admin.close_competition("ended")

    said = trueboard("restore", copy, "--yes").stdout
    assert "undone: 1." in said and "stays closed" in said
    with InProcessServer(tmp_path, copy if postgres else None) as server:
        restored = server.admin.competition("checked")
        assert (restored.released_rounds, restored.remaining) == (1, 7)
        assert len(server.client(tokens["checked"]).submissions("checked")) == 1
        assert server.admin.competition("ended").status == "closed"


def test_the_database_that_is_replaced_may_be_an_earlier_releases(tmp_path):
    dump = zipfile.Path(second_release.ARCHIVE, "database.sql").read_text()
    for name, since in (("copy.db", ""), ("trueboard.db", "UPDATE ledgers SET closed_at = 1e9;")):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(dump + since)
    url = f"sqlite:///{tmp_path}/trueboard.db"
    done = run_trueboard(
        ["restore", "copy.db", "--yes", "--database-url", url, "--home", "home"],
        clean_environment(),
        tmp_path,
        "",
    )
    assert done.returncode == 0 and "stays closed" in done.stdout
    with closing(sqlite3.connect(tmp_path / "trueboard.db")) as connection:
        assert connection.execute("SELECT * FROM ledgers WHERE closed_at IS NULL").fetchall() == []
