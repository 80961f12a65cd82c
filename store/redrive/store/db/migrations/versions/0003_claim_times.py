"""When running work was claimed, so that what is stuck can be seen."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("redrive_items", "redrive_streams"):
        op.add_column(table, sa.Column("claimed_at", sa.BigInteger()))
