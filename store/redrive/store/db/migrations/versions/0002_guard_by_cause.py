"""A guard for each group, held letters, evidence from bridges, and exact cutoffs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"
# They would deliver held letters, and kill letters without naming the transaction.
shuts_out_older_servers = True

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # An older server's health check reads this column, so that server stops taking traffic.
    op.execute("ALTER TABLE redrive_installation RENAME COLUMN last_number TO numbers_taken")
    # An unfinished task keeps its counts and its cursor, and goes on with new canaries.
    op.execute("ALTER TABLE redrive_tasks DROP COLUMN guard")
    _add_columns()
    _index_items()
    _create_tables()


def _counts(*names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False, **options) for name in names]


def _where(condition: str, on_sqlite: str | None = None) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(on_sqlite or condition)}


def _add_columns() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "redrive_queues": [
            sa.Column("ordered", sa.Boolean(), nullable=False, server_default=sa.false()),
            sa.Column("bridge_seen_at", sa.BigInteger()),
            sa.Column("bridge_progress_at", sa.BigInteger()),
            sa.Column("bridge_note", sa.LargeBinary()),
        ],
        "redrive_items": [
            sa.Column("task_group", sa.Integer()),
            sa.Column("held", sa.Boolean(), nullable=False, server_default=sa.false()),
            sa.Column("writer", sa.BigInteger()),
            sa.Column("handover", sa.BigInteger()),
            sa.Column("forwarded_by", sa.BigInteger()),
        ],
        "redrive_tasks": [
            *_counts("held", "taken_back", "returned_late", "held_left_out", server_default="0"),
            sa.Column("round", sa.Integer(), nullable=False, server_default="0"),
        ],
        "redrive_tallies": [
            sa.Column("queue", NAME),
            sa.Column("task_group", sa.Integer()),
            *_counts("held", "taken_back", "returned_late", "recalled", server_default="0"),
            *_counts("to_move_again", server_default="0"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _index_items() -> None:
    selected = ["kind", "parked", "redrive", "writer"]
    for name, columns in {
        "redrive_items_dead": ["death", *selected],
        "redrive_items_dead_by_queue": ["queue", "death", *selected],
        "redrive_items_dead_by_cause": ["fingerprint", "queue", "death", *selected, "failed_at"],
    }.items():
        op.drop_index(name, "redrive_items")
        op.create_index(name, "redrive_items", columns, **_where("state = 3"))
    op.create_index(
        "redrive_items_reserved",
        "redrive_items",
        ["redrive", "task_group", "failure"],
        **_where("state = 3 AND redrive IS NOT NULL"),
    )
    op.create_index(
        "redrive_items_handed_over",
        "redrive_items",
        ["queue", "handover"],
        **_where("handover IS NOT NULL"),
    )


def _create_tables() -> None:
    op.create_table(
        "redrive_task_queues",
        sa.Column("redrive", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("queue", NAME, primary_key=True),
        *_counts("heard_at", "served_at", "active_groups", "stopped_groups", "awaiting", "alive"),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("has_room", sa.Boolean(), nullable=False),
        sa.Column("overall", sa.JSON(), nullable=False),
        sa.Column("shared", sa.JSON(), nullable=False),
    )
    groups = "redrive_task_groups"
    op.create_table(
        groups,
        sa.Column("redrive", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("queue", NAME, nullable=False),
        sa.Column("fingerprint", NAME, nullable=False),
        sa.Column("sample", sa.BigInteger()),
        *_counts("size", "cursor", "untried", "unmoved", "to_retry", "dealt", "tried", "awaiting"),
        *_counts("moved", "recovered", "forwarded", "failed_again", "held", "returned_late"),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("own", sa.JSON(), nullable=False),
    )
    op.create_index(f"{groups}_by_cause", groups, ["redrive", "queue", "fingerprint"], unique=True)
    op.create_index(
        f"{groups}_open",
        groups,
        ["redrive", "queue", "number"],
        **_where("open IS true", "open IS 1"),
    )
    op.create_table(
        "redrive_handovers",
        sa.Column("number", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("queue", NAME, nullable=False),
        sa.Column("destination", sa.LargeBinary(), nullable=False),
        sa.Column("forwarded_at", sa.BigInteger(), nullable=False),
        sa.Column("watch_for", sa.BigInteger(), nullable=False),
        sa.Column("watch_ends_at", sa.BigInteger()),
    )
    op.create_index(
        "redrive_handovers_by_queue", "redrive_handovers", ["queue", "destination", "forwarded_at"]
    )
