"""When running work was claimed, what was in two crashes, and which tasks met a locked row."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("redrive_items", "redrive_streams"):
        op.add_column(table, sa.Column("claimed_at", sa.BigInteger()))
    op.add_column("redrive_items", sa.Column("suspect", sa.Boolean()))
    op.add_column("redrive_streams", sa.Column("suspect_position", sa.BigInteger()))
    op.add_column(
        "redrive_tasks",
        sa.Column("met_lock", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_index(
        "redrive_tasks_met_lock",
        "redrive_tasks",
        ["number"],
        postgresql_where=sa.text("met_lock IS true"),
        sqlite_where=sa.text("met_lock IS 1"),
    )
