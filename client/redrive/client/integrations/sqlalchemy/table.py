"""The outbox's table. It lives in users' databases, so it is a stored format."""

import time
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)
from sqlalchemy.dialects import mysql

from redrive.limits import MAX_NAME_BYTES

DEFAULT_NAME = "redrive_outbox"
REFUSAL_LENGTH = 255
MARIADB = ("mysql", "mariadb")
WAITING = -1
"""The `refused_at` of an event that is behind a refused one."""
NOT_HELD = 2**63 - 1

# MariaDB's default would take "Ann", "ann" and "ann " for one name, and its BLOB holds 64 KiB.
_NAME = String(MAX_NAME_BYTES).with_variant(
    mysql.VARCHAR(MAX_NAME_BYTES, collation="utf8mb4_nopad_bin"), *MARIADB
)
_BYTES = LargeBinary().with_variant(mysql.MEDIUMBLOB(), *MARIADB)


def outbox_table(metadata: MetaData, name: str) -> Table:
    """Times are in microseconds from the Unix epoch, and 0 means never."""
    return Table(
        name,
        metadata,
        # SQLite numbers only an INTEGER key.
        Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
        # An id comes round again in another table, a recreated one, or an empty one on SQLite.
        Column("token", String(32), nullable=False),
        Column("queue", _NAME),
        Column("source", _NAME),
        Column("size", Integer, nullable=False),
        Column("written_at", BigInteger, nullable=False),
        Column("taken_at", BigInteger, nullable=False, default=0),
        Column("refused_at", BigInteger, nullable=False, default=0),
        # The row's own id while it is refused or waiting. No other index is in this order, so no
        # planner is tempted to find a source's first such row by a scan.
        Column("held_id", BigInteger, nullable=False, default=NOT_HELD),
        Column("refusal", String(REFUSAL_LENGTH)),
        # A NewItem or a NewEvent. It is last, so that SQLite reads the rest without it.
        Column("message", _BYTES, nullable=False),
        Index(f"ix_{name}_refused_at", "refused_at", "id"),
        Index(f"ix_{name}_source", "source", "held_id"),
        mysql_engine="InnoDB",
        mariadb_engine="InnoDB",
        listeners=[("before_create", _refuse_mysql)],
    )


def _refuse_mysql(_: Table, connection: Connection, **__: Any) -> None:
    dialect = connection.dialect
    if dialect.name == "mysql" and not getattr(dialect, "is_mariadb", False):
        raise RuntimeError(
            "the outbox takes SQLite, PostgreSQL or MariaDB, and this server is MySQL"
        )


def now() -> int:
    return time.time_ns() // 1_000
