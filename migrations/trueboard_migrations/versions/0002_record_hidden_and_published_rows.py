"""Record hidden and published rows"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "row_records",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_row_records")),
        sa.UniqueConstraint("competition_id", name=op.f("uq_row_records_competition_id")),
    )
    op.create_table(
        "shared_rows",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        sa.Column("other_id", sa.String(length=32), nullable=False),
        sa.PrimaryKeyConstraint("competition_id", "other_id", name=op.f("pk_shared_rows")),
    )
    op.create_table(
        "row_record_parts",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["number"], ["row_records.number"], name=op.f("fk_row_record_parts_row_records")
        ),
        sa.PrimaryKeyConstraint("number", "part", name=op.f("pk_row_record_parts")),
    )
