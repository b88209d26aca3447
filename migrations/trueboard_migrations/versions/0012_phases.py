"""Record each competition's series, start and announcements"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for table, column in (
        ("competitions", "series_id"),
        ("competitions", "teams_from_id"),
        ("dataset_uses", "series_id"),
    ):
        op.add_column(table, sa.Column(column, sa.String(length=32)))
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
    # Where teams came from was not recorded, so each competition so far begins a series of its own.
    op.execute("UPDATE competitions SET series_id = id")
    op.execute("UPDATE dataset_uses SET series_id = competition_id WHERE is_source")
    op.add_column("competitions", sa.Column("phase", sa.Text()))
    op.add_column("ledgers", sa.Column("starts_at", sa.Double()))
    op.add_column("ledgers", sa.Column("announcements", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "announcements",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("posted_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["competition_id"],
            ["competitions.id"],
            name=op.f("fk_announcements_competitions"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("competition_id", "number", name=op.f("pk_announcements")),
    )
