"""The first schema."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create_tables()
    op.execute(
        sa.text("INSERT INTO redrive_installation VALUES (:secret, 0)").bindparams(
            secret=secrets.token_hex(32)
        )
    )
    if op.get_bind().dialect.name == "postgresql":
        # With a cache of 1, a number taken later is always higher, whichever session takes it.
        op.execute("CREATE SEQUENCE redrive_numbers CACHE 1")
        # Each change of state adds an entry for the same key. Room for them saves splitting pages.
        op.execute("ALTER INDEX redrive_items_pkey SET (fillfactor = 40)")
        for table in ("redrive_items", "redrive_streams"):
            # Their partial indexes fill with dead entries long before the default 20% is reached.
            op.execute(f"ALTER TABLE {table} SET (autovacuum_vacuum_scale_factor = 0.02)")


def _where(condition: str, on_sqlite: str | None = None) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(on_sqlite or condition)}


def _create_tables() -> None:
    op.create_table(
        "redrive_audit_events",
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=False),
        sa.Column("action", NAME, nullable=False),
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("subject", NAME, nullable=False),
        sa.Column("queue", NAME),
        sa.Column("kind", sa.SmallInteger()),
        sa.Column("source", NAME),
        sa.Column("filter", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("reason", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("redrive_audit_by_action", "redrive_audit_events", ["action", "number"])
    op.create_index("redrive_audit_by_subject", "redrive_audit_events", ["subject", "number"])
    op.create_table(
        "redrive_contents",
        sa.Column("item", NUMBER, autoincrement=False, nullable=False),
        sa.Column("name", sa.LargeBinary(), nullable=False),
        sa.Column("idempotency_key", sa.LargeBinary(), nullable=False),
        sa.Column("stream", NAME),
        sa.Column("position", sa.BigInteger()),
        sa.Column("headers", sa.Text()),
        sa.Column("envelope", sa.LargeBinary(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("item"),
    )
    op.create_table(
        "redrive_events",
        sa.Column("source", NAME, autoincrement=False, nullable=False),
        sa.Column("position", NUMBER, autoincrement=False, nullable=False),
        sa.Column("appended_at", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("name", sa.LargeBinary(), nullable=False),
        sa.Column("idempotency_key", sa.LargeBinary()),
        sa.Column("headers", sa.Text()),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("source", "position"),
    )
    op.create_index(
        "redrive_events_by_key",
        "redrive_events",
        ["source", "idempotency_key"],
        unique=True,
        **_where("idempotency_key IS NOT NULL"),
    )
    op.create_table(
        "redrive_failures",
        sa.Column("number", NUMBER, autoincrement=False, nullable=False),
        sa.Column("item", sa.BigInteger(), nullable=False),
        sa.Column("failed_at", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("error_type", sa.LargeBinary(), nullable=False),
        sa.Column("error_message", sa.LargeBinary(), nullable=False),
        sa.Column("error_trace", sa.LargeBinary(), nullable=False),
        sa.Column("replaced_payload", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("redrive_failures_by_item", "redrive_failures", ["item", "number"])
    op.create_table(
        "redrive_installation",
        sa.Column("secret", NAME, autoincrement=False, nullable=False),
        sa.Column("last_number", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("secret"),
    )
    op.create_table(
        "redrive_item_keys",
        sa.Column("key", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("queue", NAME, autoincrement=False, nullable=False),
        sa.Column("reported", sa.Boolean(), autoincrement=False, nullable=False),
        sa.Column("item", sa.BigInteger(), nullable=False),
        sa.Column("item_id", NAME, nullable=False),
        sa.PrimaryKeyConstraint("key", "queue", "reported"),
    )
    op.create_index("redrive_item_keys_by_item", "redrive_item_keys", ["item"])
    op.create_table(
        "redrive_items",
        sa.Column("number", NUMBER, autoincrement=False, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("state", sa.SmallInteger(), nullable=False),
        sa.Column("parked", sa.Boolean(), nullable=False),
        sa.Column("redriven", sa.Boolean(), nullable=False),
        sa.Column("isolated", sa.Boolean(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("lease", sa.BigInteger()),
        sa.Column("redrive", sa.BigInteger()),
        sa.Column("round", sa.Integer()),
        sa.Column("death", sa.BigInteger()),
        sa.Column("failure", sa.BigInteger()),
        sa.Column("failed_at", sa.BigInteger()),
        sa.Column("fingerprint", NAME),
        sa.Column("id", NAME, nullable=False),
        sa.Column("queue", NAME, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "redrive_items_dead", "redrive_items", ["death", "kind", "parked"], **_where("state = 3")
    )
    op.create_index(
        "redrive_items_dead_by_cause",
        "redrive_items",
        ["fingerprint", "queue", "death", "kind", "parked", "failed_at"],
        **_where("state = 3"),
    )
    op.create_index(
        "redrive_items_dead_by_queue",
        "redrive_items",
        ["queue", "death", "kind", "parked"],
        **_where("state = 3"),
    )
    op.create_index("redrive_items_discarded", "redrive_items", ["death"], **_where("state = 6"))
    op.create_index(
        "redrive_items_finished",
        "redrive_items",
        ["queue", "state", "due_at"],
        **_where("state >= 4"),
    )
    op.create_index("redrive_items_leased", "redrive_items", ["due_at"], **_where("state = 2"))
    op.create_index(
        "redrive_items_moved",
        "redrive_items",
        ["redrive", "number"],
        **_where("redrive IS NOT NULL"),
    )
    op.create_index(
        "redrive_items_parked",
        "redrive_items",
        ["id"],
        unique=True,
        **_where("parked IS true", "parked IS 1"),
    )
    op.create_index(
        "redrive_items_pending",
        "redrive_items",
        ["queue", "redriven", "due_at", "number"],
        **_where("state = 1"),
    )
    op.create_index(
        "redrive_items_watched",
        "redrive_items",
        ["due_at"],
        **_where("state = 5 AND redrive IS NOT NULL"),
    )
    op.create_table(
        "redrive_outcomes",
        sa.Column("redrive", NUMBER, autoincrement=False, nullable=False),
        sa.Column("item", NUMBER, autoincrement=False, nullable=False),
        sa.Column("decided_at", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.SmallInteger(), nullable=False),
        sa.Column("item_id", NAME, nullable=False),
        sa.Column("fingerprint", NAME),
        sa.Column("error_type", sa.LargeBinary()),
        sa.Column("error_message", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("redrive", "item"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "redrive_outcomes_failed",
        "redrive_outcomes",
        ["redrive", "fingerprint", "item"],
        **_where("result = 4"),
    )
    op.create_table(
        "redrive_queues",
        sa.Column("name", NAME, autoincrement=False, nullable=False),
        sa.Column("max_attempts", sa.Integer(), nullable=False),
        sa.Column("backoff_initial", sa.BigInteger(), nullable=False),
        sa.Column("backoff_max", sa.BigInteger(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("stream_failure", sa.SmallInteger(), nullable=False),
        sa.Column("last_claim_at", sa.BigInteger()),
        sa.Column("last_live_claim_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "redrive_sources",
        sa.Column("name", NAME, autoincrement=False, nullable=False),
        sa.Column("head", sa.BigInteger(), nullable=False),
        sa.Column("trimmed_through", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "redrive_streams",
        sa.Column("number", NUMBER, autoincrement=False, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("source", NAME, nullable=False),
        sa.Column("queue", NAME, nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("watermark", sa.BigInteger(), nullable=False),
        sa.Column("head", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.SmallInteger(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.BigInteger(), nullable=False),
        sa.Column("lease", sa.BigInteger()),
        sa.Column("leased_through", sa.BigInteger(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("isolated_through", sa.BigInteger(), nullable=False),
        sa.Column("error_type", sa.LargeBinary()),
        sa.Column("error_message", sa.LargeBinary()),
        sa.Column("error_trace", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "redrive_streams_backing_off", "redrive_streams", ["queue", "due_at"], **_where("state = 4")
    )
    op.create_index(
        "redrive_streams_blocked", "redrive_streams", ["name", "queue"], **_where("state = 5")
    )
    op.create_index("redrive_streams_by_name", "redrive_streams", ["name"], unique=True)
    op.create_index(
        "redrive_streams_by_priority",
        "redrive_streams",
        ["queue", sa.literal_column("priority DESC"), "due_at"],
        **_where("state = 2"),
    )
    op.create_index("redrive_streams_by_queue", "redrive_streams", ["queue", "name"])
    op.create_index("redrive_streams_by_source", "redrive_streams", ["source", "number"])
    op.create_index(
        "redrive_streams_by_wait", "redrive_streams", ["queue", "due_at"], **_where("state = 2")
    )
    op.create_index("redrive_streams_leased", "redrive_streams", ["due_at"], **_where("state = 3"))
    op.create_table(
        "redrive_tallies",
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("redrive", sa.BigInteger(), nullable=False),
        sa.Column("recovered", sa.Integer(), nullable=False),
        sa.Column("forwarded", sa.Integer(), nullable=False),
        sa.Column("failed_again", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer()),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("heard_at", sa.BigInteger(), nullable=False),
        sa.Column("errors", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("redrive_tallies_by_task", "redrive_tallies", ["redrive", "number"])
    op.create_table(
        "redrive_task_requests",
        sa.Column("request_id", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("redrive", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("request_id"),
    )
    op.create_table(
        "redrive_tasks",
        sa.Column("number", NUMBER, autoincrement=False, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("active_scope", NAME),
        sa.Column("scope", NAME, nullable=False),
        sa.Column("state", sa.SmallInteger(), nullable=False),
        sa.Column("selection", sa.JSON(), nullable=False),
        sa.Column("previewed", sa.Boolean(), nullable=False),
        sa.Column("unguarded", sa.Boolean(), nullable=False),
        sa.Column("pace", sa.JSON(), nullable=False),
        sa.Column("parked_left_out", sa.BigInteger(), nullable=False),
        sa.Column("started_by", sa.LargeBinary(), nullable=False),
        sa.Column("reason", sa.LargeBinary(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("pause_cause", sa.SmallInteger()),
        sa.Column("pause_detail", sa.LargeBinary(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("next_batch_at", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.BigInteger(), nullable=False),
        sa.Column("recovered", sa.BigInteger(), nullable=False),
        sa.Column("forwarded", sa.BigInteger(), nullable=False),
        sa.Column("failed_again", sa.BigInteger(), nullable=False),
        sa.Column("queues", sa.JSON(), nullable=False),
        sa.Column("guard", sa.JSON(), nullable=False),
        sa.Column("speed", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("redrive_tasks_by_active_scope", "redrive_tasks", ["active_scope"], unique=True)
    op.create_index("redrive_tasks_running", "redrive_tasks", ["number"], **_where("state = 1"))
    op.create_table(
        "redrive_tokens",
        sa.Column("digest", NAME, autoincrement=False, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("role", NAME, nullable=False),
        sa.Column("queues", sa.JSON(), nullable=False),
        sa.Column("sources", sa.JSON(), nullable=False),
        sa.Column("kinds", sa.JSON(), nullable=False),
        sa.Column("by_certificate", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger()),
        sa.Column("revoked_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index(
        "redrive_tokens_by_name",
        "redrive_tokens",
        ["name"],
        unique=True,
        **_where("revoked_at IS NULL"),
    )
