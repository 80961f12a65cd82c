"""Rules, their causes, the tries that they have spent, and what they must leave alone."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
CANCELLED, BY_OPERATOR = 4, 1


def _numbers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "redrive_rules",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("of_streams", sa.Boolean(), nullable=False),
        sa.Column("filter", sa.JSON(), nullable=False),
        sa.Column("every", sa.BigInteger(), nullable=False),
        sa.Column("max_tries", sa.Integer(), nullable=False),
        sa.Column("made_by", sa.LargeBinary(), nullable=False),
        sa.Column("maker_digest", NAME, nullable=False),
        sa.Column("reason", sa.LargeBinary(), nullable=False),
        *_numbers("made_at", "turn", "due_at", "look_at", "told_at", "told_through"),
        sa.Column("stopped", sa.LargeBinary(), nullable=False),
        sa.Column("probed_at", sa.BigInteger()),
        sa.Column("result", sa.SmallInteger()),
        sa.Column("probe_log", sa.JSON(), nullable=False),
    )
    op.create_table(
        "redrive_rule_causes",
        *(sa.Column(name, NAME, primary_key=True) for name in ("rule", "queue", "fingerprint")),
        *_numbers("to_try", "given_up", "left_alone", "failures", "holds"),
        *_numbers("not_before", "passed_at"),
        sa.Column("ready_at", sa.BigInteger()),
        sa.Column("step", sa.SmallInteger(), nullable=False),
        sa.Column("probe", sa.JSON(), nullable=False),
        sa.Column("probed_at", sa.BigInteger()),
        sa.Column("result", sa.SmallInteger()),
        sa.Column("became", sa.JSON(), nullable=False),
        sa.Column("task_id", NAME),
        sa.Column("error", sa.LargeBinary(), nullable=False),
    )
    for table in ("redrive_items", "redrive_streams"):
        op.add_column(table, sa.Column("rule_tries", sa.SmallInteger()))
        op.add_column(table, sa.Column("left_alone", sa.BigInteger()))
    op.add_column("redrive_streams", sa.Column("rule_position", sa.BigInteger()))
    op.add_column("redrive_tasks", sa.Column("rule", NAME))
    op.add_column(
        "redrive_tasks",
        sa.Column("keeps_rules_off", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.execute(
        "UPDATE redrive_tasks SET keeps_rules_off = true"
        f" WHERE state = {CANCELLED} OR pause_cause = {BY_OPERATOR}"
    )
    op.create_index(
        "redrive_tasks_keeping_rules_off",
        "redrive_tasks",
        ["number"],
        postgresql_where=sa.text("keeps_rules_off IS true"),
        sqlite_where=sa.text("keeps_rules_off IS 1"),
    )
