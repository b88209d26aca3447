"""A competition's files, stored in parts so that none has to be held in memory whole."""

from collections.abc import Iterator
from itertools import count
from typing import IO

from sqlalchemy import Connection, insert, select

from trueboard.errors import NotFound
from trueboard.sizes import MB
from trueboard.storage.database import Database
from trueboard.storage.tables import blobs

_PART = 4 * MB


def store(connection: Connection, competition_id: str, name: str, source: IO[bytes]) -> None:
    """The last part is always short, so a reader can tell the end from a competition deleted meanwhile."""
    source.seek(0)
    for part in count():
        content = source.read(_PART)
        connection.execute(
            insert(blobs), {"competition_id": competition_id, "name": name, "part": part, "content": content}
        )
        if len(content) < _PART:
            return


def parts(database: Database, competition_id: str, name: str) -> Iterator[bytes]:
    """No connection is held between parts, so a slow download blocks nobody."""
    query = select(blobs.c.content).where(blobs.c.competition_id == competition_id, blobs.c.name == name)
    for part in count():
        with database.read() as connection:
            content = connection.scalar(query.where(blobs.c.part == part))
        if content is None:
            raise NotFound("The competition has been deleted.")
        yield content
        if len(content) < _PART:
            return
