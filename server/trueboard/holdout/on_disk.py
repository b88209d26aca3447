"""A holdout's state in an SQLite file. This module is loaded only when a path is given."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.store import Values

_APPLICATION_ID = int.from_bytes(b"TBH1")
_PATIENCE = 600  # seconds

# A child that is forked during a transaction would inherit SQLite's record of its lock, and wait on that for ever.
_in_use = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_in_use.acquire, after_in_parent=_in_use.release, after_in_child=_in_use.release
    )


def address_of(path: PurePath) -> str:
    """SQLite takes no host in an address, so that of a Windows share becomes part of the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


class OnDisk:
    """Each call opens a connection of its own, so threads and forked processes share none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction("rwc") as connection:
            if connection.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,):
                return
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise HoldoutError(
                    f"{path} is another program's database. Choose another path.", "unusable_file"
                )
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute("CREATE TABLE kept (name TEXT PRIMARY KEY, value BLOB NOT NULL)")

    @contextmanager
    def locked(self) -> Iterator[Values]:
        with self._transaction("rw") as connection:
            yield _Table(connection)

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = f"{address_of(self._path)}?mode={mode}"
        try:
            with (
                _in_use,
                closing(sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)) as connection,
            ):
                connection.execute("PRAGMA synchronous = EXTRA")  # an answer must outlive a power cut
                connection.execute("PRAGMA fullfsync = ON")  # on macOS too
                connection.execute("BEGIN IMMEDIATE")
                yield connection
                connection.execute("COMMIT")
        except sqlite3.Error as error:
            why = error if self._path.parent.is_dir() else "its folder does not exist"
            raise HoldoutError(
                f"A holdout cannot be kept in {self._path}: {why}.", "unusable_file"
            ) from error


class _Table:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, name: str) -> bytes | None:
        row = self._connection.execute("SELECT value FROM kept WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def update(self, values: dict[str, bytes]) -> None:
        self._connection.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", values.items())
