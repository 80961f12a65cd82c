"""The outbox's keys, of events that have been trimmed."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "redrive_trimmed_keys",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("source", NAME, primary_key=True),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("trimmed_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("redrive_trimmed_keys_by_age", "redrive_trimmed_keys", ["trimmed_at"])
