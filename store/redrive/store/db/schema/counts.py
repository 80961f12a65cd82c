"""Counts of dead letters and finished items. All of it can be worked out from the items."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, SmallInteger, Table

from redrive.store.db.schema.columns import counts, index, key, metadata, required
from redrive.store.db.sql import Name, Number

# `counts/blocks.py` explains `block`, and `counts/sums.py` the rest.
block_counts = Table(
    "redrive_block_counts",
    metadata,
    key("block", BigInteger),
    key("fingerprint", Name),
    key("queue", Name),
    key("kind", SmallInteger),
    key("parked", Boolean),
    key("reserved", Boolean),
    *counts("letters", "first_death", "last_death", "first_failed_at", "last_failed_at"),
    *counts("first_writer", "last_writer", "step"),
    required("by_time", JSON),
)

# While a row is here, its cause's counts in this smallest block and those above are out of date.
changed_blocks = Table(
    "redrive_changed_blocks",
    metadata,
    Column("number", Number, primary_key=True),
    required("block", BigInteger),
    required("fingerprint", Name),
    required("queue", Name),
)

# A count is the sum of its rows, which can be negative.
finished_counts = Table(
    "redrive_finished_counts",
    metadata,
    Column("number", Number, primary_key=True),
    required("queue", Name),
    required("kind", SmallInteger),
    required("state", SmallInteger),
    required("count", BigInteger),
)
index("finished_counts_by_queue", finished_counts.c.queue)
