"""A competition's files, stored in parts so that none has to be held in memory whole."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import IO, NamedTuple

from sqlalchemy import ColumnElement, Connection, LargeBinary, bindparam, delete, func, insert, select

from trueboard.cache import Cache
from trueboard.errors import NotFound
from trueboard.sizes import MB
from trueboard.storage.database import Database
from trueboard.storage.statements import Statement
from trueboard.storage.tables import blobs

_PART = 4 * MB
PIECE = MB // 8  # what a download holds while its reader is slow
_recent: Cache[bytes] = Cache(12 * _PART, len)
_ADD = Statement(insert(blobs))
_READ = Statement(
    select(blobs.c.content).filter_by(
        competition_id=bindparam("competition_id"), name=bindparam("name"), part=bindparam("part")
    )
)


class Part(NamedTuple):
    competition_id: str
    name: str
    part: int
    content: bytes


def split(competition_id: str, name: str, content: bytes) -> list[Part]:
    """The parts that `store` would write."""
    starts = range(0, len(content) + 1, _PART)
    return [Part(competition_id, name, at // _PART, content[at : at + _PART]) for at in starts]


def add(connection: Connection, parts: Sequence[Part]) -> None:
    _ADD.run(connection, [part._asdict() for part in parts])


def remove(connection: Connection, competition_id: str, names: Sequence[str]) -> None:
    if names:
        connection.execute(
            delete(blobs).where(blobs.c.competition_id == competition_id, blobs.c.name.in_(names))
        )


def store(connection: Connection, competition_id: str, name: str, source: IO[bytes]) -> None:
    """The last part is always short, so a reader can tell the end from a competition deleted meanwhile."""
    source.seek(0)
    for part in count():
        content = source.read(_PART)
        connection.execute(insert(blobs), Part(competition_id, name, part, content)._asdict())
        if len(content) < _PART:
            return


def parts(database: Database, competition_id: str, name: str) -> Iterator[bytes]:
    """No connection is held between parts, so a slow download blocks nobody."""
    for part in count():
        with database.read() as connection:
            row = _READ.first(connection, competition_id=competition_id, name=name, part=part)
        if row is None:
            raise NotFound("The competition has been deleted.")
        yield row[0]
        if len(row[0]) < _PART:
            return


def pieces(database: Database, competition_id: str, name: str, start: int, size: int) -> Iterator[bytes]:
    """From a place to the end of a file of that size."""
    while start < size:
        yield (piece := _piece(database, competition_id, name, *divmod(start, _PART)))
        start += len(piece)


def _piece(database: Database, competition_id: str, name: str, part: int, offset: int) -> bytes:
    def read(what: ColumnElement[bytes]) -> bytes:
        with database.read() as connection:
            content = connection.scalar(
                select(what).filter_by(competition_id=competition_id, name=name, part=part)
            )
        if not content:
            raise NotFound("The file has been deleted.")
        return content

    if database.sqlite_path:  # it reads a whole part to give any of it, so downloads share the latest few
        return _recent.get(f"{competition_id}/{name}/{part}", lambda: read(blobs.c.content))[
            offset : offset + PIECE
        ]
    return read(func.substr(blobs.c.content, offset + 1, PIECE, type_=LargeBinary))
