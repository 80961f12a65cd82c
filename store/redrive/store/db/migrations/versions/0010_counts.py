"""Stored counts. Every block of dead letters starts as changed, for a server to count later."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"
shuts_out_older_servers = True

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SUMS = (
    *("letters", "first_death", "last_death", "first_failed_at", "last_failed_at"),
    *("first_writer", "last_writer", "step"),
)


def upgrade() -> None:
    op.add_column(
        "redrive_installation",
        sa.Column("recounts", sa.BigInteger(), nullable=False, server_default="0"),
    )
    op.create_table(
        "redrive_block_counts",
        sa.Column("block", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("fingerprint", NAME, primary_key=True),
        sa.Column("queue", NAME, primary_key=True),
        sa.Column("kind", sa.SmallInteger(), primary_key=True, autoincrement=False),
        sa.Column("parked", sa.Boolean(), primary_key=True),
        sa.Column("reserved", sa.Boolean(), primary_key=True),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in SUMS),
        sa.Column("by_time", sa.JSON(), nullable=False),
    )
    op.create_table(
        "redrive_changed_blocks",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", NAME, nullable=False),
        sa.Column("queue", NAME, nullable=False),
    )
    op.execute(
        "INSERT INTO redrive_changed_blocks (block, fingerprint, queue)"
        " SELECT DISTINCT death / 4096, fingerprint, queue FROM redrive_items WHERE state = 3"
        " ORDER BY 1"
    )
    op.create_table(
        "redrive_finished_counts",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("queue", NAME, nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("state", sa.SmallInteger(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
    )
    op.create_index("redrive_finished_counts_by_queue", "redrive_finished_counts", ["queue"])
    op.execute(
        "INSERT INTO redrive_finished_counts (queue, kind, state, count)"
        " SELECT queue, kind, state, count(*) FROM redrive_items WHERE state >= 4"
        " GROUP BY queue, kind, state"
    )
