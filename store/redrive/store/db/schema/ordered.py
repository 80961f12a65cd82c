"""Sources, their events, and the streams over them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
)

from redrive.store.db.schema.columns import index, key, metadata, required
from redrive.store.db.sql import AnyText, Headers, Name, constant
from redrive.store.values import StreamState

sources = Table(
    "redrive_sources",
    metadata,
    key("name", Name),
    required("head", BigInteger),
    required("trimmed_through", BigInteger),
)

events = Table(
    "redrive_events",
    metadata,
    key("source", Name),
    key("position"),
    required("appended_at", BigInteger),
    required("size", Integer),
    required("name", AnyText),
    Column("idempotency_key", AnyText),
    Column("headers", Headers),
    required("payload", LargeBinary),
)
index(
    "events_by_key",
    *(events.c.source, events.c.idempotency_key),
    where=events.c.idempotency_key.is_not(None),
    unique=True,
)

trimmed_keys = Table(
    "redrive_trimmed_keys",
    metadata,
    key("key", AnyText),
    key("source", Name),
    required("position", BigInteger),
    required("trimmed_at", BigInteger),
)
index("trimmed_keys_by_age", trimmed_keys.c.trimmed_at)

streams = Table(
    "redrive_streams",
    metadata,
    key("number"),
    required("name", Name),
    required("source", Name),
    required("queue", Name),
    required("priority", Integer),
    # Part of every delivery's id. A reset draws a new one.
    required("epoch", BigInteger),
    required("watermark", BigInteger),
    # A copy of the source's head, so that this row's lock orders an append against a settlement.
    required("head", BigInteger),
    required("state", SmallInteger),
    # Leased or backing off: when that ends. Otherwise: when it entered its state.
    required("due_at", BigInteger),
    required("attempt", BigInteger),
    Column("lease", BigInteger),
    required("leased_through", BigInteger),
    required("shared", Boolean),
    # Events up to this position are delivered one to a claim.
    required("isolated_through", BigInteger),
    Column("error_type", AnyText),
    Column("error_message", AnyText),
    Column("error_trace", AnyText),
    Column("claimed_at", BigInteger),
    # The event whose shared lease expired although it was isolated.
    Column("suspect_position", BigInteger),
    # How often rules have tried the event at `rule_position`.
    Column("rule_tries", SmallInteger),
    # The event whose handler may still be running, so that only a person may unblock it.
    Column("left_alone", BigInteger),
    Column("rule_position", BigInteger),
)


def stream_is(state: StreamState) -> ColumnElement[bool]:
    return streams.c.state == constant(state)


_s = streams.c
_ready = stream_is(StreamState.READY)
index("streams_by_name", _s.name, unique=True)
index("streams_by_source", _s.source, _s.number)
index("streams_by_queue", _s.queue, _s.name)
index("streams_by_priority", _s.queue, _s.priority.desc(), _s.due_at, where=_ready)
index("streams_by_wait", _s.queue, _s.due_at, where=_ready)
index("streams_backing_off", _s.queue, _s.due_at, where=stream_is(StreamState.BACKING_OFF))
index("streams_leased", _s.due_at, where=stream_is(StreamState.LEASED))
index("streams_blocked", _s.name, _s.queue, where=stream_is(StreamState.BLOCKED))
