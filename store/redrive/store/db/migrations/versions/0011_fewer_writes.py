"""Passes share rows, fewer letters are indexed by task, and a task can search later."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"
shuts_out_older_servers = True

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("redrive_tasks", sa.Column("searched_through", sa.BigInteger()))
    op.create_table(
        "redrive_passes",
        sa.Column("redrive", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("first_item", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("decided_at", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.SmallInteger(), nullable=False),
        sa.Column("letters", sa.Integer(), nullable=False),
        sa.Column("numbers", sa.JSON(), nullable=False),
        sa.Column("ids", sa.Text(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing them would cost more than the rows that they save.
        op.execute(
            "ALTER TABLE redrive_passes"
            " ALTER numbers SET STORAGE EXTERNAL, ALTER ids SET STORAGE EXTERNAL"
        )
    op.drop_index("redrive_items_moved", "redrive_items")
    state, redriven = sa.column("state", sa.Integer()), sa.column("redriven", sa.Boolean())
    is_guarded = sa.column("task_group").is_not(None)
    by_task = sa.column("redrive").is_not(None) & (
        (state > sa.literal_column("2"))
        | (redriven == sa.false())
        | ((state == sa.literal_column("1")) & is_guarded)
    )
    _index("redrive_items_by_task", "redrive_items", ["redrive", "number"], by_task)
    unprepared = sa.column("searched_through").is_not(None)
    _index("redrive_tasks_unprepared", "redrive_tasks", ["number"], unprepared)


def _index(name: str, table: str, columns: list[str], where: sa.ColumnElement[bool]) -> None:
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
