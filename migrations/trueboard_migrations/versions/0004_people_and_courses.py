"""Give tokens to people, and add private competitions, baselines, late work and corrections"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_members()
    _move_quotas()
    flags = {"competitions": "private", "teams": "baseline", "submissions": "late", "ledgers": "late"}
    for table, name in flags.items():
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("teams", sa.Column("admitted_id", sa.Integer()))
    op.add_column("ledgers", sa.Column("corrections", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "corrections",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("labels", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("corrected_at", sa.Double(), nullable=False),
        _of_competition("corrections"),
        sa.PrimaryKeyConstraint("competition_id", "number", name=op.f("pk_corrections")),
    )


def _add_members() -> None:
    """Each team becomes a team of one, who holds its token. A session stands for a token, so it lasts too."""
    op.create_table(
        "members",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roster_id", sa.Text()),
        sa.Column("from_roster", sa.Boolean(), nullable=False),
        sa.Column("token_hash", sa.LargeBinary(), nullable=False),
        sa.Column("issued_at", sa.Double(), nullable=False),
        _of_competition("members"),
        sa.PrimaryKeyConstraint("competition_id", "id", name=op.f("pk_members")),
        sa.UniqueConstraint(
            "token_hash", "competition_id", name=op.f("uq_members_token_hash_competition_id")
        ),
    )
    op.execute(
        "INSERT INTO members (competition_id, id, team_id, name, roster_id, from_roster, token_hash, issued_at) "
        "SELECT competition_id, teams.id, teams.id, name, roster_id, registration = 'roster', token_hash, "
        "teams.created_at FROM teams JOIN competitions ON competitions.id = competition_id"
    )
    with op.batch_alter_table("teams") as table:
        table.drop_constraint(op.f("uq_teams_token_hash"), type_="unique")
        table.drop_column("token_hash")
        table.drop_column("roster_id")


def _move_quotas() -> None:
    """They can change now, so they leave the rules for the ledger."""
    connection = op.get_bind()
    for name in ("team_quota", "daily_quota"):
        op.add_column("ledgers", sa.Column(name, sa.Integer()))
        for competition_id, rules in connection.execute(sa.text("SELECT id, rules FROM competitions")).all():
            connection.execute(
                sa.text(f"UPDATE ledgers SET {name} = :quota WHERE competition_id = :id"),
                {"quota": json.loads(rules)[name], "id": competition_id},
            )


def _of_competition(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["competition_id"], ["competitions.id"], name=op.f(f"fk_{table}_competitions"), ondelete="CASCADE"
    )
