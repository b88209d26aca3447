"""Add accounts, roles, links, points, extensions and attachments"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    _add_accounts()
    _add_roles()
    _add_coursework()
    for name in ("removed_team_id", "removed_member_id"):
        op.add_column("competitions", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column("teams", sa.Column("first_name_key", sa.Text()))
    with op.batch_alter_table("sessions") as table:
        table.drop_constraint(op.f("pk_sessions"), type_="primary")
        table.create_primary_key(op.f("pk_sessions"), ["session_hash", "token_hash"])


def _add_accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("may_create", sa.Boolean(), nullable=False),
        sa.Column("session_key", sa.LargeBinary(), nullable=False),
        sa.Column("token_hash", sa.LargeBinary()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accounts")),
        *(
            sa.UniqueConstraint(name, name=op.f(f"uq_accounts_{name}"))
            for name in ("email", "session_key", "token_hash")
        ),
    )
    op.create_table(
        "sign_in_links",
        sa.Column("link_hash", sa.LargeBinary(), nullable=False),
        sa.Column("email", sa.Text()),
        sa.Column("token_hash", sa.LargeBinary()),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("link_hash", name=op.f("pk_sign_in_links")),
    )


def _add_roles() -> None:
    """Earlier members keep their tokens and get no address, even where their roster id looks like one."""
    op.add_column("members", sa.Column("email", sa.Text()))
    op.add_column("members", sa.Column("mailed_at", sa.Double()))
    op.add_column("members", sa.Column("gradebook", sa.Text()))
    op.create_index(
        op.f("ix_members_email_competition_id"), "members", ["email", "competition_id"], unique=True
    )
    _create_for_competitions(
        "staff",
        ["email"],
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("token_hash", sa.LargeBinary()),
    )
    for name in ("email", "token_hash"):
        op.create_index(op.f(f"ix_staff_{name}"), "staff", [name])
    _create_for_competitions(
        "team_invitations",
        ["team_id", "email"],
        sa.Column("team_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
    )
    _create_for_competitions(
        "acceptances",
        ["member_id"],
        sa.Column("member_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("email", sa.Text()),
        sa.Column("team", sa.Text(), nullable=False),
        sa.Column("accepted_at", sa.Double(), nullable=False),
    )


def _add_coursework() -> None:
    op.add_column("teams", sa.Column("points", sa.Double()))
    op.add_column("teams", sa.Column("extension", sa.Double()))
    op.add_column("ledgers", sa.Column("usual_deadline", sa.Double()))
    _create_for_competitions(
        "attachments",
        ["team_id", "submission_id", "name"],
        sa.Column("team_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("submission_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("attached_at", sa.Double(), nullable=False),
    )


def _create_for_competitions(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["competition_id"], ["competitions.id"], name=op.f(f"fk_{table}_competitions"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("competition_id", *key, name=op.f(f"pk_{table}")),
    )
