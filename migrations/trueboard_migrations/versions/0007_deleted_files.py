"""Remember which data files the host has deleted"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("competitions", sa.Column("deleted_files", sa.Text(), nullable=False, server_default="[]"))
