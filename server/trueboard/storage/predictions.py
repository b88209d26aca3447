"""Submissions' predictions, compressed, among their competition's blobs.

A small upload is written with its answer, in one commit. A large one is written ahead in short transactions,
so that it holds no lock for long, and is listed in `uploads` until its answer commits. So no answer lacks its
predictions, and whatever a crash leaves behind can be found and deleted.
"""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, delete, exc, insert, select, update

from trueboard.errors import NotFound, Unavailable
from trueboard.sizes import MB
from trueboard.storage import blobs
from trueboard.storage.database import Database, Now
from trueboard.storage.tables import competitions, uploads

_WITH_THE_ANSWER = 2 * MB
_IN_ONE_WRITE = 8 * MB
_ABANDONED_SECONDS = 3600
_LENGTH_BYTES = 8


def _compress(content: bytes) -> bytes:
    packed: bytes = pa.Codec("zstd", 1).compress(content, asbytes=True)
    return len(content).to_bytes(_LENGTH_BYTES) + packed


def load(database: Database, competition_id: str, name: str) -> bytes:
    stored = b"".join(blobs.parts(database, competition_id, name))
    size = int.from_bytes(stored[:_LENGTH_BYTES])
    content: bytes = pa.Codec("zstd").decompress(memoryview(stored)[_LENGTH_BYTES:], size, asbytes=True)
    return content


class PendingPredictions:
    """The predictions of one request, each known by its place in it."""

    def __init__(self, competition_id: str, contents: Iterator[bytes]) -> None:
        self._competition_id, self._id = competition_id, secrets.token_hex(12)
        self._contents = list(map(_compress, contents))
        self._is_ahead = sum(map(len, self._contents)) > _WITH_THE_ANSWER

    def name(self, place: int) -> str:
        return _name(self._id, place)

    def size(self, place: int) -> int:
        return len(self._contents[place])

    @contextmanager
    def written_ahead(self, database: Database) -> Iterator[None]:
        """Unless `keep` has been committed by the end of the block, nothing of it stays."""
        try:
            if self._is_ahead:
                self._write_ahead(database)
            yield
        finally:
            if self._is_ahead:
                with suppress(Unavailable):  # it is abandoned, and a later call finds it
                    discard(
                        database,
                        (uploads.c.id == self._id) | (uploads.c.touched_at < Now() - _ABANDONED_SECONDS),
                    )

    def keep(self, connection: Connection, places: Collection[int]) -> None:
        """Within the answer's transaction."""
        if not self._is_ahead:
            blobs.add(connection, self._parts(places))
            return
        self._require(connection.execute(delete(uploads).filter_by(id=self._id)).rowcount)
        unused = set(range(len(self._contents))) - set(places)
        blobs.remove(connection, self._competition_id, list(map(self.name, unused)))

    def _parts(self, places: Collection[int]) -> list[blobs.Part]:
        return [
            part
            for at in places
            for part in blobs.split(self._competition_id, self.name(at), self._contents[at])
        ]

    def _write_ahead(self, database: Database) -> None:
        listed = {"competition_id": self._competition_id, "id": self._id, "submissions": len(self._contents)}
        try:
            for number, parts in enumerate(_in_writes(self._parts(range(len(self._contents))))):
                with database.write() as connection:
                    if number == 0:
                        connection.execute(insert(uploads).values(**listed, touched_at=Now()))
                    blobs.add(connection, parts)
                    touch = update(uploads).filter_by(id=self._id).values(touched_at=Now())
                    self._require(connection.execute(touch).rowcount)
                time.sleep(0.001)  # SQLite's lock is not fair, so whoever waits for it is let in
        except (exc.IntegrityError, database.engine.dialect.loaded_dbapi.IntegrityError) as error:
            raise NotFound("The competition has been deleted.") from error

    def _require(self, is_listed: int) -> None:
        if not is_listed:
            raise Unavailable(
                "A server started while the upload was being stored. Send it again.", retry_after=1
            )


def discard(database: Database, *conditions: ColumnElement[bool]) -> None:
    """Delete uploads that have no answer. It is safe at any time: one that is still under way is sent again."""
    with database.read() as connection:
        found = connection.execute(select(uploads).where(*conditions)).all()
    for upload in found:
        with database.write() as connection:
            # Deleting the competition takes the same rows in the other order, so one must wait for the other.
            owner = select(competitions.c.id).filter_by(id=upload.competition_id)
            connection.execute(owner.with_for_update(read=True, key_share=True))
            if connection.execute(delete(uploads).filter_by(id=upload.id)).rowcount:
                names = [_name(upload.id, place) for place in range(upload.submissions)]
                blobs.remove(connection, upload.competition_id, names)


def _name(upload_id: str, place: int) -> str:
    return f"predictions/{upload_id}/{place}"


def _in_writes(parts: Sequence[blobs.Part]) -> Iterator[Sequence[blobs.Part]]:
    start, size = 0, 0
    for end, part in enumerate(parts, 1):
        size += len(part.content)
        if size >= _IN_ONE_WRITE or end == len(parts):
            yield parts[start:end]
            start, size = end, 0
