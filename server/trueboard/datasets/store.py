"""Datasets in the database. A dataset is one or more versions of a table, and each competition's use of one."""

import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, or_, select, update

from trueboard.datasets.hashing import Rows
from trueboard.datasets.index import entry_for
from trueboard.datasets.tables import HostTable
from trueboard.errors import Unavailable
from trueboard.sizes import MB
from trueboard.storage.database import Database, Now
from trueboard.storage.tables import (
    competitions,
    dataset_parts,
    dataset_tables,
    dataset_uses,
    datasets,
    ledgers,
    shared_rows,
)

_PART = 4 * MB
IS_OPEN = and_(
    ledgers.c.competition_id.is_not(None),
    ledgers.c.closed_at.is_(None),
    or_(ledgers.c.deadline.is_(None), ledgers.c.deadline > Now()),
)
_USES = (
    select(
        *(column for column in dataset_uses.c if column.name != "pool_rows"),
        IS_OPEN.label("is_open"),
        func.coalesce(dataset_uses.c.deleted_at, ledgers.c.closed_at, ledgers.c.deadline).label("ended_at"),
        ledgers.c.submissions,
    )
    .outerjoin_from(dataset_uses, ledgers, ledgers.c.competition_id == dataset_uses.c.competition_id)
    .order_by(dataset_uses.c.number)
)


def owned_by(owner_id: str | None) -> ColumnElement[bool]:
    return datasets.c.owner_id.is_not_distinct_from(owner_id)


class StoredTable(NamedTuple):
    id: str
    dataset_id: str
    digest: bytes
    width: int
    index_entry: bytes
    is_own: bool


@dataclass(frozen=True)
class Use:
    """What one competition did with one table's rows."""

    number: int
    table_id: str
    competition_id: str
    slug: str
    packed_roles: bytes
    created_at: float
    ended_at: float | None
    is_open: bool
    is_deleted: bool
    is_redivided: bool
    is_exposed: bool  # by late scores or published results, so its held-back rows count as live
    is_unseen_draw: bool

    @property
    def roles(self) -> Rows:
        return np.frombuffer(zlib.decompress(self.packed_roles), np.uint8)

    @classmethod
    def of(cls, row: Any) -> "Use":
        return cls(
            *(row.number, row.table_id, row.competition_id, row.slug, row.roles, row.created_at),
            ended_at=None if row.is_open else row.ended_at,
            is_open=bool(row.is_open),
            is_deleted=row.deleted_at is not None,
            is_redivided=row.is_redivided,
            is_exposed=row.is_exposed,
            is_unseen_draw=row.is_unseen_draw and not row.submissions and not row.is_exposed,
        )


@dataclass(frozen=True)
class Shelf:
    """One host's datasets, and the tables of a series, whichever of its hosts brought them.

    Nothing that it answers depends on any other dataset.
    """

    database: Database
    owner_id: str | None
    series_id: str | None = None

    @property
    def _is_on_it(self) -> ColumnElement[bool]:
        uses = dataset_uses.alias()
        in_series = select(uses.c.table_id).where(uses.c.series_id == self.series_id, uses.c.is_source)
        return or_(owned_by(self.owner_id), dataset_tables.c.id.in_(in_series))

    def next_number(self) -> int:
        """Read it first. Two hosts' requests that have not seen each other both claim it, and one starts again."""
        with self.database.read() as connection:
            return (connection.scalar(select(func.max(dataset_uses.c.number))) or 0) + 1

    def index(self) -> list[StoredTable]:
        columns = [dataset_tables.c[name] for name in StoredTable._fields if name != "is_own"]
        query = select(*columns, owned_by(self.owner_id)).join_from(dataset_tables, datasets)
        with self.database.read() as connection:
            return list(map(StoredTable._make, connection.execute(query.where(self._is_on_it))))

    def uses_of(self, table_id: str) -> list[Use]:
        with self.database.read() as connection:
            return list(map(Use.of, connection.execute(_USES.where(dataset_uses.c.table_id == table_id))))

    def open_uses(self) -> list[Use]:
        in_series = dataset_uses.c.series_id == self.series_id
        is_own = or_(owned_by(self.owner_id), in_series)
        query = _USES.join(dataset_tables, dataset_tables.c.id == dataset_uses.c.table_id).join(datasets)
        query = query.where(IS_OPEN, is_own, dataset_uses.c.is_source)
        with self.database.read() as connection:
            return list(map(Use.of, connection.execute(query)))

    def table(self, table_id: str) -> HostTable:
        return table_of(self.database, table_id)


