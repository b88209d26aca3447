"""A consistent copy of a SQLite database that may be in use."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from trueboard.errors import Conflict, Invalid, NotFound
from trueboard.storage.database import Database


def back_up(database: Database, destination: Path) -> None:
    source = database.sqlite_path
    if source is None:
        raise Invalid("backup copies a SQLite database. For PostgreSQL, use pg_dump.")
    if not source.is_file():
        raise NotFound(f"There is no database at {source}.")
    if destination.exists():
        raise Conflict(f"{destination} exists already. Choose another name.")
    if not destination.parent.is_dir():
        raise NotFound(f"There is no folder {destination.parent}.")
    # The copy gets its name only once it is whole.
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        copy = Path(folder, "copy.db")
        copy.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(copy)) as target:
                live.backup(target)
        except sqlite3.Error as error:
            raise Invalid(f"{source} could not be copied: {error}.") from error
        copy.rename(destination)
