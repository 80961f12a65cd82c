"""Passes share rows, a moved letter is not indexed by task, and a task can search later."""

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
    diverted = sa.column("redrive").is_not(None) & (
        (sa.column("state") > sa.literal_column("2")) | (sa.column("redriven") == sa.false())
    )
    op.create_index(
        "redrive_items_diverted",
        "redrive_items",
        ["redrive", "number"],
        sqlite_where=diverted,
        postgresql_where=diverted,
    )
