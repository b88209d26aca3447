"""Record that a model failed on unpublished rows"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("failed", sa.Boolean(), nullable=False, server_default=sa.false()))
