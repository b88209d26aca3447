"""Keep predictions and checks, and hold each fold's score as a row"""

import json
import struct
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_columns()
    scores = op.create_table(
        "scores",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        *(sa.Column(name, sa.Integer(), autoincrement=False, nullable=False) for name in _SCORE_NUMBERS),
        sa.Column("loss", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in ("live_before", "live_after", "p_value", "spread")),
        *(sa.Column(name, sa.Double()) for name in ("score", "low", "high")),
        sa.Column("held_up", sa.Boolean()),
        sa.Column("detectable", sa.Double()),
        _of_competition("scores"),
        sa.PrimaryKeyConstraint("competition_id", "submission_id", "round", name=op.f("pk_scores")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "uploads",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("submissions", sa.Integer(), nullable=False),
        sa.Column("touched_at", sa.Double(), nullable=False),
        _of_competition("uploads"),
        sa.PrimaryKeyConstraint("competition_id", "id", name=op.f("pk_uploads")),
    )
    connection = op.get_bind()
    everything = "SELECT id, rules, released_rounds FROM competitions JOIN ledgers ON competition_id = id"
    for competition_id, rules, released in connection.execute(sa.text(everything)).all():
        _unseal(connection, scores, competition_id)
        for time in json.loads(rules)["release_times"][released : released + 1]:
            connection.execute(
                sa.text("UPDATE ledgers SET scheduled_at = :time WHERE competition_id = :id"),
                {"time": datetime.fromisoformat(time).timestamp(), "id": competition_id},
            )
    op.drop_table("round_scores")
    with op.batch_alter_table("submissions") as table:
        table.drop_column("sealed")


_SCORE_NUMBERS = ("submission_id", "round", "team_id")


def _add_columns() -> None:
    op.add_column("ledgers", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("ledgers", sa.Column("scheduled_at", sa.Double()))
    op.add_column("teams", sa.Column("stored_bytes", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("teams", sa.Column("repeat_keys", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("teams", sa.Column("checked_id", sa.Integer()))
    for name in ("checked_score", "checked_low", "checked_high"):
        op.add_column("teams", sa.Column(name, sa.Double()))
    op.add_column("teams", sa.Column("held_up", sa.Boolean()))
    op.add_column("submissions", sa.Column("predictions", sa.Text()))
    op.add_column("releases", sa.Column("automatic", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("releases", sa.Column("request_key", sa.Text()))


def _of_competition(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["competition_id"], ["competitions.id"], name=op.f(f"fk_{table}_competitions"), ondelete="CASCADE"
    )


def _unseal(connection: sa.Connection, scores: sa.Table, competition_id: str) -> None:
    """An entry of `rounds` held its loss on every fold as little-endian doubles."""
    own = {"id": competition_id}
    query = "SELECT submission_id, round, score FROM round_scores WHERE competition_id = :id"
    released = {(row[0], row[1]): row[2] for row in connection.execute(sa.text(query), own)}
    query = "SELECT id, team_id, sealed FROM submissions WHERE competition_id = :id AND sealed IS NOT NULL"
    entries = connection.execute(sa.text(query), own).all()
    for start in range(0, len(entries), 1000):
        rows = [
            {
                "competition_id": competition_id,
                "submission_id": submission_id,
                "round": number,
                "team_id": team_id,
                "loss": loss,
                "score": released.get((submission_id, number)),
            }
            for submission_id, team_id, sealed in entries[start : start + 1000]
            for number, (loss,) in enumerate(struct.iter_unpack("<d", sealed), 1)
        ]
        connection.execute(sa.insert(scores), rows)
