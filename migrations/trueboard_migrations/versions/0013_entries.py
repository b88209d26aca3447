"""Give each line of the boards a row of its own, make baselines the host's lines, and count unanswered rows"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_IDS = ("latest_id", "entry_id", "best_id", "shown_id", "checked_id", "marked_id")
_PICKS = ("first_pick", "second_pick", "admitted_id")
_ENDS = [f"{which}_{end}" for which in ("shown", "checked") for end in ("score", "low", "high")]
_MOVED: dict[str, Any] = {
    **dict.fromkeys((*_IDS, *_PICKS), sa.Integer()),
    **dict.fromkeys(("points", "best_key", *_ENDS), sa.Double()),
    "held_up": sa.Boolean(),
}


def upgrade() -> None:
    _create_entries()
    # A line keeps its team's id, which the digests of its submissions were made with.
    op.execute(f"""
        INSERT INTO entries (competition_id, id, team_id, name, withdrawn, submissions, {", ".join(_MOVED)})
        SELECT competition_id, id, CASE WHEN baseline THEN 0 ELSE id END, CASE WHEN baseline THEN name END,
            baseline AND disqualified, submissions, {", ".join(_MOVED)}
        FROM teams WHERE EXISTS (
            SELECT 1 FROM submissions
            WHERE submissions.competition_id = teams.competition_id AND submissions.team_id = teams.id
        )
    """)
    for name in ("line_id", "unanswered"):
        op.add_column("submissions", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE submissions SET line_id = team_id")
    for table in ("scores", "mechanism_states"):
        op.alter_column(table, "team_id", new_column_name="line_id")
    for table in ("submissions", "attachments"):
        op.execute(f"""
            UPDATE {table} SET team_id = 0
            WHERE (competition_id, team_id) IN (SELECT competition_id, id FROM teams WHERE baseline)
        """)
    # No new team takes a baseline's id.
    highest = "(SELECT MAX(teams.id) FROM teams WHERE competition_id = competitions.id AND baseline)"
    op.execute(f"UPDATE competitions SET removed_team_id = {highest} WHERE removed_team_id < {highest}")
    op.execute("DELETE FROM teams WHERE baseline")
    for name in ("baseline", *_MOVED):
        op.drop_column("teams", name)


def _create_entries() -> None:
    op.create_table(
        "entries",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("name", "link", "note")),
        sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("submissions", sa.Integer(), nullable=False, server_default="0"),
        *(sa.Column(name, kind) for name, kind in _MOVED.items()),
        sa.ForeignKeyConstraint(
            ["competition_id"], ["competitions.id"], name=op.f("fk_entries_competitions"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("competition_id", "id", name=op.f("pk_entries")),
    )
    op.create_index(op.f("ix_entries_team_id_competition_id"), "entries", ["team_id", "competition_id"])
