"""Notices, and a retention for the outcomes of tasks."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SOURCE = "redrive.notices"


def upgrade() -> None:
    _create_tables()
    _take_old_causes_as_known()
    _move_aside_a_source_of_the_same_name()
    op.add_column(
        "redrive_tasks",
        sa.Column("outcomes_state", sa.SmallInteger(), nullable=False, server_default="0"),
    )
    op.add_column("redrive_tasks", sa.Column("leading_failure", sa.JSON(none_as_null=True)))
    has_outcomes = sa.text("outcomes_state < 3")
    op.create_index(
        "redrive_tasks_with_outcomes",
        "redrive_tasks",
        ["outcomes_state", "finished_at"],
        sqlite_where=has_outcomes,
        postgresql_where=has_outcomes,
    )


def _create_tables() -> None:
    op.create_table(
        "redrive_notices",
        sa.Column("position", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("type", NAME, nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
    )
    op.create_table(
        "redrive_notice_facts",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("type", NAME, nullable=False),
        sa.Column("queue", NAME, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("fact", sa.JSON(), nullable=False),
    )
    op.create_table(
        "redrive_notice_memory",
        sa.Column("number", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("last_death", sa.BigInteger(), nullable=False),
        sa.Column("rest", sa.JSON(), nullable=False),
    )
    op.create_table(
        "redrive_known_causes",
        sa.Column("fingerprint", NAME, primary_key=True),
        sa.Column("queue", NAME, primary_key=True),
        sa.Column("last_death", sa.BigInteger(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("redrive_known_causes_by_age", "redrive_known_causes", ["seen_at"])
    op.create_table(
        "redrive_known_blocks",
        sa.Column("stream", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("watermark", sa.BigInteger(), nullable=False),
    )


def _take_old_causes_as_known() -> None:
    op.execute("""
        INSERT INTO redrive_known_causes (fingerprint, queue, last_death, seen_at)
        SELECT fingerprint, queue, max(death), max(failed_at) FROM redrive_items
        WHERE state = 3 GROUP BY fingerprint, queue
    """)
    op.execute("""
        INSERT INTO redrive_notice_memory (number, version, last_death, rest)
        SELECT 1, 0, last_death, '{}' FROM redrive_known_causes ORDER BY last_death DESC LIMIT 1
    """)


def _move_aside_a_source_of_the_same_name() -> None:
    """Its streams go with it. They must not be sent notices, and its events must not be trimmed."""
    run = op.get_bind().execute
    named = sa.text("SELECT name FROM redrive_sources WHERE name LIKE :start")
    taken = set(run(named, {"start": f"{SOURCE}%"}).scalars())
    if SOURCE not in taken:
        return
    free = f"{SOURCE}.old"
    while free in taken:
        free += ".old"
    for table, column in (("sources", "name"), ("events", "source"), ("streams", "source")):
        rename = f"UPDATE redrive_{table} SET {column} = :free WHERE {column} = :source"
        run(sa.text(rename), {"free": free, "source": SOURCE})
