"""Listing a host's datasets, and deleting one."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, func, or_, select

from trueboard.backend import Backend
from trueboard.datasets.store import IS_OPEN, open_competitions_hiding_rows_of, owned_by
from trueboard.errors import Conflict, NotFound
from trueboard.files.cells import quoted
from trueboard.schemas import moment
from trueboard.storage.tables import (
    competitions,
    dataset_tables,
    dataset_uses,
    datasets,
    ledgers,
    shared_rows,
)

Status = Literal["open", "closed", "deleted"]


class DatasetCompetition(BaseModel):
    slug: str
    status: Status


class Dataset(BaseModel):
    id: str
    name: str = Field(description="The slug of its first competition.")
    rows: int = Field(description="Of its largest version.")
    created_at: datetime
    competitions: list[DatasetCompetition]


def listing(backend: Backend, owner_id: str | None) -> list[Dataset]:
    with backend.database.read() as connection:
        return _listing(connection, owned_by(owner_id))


def _listing(connection: Connection, among: ColumnElement[bool]) -> list[Dataset]:
    uses = (
        select(
            dataset_tables.c.dataset_id,
            dataset_uses.c.slug,
            dataset_uses.c.deleted_at,
            IS_OPEN.label("is_open"),
        )
        .select_from(dataset_uses.join(dataset_tables).join(datasets))
        .outerjoin(ledgers, ledgers.c.competition_id == dataset_uses.c.competition_id)
        .where(among, dataset_uses.c.is_source)
        .order_by(dataset_uses.c.number)
    )
    users = defaultdict(list)
    for row in connection.execute(uses):
        status: Status = "deleted" if row.deleted_at is not None else "open" if row.is_open else "closed"
        users[row.dataset_id].append(DatasetCompetition(slug=row.slug, status=status))
    sizes = (
        select(datasets, func.max(dataset_tables.c.row_count).label("row_count"))
        .join(dataset_tables)
        .where(among)
    )
    return [
        Dataset(
            id=row.id,
            name=row.name,
            rows=row.row_count,
            created_at=moment(row.created_at),
            competitions=users[row.id],
        )
        for row in connection.execute(sizes.group_by(*datasets.c).order_by(datasets.c.created_at))
    ]


def find(backend: Backend, owner_id: str | None, name: str) -> Dataset:
    """By its id, or by the slug of any of its competitions."""
    every = listing(backend, owner_id)
    found = [each for each in every if each.id == name] or [
        each for each in every if name in (used.slug for used in each.competitions)
    ]
    if not found:
        raise NotFound(f"You have no dataset {name[:70]!r}. `trueboard datasets list` shows them.")
    if len(found) > 1:
        ids = quoted([each.id for each in found])
        raise Conflict(
            f"Several datasets served a competition {name!r}. Give the id of one: {ids}.",
            reason="ambiguous_name",
        )
    return found[0]


def remove(backend: Backend, owner_id: str | None, name: str) -> Dataset:
    """Its closed competitions go with it, since they hold its labels too."""
    dataset = find(backend, owner_id, name)
    this_one = datasets.c.id == dataset.id
    users = select(dataset_uses.c.competition_id).join(dataset_tables)
    users = users.where(dataset_tables.c.dataset_id == dataset.id, dataset_uses.c.is_source)
    with backend.database.write() as connection:
        connection.execute(select(datasets.c.id).where(this_one).with_for_update())
        now = [each for found in _listing(connection, this_one) for each in found.competitions]
        if still_open := [each.slug for each in now if each.status == "open"]:
            raise Conflict(
                f"{quoted(still_open)} is open on this dataset. Close or delete that first.", "rows_in_use"
            )
        connection.execute(delete(competitions).where(competitions.c.id.in_(users)))
        is_about_them = or_(shared_rows.c.competition_id.in_(users), shared_rows.c.other_id.in_(users))
        connection.execute(delete(shared_rows).where(is_about_them))
        connection.execute(delete(datasets).where(this_one))
    backend.database.compact(erase=True)
    return dataset


def is_hidden_elsewhere(backend: Backend, competition_id: str) -> bool:
    """Whether an open competition hides rows of this one's."""
    with backend.database.read() as connection:
        return bool(open_competitions_hiding_rows_of(connection, competition_id))
