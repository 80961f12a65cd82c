"""The installation, its audit trail, its tokens and the console's sign-ins."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    false,
)

from redrive.store.db.schema.columns import index, key, metadata, required
from redrive.store.db.sql import AnyText, Name, Number

# One row. SQLite has no sequences, so it counts in `numbers_taken`.
installation = Table(
    "redrive_installation",
    metadata,
    key("secret", Name),
    required("numbers_taken", BigInteger),
    # How often `block_counts` has been brought up to date. Servers take turns by it.
    required("recounts", BigInteger, server_default="0"),
)

audit_events = Table(
    "redrive_audit_events",
    metadata,
    Column("number", Number, primary_key=True),
    required("occurred_at", BigInteger),
    required("action", Name),
    required("identity", AnyText),
    required("subject", Name),
    Column("queue", Name),
    Column("kind", SmallInteger),
    Column("source", Name),
    required("filter", Text),
    required("detail", Text),
    required("reason", AnyText),
)
index("audit_by_subject", audit_events.c.subject, audit_events.c.number)
index("audit_by_action", audit_events.c.action, audit_events.c.number)

# Revoked tokens stay, so that an old admin.token file cannot bring one back.
tokens = Table(
    "redrive_tokens",
    metadata,
    key("digest", Name),
    required("name", Name),
    required("role", Name),
    required("queues", JSON),
    required("sources", JSON),
    required("kinds", JSON),
    required("by_certificate", Boolean),
    required("created_at", BigInteger),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
    required("see_errors", Boolean, server_default=false()),
)
index("tokens_by_name", tokens.c.name, where=tokens.c.revoked_at.is_(None), unique=True)

sign_ins = Table(
    "redrive_sign_ins",
    metadata,
    key("digest", Name),
    required("token_digest", Name),
    required("sealed_token", LargeBinary),
    required("is_link", Boolean),
    required("expires_at", BigInteger),
)

# The result is null while the change is under way.
submissions = Table(
    "redrive_submissions",
    metadata,
    key("digest", Name),
    required("submitted_at", BigInteger),
    Column("result", JSON(none_as_null=True)),
)
