"""Notices, the facts that wait to become one, and what has been told already."""

from sqlalchemy import JSON, BigInteger, Column, Table

from redrive.store.db.schema.columns import index, key, metadata, required
from redrive.store.db.sql import Name, Number

# Each has an event at the same position, made from all of its facts.
notices = Table(
    "redrive_notices",
    metadata,
    key("position"),
    required("type", Name),
    required("made_at", BigInteger),
    required("facts", JSON),
)

# A queue of "" stands for all of them.
notice_facts = Table(
    "redrive_notice_facts",
    metadata,
    Column("number", Number, primary_key=True),
    required("type", Name),
    required("queue", Name),
    required("at", BigInteger),
    required("fact", JSON),
)

# One row, which `notices/memory.py` explains.
notice_memory = Table(
    "redrive_notice_memory",
    metadata,
    key("number"),
    required("version", BigInteger),
    required("last_death", BigInteger),
    required("rest", JSON),
)

known_causes = Table(
    "redrive_known_causes",
    metadata,
    key("fingerprint", Name),
    key("queue", Name),
    required("last_death", BigInteger),
    required("seen_at", BigInteger),
)
index("known_causes_by_age", known_causes.c.seen_at)

# The last block of each stream that a notice told of.
known_blocks = Table(
    "redrive_known_blocks",
    metadata,
    key("stream"),
    required("epoch", BigInteger),
    required("watermark", BigInteger),
)
