from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.machines.proxies import pgbouncer
from tests.pools import model, refusal, refused_for
from tests.servers import InProcessServer
from trueboard.errors import Invalid
from trueboard.settings import Settings
from trueboard.storage import migrate
from trueboard.storage.database import Database

NAME = "Łukasz 李"


def encoded(postgres, encoding):
    return postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0")


def test_postgresql_in_sql_ascii_keeps_any_name(postgres, tmp_path):
    with InProcessServer(tmp_path, encoded(postgres, "SQL_ASCII")) as server:
        slug = server.create(title=NAME)
        server.team(slug, NAME).submit(slug, model(0))
        assert server.admin.competition(slug).title == server.admin.leaderboard(slug)[0].team == NAME


def test_a_new_database_in_latin1_is_refused_with_the_remedy(postgres, tmp_path):
    with refused_for("unfit_encoding", Invalid, naming=r"LATIN1.*createdb --encoding UTF8"):
        InProcessServer(tmp_path, encoded(postgres, "LATIN1")).start()


def test_a_latin1_database_in_use_opens_and_refuses_only_what_it_cannot_hold(postgres, tmp_path, monkeypatch):
    url = encoded(postgres, "LATIN1")
    with monkeypatch.context() as earlier:
        earlier.setattr(migrate, "_require_unicode", lambda connection: None)
        with InProcessServer(tmp_path, url) as server:
            slug = server.create()
            server.team(slug, "Zoë")
    with InProcessServer(tmp_path, url) as server:
        response = server.http.post(f"/competitions/{slug}/teams", json={"name": NAME})
        assert refusal(response) == (422, "invalid_request")
        assert "UTF8" in response.json()["detail"]
        assert [team.name for team in server.admin.teams(slug)] == ["Zoë"]


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_behind_pgbouncer_the_budget_and_the_timeouts_hold(postgres, tmp_path, mode):
    direct = postgres.new_database()
    with pgbouncer(postgres, mode) as port:
        url = direct.replace(f":{postgres.port}/", f":{port}/")
        with InProcessServer(tmp_path, url) as server, ThreadPoolExecutor(4) as threads:
            slug = server.create(max_submissions=40)
            team = server.team(slug, retries=0)
            left = threads.map(lambda seed: team.submit(slug, model(seed)).remaining, range(40))
            assert sorted(left) == list(range(40))
        database = Database(url)
        with database.write() as connection:
            names = ("lock_timeout", "idle_in_transaction_session_timeout", "synchronous_commit")
            assert [connection.exec_driver_sql(f"SHOW {name}").scalar() for name in names] == [
                "30s",
                "1min",
                "on",
            ]
        database.engine.dispose()


@pytest.mark.parametrize("name", ["my%20files", "what?", "a#b c", "100%", NAME])
def test_the_database_lies_in_the_home_folder_whatever_its_name(tmp_path, name):
    database = Database(Settings(home=tmp_path / name).database)
    migrate.migrate(database)
    database.engine.dispose()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / name, tmp_path / name / "trueboard.db"]


def test_sqlite_is_told_to_flush_the_drives_cache(tmp_path):
    database = Database(Settings(home=tmp_path).database)
    with database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
    database.engine.dispose()
