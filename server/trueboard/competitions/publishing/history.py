"""The records of all competitions that this server has made from a file. They outlive their competitions."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, and_, func, insert, or_, select

from trueboard.backend import Backend
from trueboard.competitions.pools import pool_of
from trueboard.competitions.publishing.data_files import tables_in
from trueboard.competitions.publishing.records import Record, record_of
from trueboard.competitions.rules import Rules
from trueboard.sizes import MB
from trueboard.storage import blobs
from trueboard.storage.database import Now
from trueboard.storage.tables import competitions, ledgers, row_record_parts, row_records, shared_rows

_PART = 4 * MB
_IS_OPEN = and_(
    ledgers.c.competition_id.is_not(None),
    ledgers.c.closed_at.is_(None),
    or_(ledgers.c.deadline.is_(None), ledgers.c.deadline > Now()),
)


@dataclass(frozen=True)
class Earlier:
    id: str
    slug: str
    is_open: bool
    load: Callable[[], Record]  # each time afresh, so that only one is in memory


@dataclass(frozen=True)
class History:
    unrecorded: list[Earlier]  # made before there were records, and read from their pools and files
    recorded: list[Earlier]
    next_number: int  # two creates that have not seen each other both claim it, and one of them starts again

    @property
    def earlier(self) -> list[Earlier]:
        return [*self.unrecorded, *self.recorded]


def read(backend: Backend) -> History:
    # The number comes first, and the unrecorded before the recorded, so that a change in between hides nothing.
    with backend.database.read() as connection:
        number = _next_number(connection)
        unrecorded = _unrecorded(backend, connection)
        query = select(row_records, _IS_OPEN.label("is_open")).outerjoin(
            ledgers, ledgers.c.competition_id == row_records.c.competition_id
        )
        rows = connection.execute(query.order_by(row_records.c.number)).all()
    recorded = [
        Earlier(row.competition_id, row.slug, bool(row.is_open), partial(_load, backend, row.number))
        for row in rows
    ]
    return History(unrecorded, recorded, number)


def store(
    connection: Connection,
    number: int,
    competition_id: str,
    slug: str,
    record: bytes,
    sharing: Iterable[str] = (),
) -> None:
    """`sharing` are the ids of the earlier competitions that hid some of the same rows."""
    connection.execute(insert(row_records).values(number=number, competition_id=competition_id, slug=slug))
    for part, start in enumerate(range(0, len(record), _PART)):
        content = record[start : start + _PART]
        connection.execute(insert(row_record_parts).values(number=number, part=part, content=content))
    for other in set(sharing):
        for one, two in ((competition_id, other), (other, competition_id)):
            connection.execute(insert(shared_rows).values(competition_id=one, other_id=two))


def open_competitions_hiding_rows_of(connection: Connection, competition_id: str) -> list[str]:
    """The slugs of those that could be harmed by whatever this competition reveals of its labels."""
    query = (
        select(competitions.c.slug)
        .join_from(competitions, ledgers)
        .join(shared_rows, shared_rows.c.other_id == competitions.c.id)
        .where(shared_rows.c.competition_id == competition_id, _IS_OPEN)
    )
    return sorted(connection.scalars(query))


def _next_number(connection: Connection) -> int:
    return (connection.scalar(select(func.max(row_records.c.number))) or 0) + 1


def _load(backend: Backend, number: int) -> Record:
    query = select(row_record_parts.c.content).filter_by(number=number).order_by(row_record_parts.c.part)
    with backend.database.read() as connection:
        return Record.from_bytes(b"".join(connection.scalars(query)))


def _unrecorded(backend: Backend, connection: Connection) -> list[Earlier]:
    query = (
        select(competitions.c.id, competitions.c.slug, competitions.c.rules, _IS_OPEN.label("is_open"))
        .join_from(competitions, ledgers)
        .where(competitions.c.id.not_in(select(row_records.c.competition_id)))
    )
    found = [(row, Rules.model_validate_json(row.rules)) for row in connection.execute(query)]
    return [
        Earlier(row.id, row.slug, bool(row.is_open), partial(_from_its_files, backend, row.id, rules))
        for row, rules in found
        if not rules.is_synthetic
    ]


def _from_its_files(backend: Backend, competition_id: str, rules: Rules) -> Record:
    files = (
        (file.name, io.BytesIO(b"".join(blobs.parts(backend.database, competition_id, f"data/{file.name}"))))
        for file in rules.files
    )
    tables = tables_in(files, [rules.id_column, rules.target])
    return record_of(pool_of(backend, competition_id, rules), [sheet for _, sheet in tables.sheets])
