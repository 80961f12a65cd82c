"""How much longer a queue's watches last after a late return, and whether it has watches at all."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("redrive_queues", sa.Column("extra_watch", sa.BigInteger()))
    op.add_column("redrive_queues", sa.Column("extra_watch_until", sa.BigInteger()))
    op.add_column("redrive_queues", sa.Column("needs_confirmation", sa.Boolean()))
