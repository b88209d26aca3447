"""Keep datasets with the roles of their rows, and let a competition's files change"""

import json
import secrets
import time
import zlib
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

from trueboard.datasets.index import Lookup, entry_for
from trueboard.datasets.matching import match_rows
from trueboard.datasets.tables import are_hidden
from trueboard_migrations.old_records import OldCompetition, old_competitions

revision = "0010"
down_revision = "0009"

_PART = 4_000_000
_SAME_LABELS = """
    SELECT a.competition_id, b.competition_id FROM label_fingerprints a JOIN label_fingerprints b
    ON a.fingerprint = b.fingerprint AND a.competition_id <> b.competition_id
"""


def upgrade() -> None:
    connection = op.get_bind()
    _create_tables()
    sharing = _make_datasets(connection) | set(map(tuple, connection.execute(sa.text(_SAME_LABELS))))
    sharing -= set(
        map(tuple, connection.execute(sa.text("SELECT competition_id, other_id FROM shared_rows")))
    )
    for one, other in sharing:
        _insert(connection, "shared_rows", competition_id=one, other_id=other)
    _move_files(connection)
    for table in ("row_record_parts", "row_records", "label_fingerprints"):
        op.drop_table(table)


def _create_tables() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("owner_id", sa.String(length=32)),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
    )
    _create_within(
        "dataset_tables",
        ("dataset_id", "datasets"),
        ["id"],
        sa.Column("id", sa.String(length=32), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("row_count", "width")),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in ("digest", "index_entry")),
    )
    _create_within(
        "dataset_parts",
        ("table_id", "dataset_tables"),
        ["table_id", "part"],
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    _create_within(
        "dataset_uses",
        ("table_id", "dataset_tables"),
        ["number"],
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("deleted_at", sa.Double()),
        sa.Column("is_source", sa.Boolean(), nullable=False),
        *(
            sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
            for name in ("is_redivided", "is_exposed", "is_unseen_draw")
        ),
        sa.Column("roles", sa.LargeBinary(), nullable=False),
        sa.Column("pool_rows", sa.LargeBinary()),
    )
    for table, column in (
        ("datasets", "owner_id"),
        ("dataset_tables", "dataset_id"),
        ("dataset_uses", "table_id"),
        ("dataset_uses", "competition_id"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])


def _create_within(table: str, within: tuple[str, str], key: list[str], *columns: sa.Column[Any]) -> None:
    column, parent = within
    op.create_table(
        table,
        sa.Column(column, sa.String(length=32), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            [column], [f"{parent}.id"], name=op.f(f"fk_{table}_{parent}"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{table}")),
    )


def _make_datasets(connection: sa.Connection) -> set[tuple[Any, ...]]:
    """All are the operator's. It gives the pairs of competitions that hide the same rows, which stay open."""
    earlier: list[tuple[OldCompetition, bytes]] = []
    sharing: set[tuple[Any, ...]] = set()
    for number, old in enumerate(old_competitions(connection), 1):
        lookup, relatives = Lookup(old.table), []
        for other in (each for each, entry in earlier if lookup.may_match(entry)):
            if match := match_rows(other.table, old.table, other.roles, old.roles):
                relatives.append(other.id)
                if (are_hidden(other.roles)[match.alike] & (match.alike >= 0))[: old.hidden].any():
                    sharing |= {(old.id, other.id), (other.id, old.id)}
        earlier.append((old, entry := entry_for(old.table)))
        _store(connection, old, number, _dataset_of(connection, old, relatives), entry)
    return sharing


def _dataset_of(connection: sa.Connection, old: OldCompetition, relatives: list[str]) -> str:
    """A table has the id of the competition that it came from."""
    query = sa.text("SELECT dataset_id FROM dataset_tables WHERE id = :id")
    if not (found := list(dict.fromkeys(connection.scalar(query, {"id": each}) for each in relatives))):
        found = [secrets.token_hex(6)]
        _insert(connection, "datasets", id=found[0], name=old.slug, created_at=old.created_at or time.time())
    for other in found[1:]:
        both = {"first": found[0], "other": other}
        connection.execute(
            sa.text("UPDATE dataset_tables SET dataset_id = :first WHERE dataset_id = :other"), both
        )
        connection.execute(sa.text("DELETE FROM datasets WHERE id = :other"), both)
    return str(found[0])


def _store(
    connection: sa.Connection, old: OldCompetition, number: int, dataset_id: str, entry: bytes
) -> None:
    table, content, is_deleted = old.table, old.table.to_bytes(), old.created_at is None
    facts = {"row_count": len(table), "width": len(table.features.names), "digest": table.digest}
    _insert(connection, "dataset_tables", id=old.id, dataset_id=dataset_id, index_entry=entry, **facts)
    for part, start in enumerate(range(0, len(content), _PART)):
        _insert(
            connection, "dataset_parts", table_id=old.id, part=part, content=content[start : start + _PART]
        )
    _insert(
        connection,
        "dataset_uses",
        number=number,
        table_id=old.id,
        competition_id=old.id,
        slug=old.slug,
        created_at=old.created_at or time.time(),
        deleted_at=time.time() if is_deleted else None,
        is_source=True,
        is_exposed=old.is_exposed,
        roles=zlib.compress(old.roles.astype(np.uint8).tobytes()),
        pool_rows=None if is_deleted else np.arange(old.hidden, dtype="<u4").tobytes(),
    )


def _move_files(connection: sa.Connection) -> None:
    """They were among the rules, which never change."""
    op.add_column("competitions", sa.Column("files", sa.Text(), nullable=False, server_default="[]"))
    for row in connection.execute(sa.text("SELECT id, rules, deleted_files FROM competitions")).all():
        files = [
            {
                **each,
                "blob": f"data/{each['name']}",
                "is_deleted": each["name"] in json.loads(row.deleted_files),
            }
            for each in json.loads(row.rules)["files"]
        ]
        change = sa.text("UPDATE competitions SET files = :files WHERE id = :id")
        connection.execute(change, {"files": json.dumps(files), "id": row.id})
    op.drop_column("competitions", "deleted_files")


def _insert(connection: sa.Connection, table: str, /, **values: Any) -> None:
    connection.execute(sa.table(table, *map(sa.column, values)).insert().values(values))
