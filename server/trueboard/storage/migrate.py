"""Bring a database to the current schema. Any number of servers may do so at the same moment."""

import time
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, exc

from trueboard.errors import Conflict
from trueboard.storage.database import Database


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "trueboard_migrations:")
    return config


def migrate(database: Database) -> None:
    if database.sqlite_path:
        _prepare_file(database, database.sqlite_path)
    with database.change_schema() as connection:
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise Conflict(
                f"A newer trueboard has used this database, so upgrade this one. ({error})"
            ) from error


def _prepare_file(database: Database, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not path.exists():
        path.touch(mode=0o600)  # it will hold the labels
    with database.read() as connection:
        # SQLite does not wait for a lock when it changes the journal mode.
        for attempts_left in reversed(range(100)):
            try:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
            except exc.OperationalError as error:
                if not attempts_left or "locked" not in str(error.orig):
                    raise
                time.sleep(0.05)
