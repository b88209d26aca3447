import json
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Column, Text

from tests.pools import model, refused_for
from tests.servers import Server
from tests.storage.comparing import differences
from tests.storage.first_schema import everything_shown
from trueboard.errors import Conflict
from trueboard.storage.database import Database
from trueboard.storage.migrate import migrate
from trueboard.storage.tables import metadata
from trueboard_client import Client

HERE = Path(__file__).parent


def test_the_tables_and_the_migrations_agree(database_url):
    database = Database(database_url)
    migrate(database)
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    database.engine.dispose()


def test_replicas_may_start_and_migrate_at_the_same_moment(database_url, tmp_path):
    replicas = [Server(tmp_path / str(number), database_url, admin_token=None) for number in range(3)]
    with ExitStack() as stack:
        for replica in replicas:
            stack.callback(replica.start(wait=False).stop)
        for replica in replicas:
            replica.wait()
        [saved] = tmp_path.glob("*/admin-token")
        replicas[0].admin_token = saved.read_text()
        slug = replicas[0].create(mechanism="gaussian", max_submissions=2)
        token = replicas[1].team(slug).token
        assert len({Client(replica.url, token).submit(slug, model(0)).score for replica in replicas}) == 1


def test_a_database_from_a_newer_release_is_left_alone(database_url):
    database = Database(database_url)
    migrate(database)
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with refused_for("newer_database", Conflict):
        migrate(database)
    database.engine.dispose()


def test_a_migration_that_copies_a_sqlite_table_keeps_the_rows_that_refer_to_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((HERE / "first_schema.sql").read_text())
    database = Database(f"sqlite:///{tmp_path / 'old.db'}")
    with database.change_schema() as connection:
        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table("competitions", recreate="always") as table:
            table.add_column(Column("added", Text))
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM submissions").scalar() == 6
        assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
    database.engine.dispose()


def test_a_database_of_the_first_schema_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "trueboard.db")) as connection:
        connection.executescript((HERE / "first_schema.sql").read_text())
    then = json.loads((HERE / "first_schema.json").read_text())
    with Server(tmp_path, admin_token=None) as server:
        server.admin_token = then["admin_token"]
        now = everything_shown(server, then["tokens"])
        for path, shown in then["shown"].items():
            for each in shown.get("items", [shown]) if path.endswith(("/team", "/teams")) else []:
                each["members"] = [{"roster_id": each.pop("roster_id")}]  # it was a team of one
            assert differences(now[path], shown) == [], path

        def team(slug):
            return Client(server.url, then["tokens"][slug])

        # The stored keys, digests, mechanism states, sealed folds and pools all still work.
        first = then["shown"]["gaussian/submissions"]["items"][0]
        assert (
            team("gaussian").submit("gaussian", model(0, 64), idempotency_key="first").score == first["score"]
        )
        assert team("gaussian").submit("gaussian", model(0, 64)).id == first["id"]
        assert team("gaussian").submit("gaussian", model(9, 64)).remaining == 2
        assert team("ladder").submit("ladder", dict.fromkeys("abcd", 100.5)).improved is False
        assert server.admin.release("rounds").round == 2
        assert server.admin.leaderboard("rounds")[0].score == then["second_round_score"]