def table_of(database: Database, table_id: str) -> HostTable:
    query = select(dataset_parts.c.content).filter_by(table_id=table_id).order_by(dataset_parts.c.part)
    with database.read() as connection:
        content = b"".join(connection.scalars(query))
    if not content:
        raise Unavailable("A dataset was deleted meanwhile. Send the same request again.", retry_after=1)
    return HostTable.from_bytes(content)


class SourceTable(NamedTuple):
    """The table that a competition was made from."""

    use: Use
    table: HostTable
    pool_rows: Rows  # the table's row of each hidden row

    def places_in_pool(self, rows: Rows) -> Rows:
        """−1 for a row that is not hidden, and for −1."""
        places = np.full(len(self.table) + 1, -1)
        places[self.pool_rows] = np.arange(len(self.pool_rows))
        return np.asarray(places[rows])


def source_of(database: Database, competition_id: str) -> SourceTable | None:
    """A synthetic competition has none."""
    query = _USES.add_columns(dataset_uses.c.pool_rows)
    query = query.where(
        dataset_uses.c.competition_id == competition_id, dataset_uses.c.pool_rows.is_not(None)
    )
    with database.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        return None
    return SourceTable(Use.of(row), table_of(database, row.table_id), np.frombuffer(row.pool_rows, "<u4"))


class PackedTable(NamedTuple):
    """Made before the write lock is taken."""

    facts: dict[str, Any]
    content: bytes

    @classmethod
    def of(cls, table: HostTable) -> "PackedTable":
        sizes = {"row_count": len(table), "width": len(table.features.names)}
        return cls({**sizes, "digest": table.digest, "index_entry": entry_for(table)}, table.to_bytes())


def join_datasets(connection: Connection, dataset_ids: Sequence[str], owner_id: str | None, name: str) -> str:
    """The one dataset that these become, which is new if there are none."""
    query = select(datasets.c.id).where(datasets.c.id.in_(dataset_ids)).order_by(datasets.c.created_at)
    if not (found := list(connection.scalars(query))):
        new_id = secrets.token_hex(6)
        connection.execute(insert(datasets).values(id=new_id, owner_id=owner_id, name=name, created_at=Now()))
        return new_id
    oldest, *others = found
    if others:
        connection.execute(
            update(dataset_tables).where(dataset_tables.c.dataset_id.in_(others)).values(dataset_id=oldest)
        )
        connection.execute(delete(datasets).where(datasets.c.id.in_(others)))
    return str(oldest)


def add_table(connection: Connection, dataset_id: str, table: PackedTable) -> str:
    table_id = secrets.token_hex(16)
    connection.execute(insert(dataset_tables).values(id=table_id, dataset_id=dataset_id, **table.facts))
    for part, start in enumerate(range(0, len(table.content), _PART)):
        content = table.content[start : start + _PART]
        connection.execute(insert(dataset_parts).values(table_id=table_id, part=part, content=content))
    return table_id


def add_use(connection: Connection, roles: Rows, pool_rows: Rows | None = None, **facts: Any) -> None:
    """Without `pool_rows`, the competition only published rows of this table in a data file."""
    connection.execute(
        insert(dataset_uses).values(
            roles=zlib.compress(roles.astype(np.uint8).tobytes(), 1),
            pool_rows=None if pool_rows is None else pool_rows.astype("<u4").tobytes(),
            is_source=pool_rows is not None,
            created_at=Now(),
            **facts,
        )
    )


def note_sharing(connection: Connection, competition_id: str, other_ids: Iterable[str]) -> None:
    pairs = [pair for other in set(other_ids) for pair in ((competition_id, other), (other, competition_id))]
    if pairs:
        connection.execute(insert(shared_rows), [{"competition_id": a, "other_id": b} for a, b in pairs])


def note_exposure(connection: Connection, competition_id: str) -> None:
    connection.execute(update(dataset_uses).filter_by(competition_id=competition_id).values(is_exposed=True))


def note_deletion(connection: Connection, competition_id: str, ended_at: float, was_played: bool) -> None:
    facts = {"deleted_at": ended_at, "pool_rows": None, **({"is_unseen_draw": False} if was_played else {})}
    connection.execute(update(dataset_uses).filter_by(competition_id=competition_id).values(facts))


def open_competitions_hiding_rows_of(connection: Connection, competition_id: str) -> list[str]:
    """The slugs of those that could be harmed by whatever this competition reveals of its labels."""
    query = (
        select(competitions.c.slug)
        .join_from(competitions, ledgers)
        .join(shared_rows, shared_rows.c.other_id == competitions.c.id)
        .where(shared_rows.c.competition_id == competition_id, IS_OPEN)
    )
    return sorted(connection.scalars(query))
