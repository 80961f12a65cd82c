"""Which work was in two crashes, so that a worker can run it alone."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("redrive_items", sa.Column("suspect", sa.Boolean()))
    op.add_column("redrive_streams", sa.Column("suspect_position", sa.BigInteger()))
