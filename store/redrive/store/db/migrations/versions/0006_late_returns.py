"""How much longer a queue's watches last, since a forwarded letter came back late."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("redrive_queues", sa.Column("extra_watch", sa.BigInteger()))
    op.add_column("redrive_queues", sa.Column("extra_watch_until", sa.BigInteger()))
