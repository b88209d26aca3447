"""What competitions hid and published before there were datasets, read from the hashes or the files that they left."""

import io
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from trueboard.datasets.data_files import contents_of
from trueboard.datasets.describing import described
from trueboard.datasets.hashing import BLANK, HashedTable, Rows, hashes_of
from trueboard.datasets.tables import HostTable, Role

_COMPETITIONS = """
SELECT c.id, c.slug, c.rules, c.created_at, l.late, l.corrections, l.submissions
FROM competitions c JOIN ledgers l ON l.competition_id = c.id ORDER BY c.created_at
"""


class OldCompetition(NamedTuple):
    id: str
    slug: str
    table: HostTable  # with the hidden rows first, in pool order
    roles: Rows
    hidden: int
    created_at: float | None  # None if it has been deleted
    is_exposed: bool


def old_competitions(connection: sa.Connection) -> Iterator[OldCompetition]:
    existing = {row.id: row for row in connection.execute(sa.text(_COMPETITIONS))}
    recorded = connection.execute(sa.text("SELECT * FROM row_records ORDER BY number")).all()
    numbers = {row.competition_id: row.number for row in recorded}
    for row in (each for each in recorded if each.competition_id not in existing):
        table, hidden = _from_record(connection, row.number)
        # Which of its rows were held back is lost, so all count as live.
        roles = np.where(np.arange(len(table)) < hidden, Role.LIVE, Role.PUBLISHED)
        yield OldCompetition(row.competition_id, row.slug, table, roles, hidden, None, False)
    for row in existing.values():
        if (rules := json.loads(row.rules))["is_synthetic"]:
            continue
        table, hidden = (
            _from_record(connection, numbers[row.id])
            if row.id in numbers
            else _from_files(connection, row, rules)
        )
        roles = np.where(np.arange(len(table)) < hidden, Role.HELD_BACK, Role.PUBLISHED)
        roles[_pool_part(connection, row.id, "test_rows").to_numpy()] = Role.LIVE
        has_late_scores = connection.scalar(
            sa.text("SELECT count(*) FROM submissions WHERE competition_id = :id AND late"), {"id": row.id}
        )
        is_exposed = bool(row.late or has_late_scores or rules["publish_results"])
        yield OldCompetition(row.id, row.slug, table, roles, hidden, row.created_at, is_exposed)


def _from_record(connection: sa.Connection, number: int) -> tuple[HostTable, int]:
    query = sa.text("SELECT content FROM row_record_parts WHERE number = :number ORDER BY part")
    record = pa.ipc.open_stream(b"".join(connection.scalars(query, {"number": number}))).read_all()
    facts, names = record.schema.metadata, record.column_names[1:]
    hidden, targets = int(facts[b"hidden"]), 1 + int(facts.get(b"more_targets", 0))
    ids, *columns = (column.to_numpy() for column in record.columns)
    ids = np.where(np.arange(len(ids)) < hidden, ids, np.uint32(BLANK))
    parts = HashedTable(names[:targets], columns[:targets]), HashedTable(names[targets:], columns[targets:])
    return HostTable(ids, *parts, group_column=facts.get(b"group", b"").decode()), hidden


def _from_files(connection: sa.Connection, row: sa.Row[Any], rules: dict[str, Any]) -> tuple[HostTable, int]:
    """The first schema kept no record. It had one target, of classes or numbers."""
    ids, labels = (_pool_part(connection, row.id, name) for name in ("ids", "labels"))
    labels = pa.array(rules["classes"]).take(labels.cast(pa.int64())) if rules["classes"] else labels
    files = [
        (each["name"], io.BytesIO(_blob(connection, row.id, f"data/{each['name']}")))
        for each in rules["files"]
    ]
    tables = [each.hashes for each in contents_of(files, [rules["id_column"], rules["target"]]).tables]
    targets = HashedTable([rules["target"]], [hashes_of(labels)])
    return described(hashes_of(ids), targets, rules["id_column"], tables), len(ids)


def _pool_part(connection: sa.Connection, competition_id: str, name: str) -> Any:
    return pa.ipc.open_stream(_blob(connection, competition_id, f"pool/{name}")).read_all().column(0)


def _blob(connection: sa.Connection, competition_id: str, name: str) -> bytes:
    query = sa.text("SELECT content FROM blobs WHERE competition_id = :id AND name = :name ORDER BY part")
    return b"".join(connection.scalars(query, {"id": competition_id, "name": name}))
