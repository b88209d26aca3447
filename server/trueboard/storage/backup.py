"""A consistent copy of a SQLite database that may be in use, and putting one back."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from trueboard.errors import Conflict, Invalid, NotFound
from trueboard.storage.database import Database

_IS_BACKUP = 1  # as the file's user_version, until it is restored


def back_up(database: Database, destination: Path) -> None:
    source = database.sqlite_path
    if source is None:
        raise Invalid("backup copies a SQLite database. For PostgreSQL, use pg_dump.")
    if destination.exists():
        raise Conflict(f"{destination} exists already. Choose another name.")
    if not destination.parent.is_dir():
        raise NotFound(f"There is no folder {destination.parent}.")
    # The copy gets its name only once it is whole.
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        _copy(source, Path(folder), _IS_BACKUP).rename(destination)


def is_backup(database: Database) -> bool:
    # Opening a file that is not there would make it, readable by all.
    if database.sqlite_path is None or not database.sqlite_path.exists():
        return False
    with database.read() as connection:
        return connection.exec_driver_sql("PRAGMA user_version").scalar() == _IS_BACKUP


def _copy(source: Path, folder: Path, stamp: int = 0) -> Path:
    if not source.is_file():
        raise NotFound(f"There is no database at {source}.")
    copy = folder / "copy.db"
    copy.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(copy)) as target:
            live.backup(target)
            if not target.execute("SELECT 1 FROM sqlite_master WHERE name = 'ledgers'").fetchone():
                raise Invalid(f"{source} is not a trueboard server's database.")
            target.execute(f"PRAGMA user_version = {stamp}")
    except sqlite3.Error as error:
        raise Invalid(f"{source} could not be copied: {error}.") from error
    return copy


@contextmanager
def replacing(database: Database, backup: Path) -> Iterator[str]:
    """Give the URL of a copy of the backup. It takes the database's place at the end of the block."""
    path = database.sqlite_path
    if path is None:
        raise Invalid(
            "This server uses PostgreSQL. Load its dump into a new database, and give that one's URL."
        )
    _require_unused(path)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        copy = _copy(backup, Path(folder))
        yield f"sqlite:///{quote(str(copy), safe='/:')}"
        for each in (copy, path):
            _require_unused(each)
        kept_as = f"{path.name}.replaced-{time.time_ns()}"
        for ending in ("", "-wal", "-shm"):
            if (old := path.with_name(path.name + ending)).exists() and old.stat().st_size:
                old.rename(path.with_name(kept_as + ending))
        copy.replace(path)


def _require_unused(path: Path) -> None:
    """Leaving the write-ahead log needs the only connection, and makes the one file whole."""
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:  # any other means damage, which a restore is for
            raise Conflict(f"{path} is in use. Stop the server first.") from error
