"""Note the submissions on which a plug-in metric failed"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column(
        "submissions", sa.Column("metric_failed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
