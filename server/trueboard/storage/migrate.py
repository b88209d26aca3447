"""Bring a database to the current schema. Any number of servers may do so at the same moment."""

import time
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, exc, inspect

from trueboard.errors import Conflict, Invalid
from trueboard.storage.database import Database


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "trueboard_migrations:")
    return config


def migrate(database: Database) -> None:
    if database.sqlite_path:
        _prepare_file(database, database.sqlite_path)
    with database.change_schema() as connection:
        if not database.sqlite_path:
            _require_unicode(connection)
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise Conflict(
                f"A newer trueboard has used this database, so upgrade this one. ({error})",
                reason="newer_database",
            ) from error


def _require_unicode(connection: Connection) -> None:
    """SQL_ASCII keeps UTF-8 as it comes. A database that is in use already is opened whatever its encoding."""
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII") and not inspect(connection).has_table("alembic_version"):
        raise Invalid(
            f"The database's encoding is {encoding}, which cannot hold every name. "
            "Make one with `createdb --encoding UTF8 --locale C --template template0 NAME`.",
            reason="unfit_encoding",
        )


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
