"""Every table. Times are microseconds since the Unix epoch, by the database's clock.

There are no foreign keys: checking one locks the parent row, and workers must never wait on a
queue's or a task's lock.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    false,
)

from redrive.store.db.sql import AnyText, Headers, Name, Number, constant
from redrive.store.values import ItemState, RedriveResult, RedriveState, StreamState

metadata = MetaData()


def _required(name: str, type: Any, **options: Any) -> Column[Any]:
    return Column(name, type, nullable=False, **options)


def _key(name: str, type: Any = Number) -> Column[Any]:
    return Column(name, type, primary_key=True, autoincrement=False)


def _counts(*names: str, **options: Any) -> list[Column[Any]]:
    return [_required(name, BigInteger, **options) for name in names]


def _index(name: str, *columns: Any, where: Any = None, unique: bool = False) -> None:
    Index(f"redrive_{name}", *columns, unique=unique, sqlite_where=where, postgresql_where=where)


# One row. SQLite has no sequences, so it counts in `numbers_taken`.
installation = Table(
    "redrive_installation",
    metadata,
    _key("secret", Name),
    _required("numbers_taken", BigInteger),
)

queues = Table(
    "redrive_queues",
    metadata,
    _key("name", Name),
    _required("max_attempts", Integer),
    _required("backoff_initial", BigInteger),
    _required("backoff_max", BigInteger),
    _required("paused", Boolean),
    _required("stream_failure", SmallInteger),
    Column("last_claim_at", BigInteger),
    Column("last_live_claim_at", BigInteger),
    # Its letters come from a broker that keeps order.
    _required("ordered", Boolean, server_default=false()),
    # When a bridge last gave evidence, when that last showed consumers at work, and what it said.
    Column("bridge_seen_at", BigInteger),
    Column("bridge_progress_at", BigInteger),
    Column("bridge_note", AnyText),
)

# Only what changes. Every update copies the row, so the bytes live in `contents`.
items = Table(
    "redrive_items",
    metadata,
    _key("number"),
    # Pending: when it is due. Processing: when the lease ends. Forwarded: when the watch ends.
    # Otherwise: when it entered its state.
    _required("due_at", BigInteger),
    _required("size", Integer),
    _required("attempts", Integer),
    _required("kind", SmallInteger),
    _required("state", SmallInteger),
    _required("parked", Boolean),
    # Waits behind the queue's live traffic.
    _required("redriven", Boolean),
    # Delivered one to a claim.
    _required("isolated", Boolean),
    # Other work may run beside it under this lease, so an expiry is not blamed on it.
    _required("shared", Boolean),
    Column("lease", BigInteger),
    # The task that moved it, until its result is known; `round`, until its first attempt ends.
    Column("redrive", BigInteger),
    Column("round", Integer),
    # Taken anew at every entry into DEAD.
    Column("death", BigInteger),
    Column("failure", BigInteger),
    Column("failed_at", BigInteger),
    Column("fingerprint", Name),
    _required("id", Name),
    _required("queue", Name),
    # Its group in a guarded task. A letter that has one stays with the task when it dies.
    Column("task_group", Integer),
    # Processing: it is not to be delivered again. Dead: its task is to move it again.
    _required("held", Boolean, server_default=false()),
    # The transaction that made it dead or discarded, where commits can overtake each other.
    Column("writer", BigInteger),
    # Forwarded: the handover that it awaits evidence with, and later the task that counted it.
    Column("handover", BigInteger),
    Column("forwarded_by", BigInteger),
    # Processing: when its lease began. Unknown for a lease from before revision 0003.
    Column("claimed_at", BigInteger),
    # While isolated: a shared lease has expired since it was isolated.
    Column("suspect", Boolean),
)


def item_is(state: ItemState) -> ColumnElement[bool]:
    return items.c.state == constant(state)


ITEM_IS_FINISHED = items.c.state >= constant(ItemState.DONE)
ITEM_IS_WATCHED = item_is(ItemState.FORWARDED) & items.c.redrive.is_not(None)
_dead = item_is(ItemState.DEAD)
ITEM_IS_RESERVED = _dead & items.c.redrive.is_not(None)
_i = items.c
# What a selection reads of every letter, so that counting one needs the index alone.
_selected = (_i.kind, _i.parked, _i.redrive, _i.writer)
_index(
    "items_pending", _i.queue, _i.redriven, _i.due_at, _i.number, where=item_is(ItemState.PENDING)
)
_index("items_leased", _i.due_at, where=item_is(ItemState.PROCESSING))
_index("items_watched", _i.due_at, where=ITEM_IS_WATCHED)
_index("items_finished", _i.queue, _i.state, _i.due_at, where=ITEM_IS_FINISHED)
_index("items_moved", _i.redrive, _i.number, where=_i.redrive.is_not(None))
_index("items_parked", _i.id, where=_i.parked.is_(True), unique=True)
_index("items_discarded", _i.death, where=item_is(ItemState.DISCARDED))
_index("items_reserved", _i.redrive, _i.task_group, _i.failure, where=ITEM_IS_RESERVED)
_index("items_handed_over", _i.queue, _i.handover, where=_i.handover.is_not(None))
_index("items_dead", _i.death, *_selected, where=_dead)
_index("items_dead_by_queue", _i.queue, _i.death, *_selected, where=_dead)
_index(
    "items_dead_by_cause",
    *(_i.fingerprint, _i.queue, _i.death, *_selected, _i.failed_at),
    where=_dead,
)

contents = Table(
    "redrive_contents",
    metadata,
    _key("item"),
    _required("name", AnyText),
    _required("idempotency_key", AnyText),
    Column("stream", Name),
    Column("position", BigInteger),
    Column("headers", Headers),
    _required("envelope", LargeBinary),
    _required("payload", LargeBinary),
)

item_keys = Table(
    "redrive_item_keys",
    metadata,
    _key("key", AnyText),
    _key("queue", Name),
    _key("reported", Boolean),
    _required("item", BigInteger),
    _required("item_id", Name),
)
_index("item_keys_by_item", item_keys.c.item)

failures = Table(
    "redrive_failures",
    metadata,
    _key("number"),
    _required("item", BigInteger),
    _required("failed_at", BigInteger),
    _required("attempt", Integer),
    _required("size", Integer),
    _required("error_type", AnyText),
    _required("error_message", AnyText),
    _required("error_trace", AnyText),
    Column("replaced_payload", LargeBinary),
)
_index("failures_by_item", failures.c.item, failures.c.number)

redrives = Table(
    "redrive_tasks",
    metadata,
    _key("number"),
    _required("id", Name),
    # The digest of the filter and limit; NULL once the task ends, so another can take its place.
    Column("active_scope", Name, key="active_digest"),
    _required("scope", Name, key="selection_digest"),
    _required("state", SmallInteger),
    _required("selection", JSON),
    _required("previewed", Boolean),
    _required("unguarded", Boolean),
    _required("pace", JSON),
    _required("parked_left_out", BigInteger),
    _required("started_by", AnyText),
    _required("reason", AnyText),
    _required("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("pause_cause", SmallInteger),
    _required("pause_detail", AnyText),
    # It has nothing left to move up to this death number.
    _required("cursor", BigInteger),
    _required("next_batch_at", BigInteger),
    _required("moved", BigInteger),
    _required("recovered", BigInteger),
    _required("forwarded", BigInteger),
    _required("failed_again", BigInteger),
    _required("queues", JSON),
    _required("speed", JSON),
    *_counts("held", "taken_back", "returned_late", "held_left_out", server_default="0"),
    # Each start or resume of a guarded task begins a round. It is 0 until the groups are stored.
    _required("round", Integer, server_default="0"),
    # Its last change passed over letters that another transaction had locked.
    _required("met_lock", Boolean, server_default=false()),
)
TASK_MET_LOCK = redrives.c.met_lock.is_(True)
_index("tasks_met_lock", redrives.c.number, where=TASK_MET_LOCK)
TASK_IS_RUNNING = redrives.c.state == constant(RedriveState.RUNNING)
_index("tasks_by_active_scope", redrives.c.active_digest, unique=True)
_index("tasks_running", redrives.c.number, where=TASK_IS_RUNNING)

# The guard's state. The classes in `redrives/guard/state.py` explain the columns.
task_queues = Table(
    "redrive_task_queues",
    metadata,
    _key("redrive"),
    _key("queue", Name),
    *_counts("heard_at", "served_at", "active_groups", "stopped_groups", "awaiting", "alive"),
    _required("stopped", Boolean),
    _required("has_room", Boolean),
    _required("overall", JSON),
    _required("shared", JSON),
)

task_groups = Table(
    "redrive_task_groups",
    metadata,
    _key("redrive"),
    _key("number", Integer),
    _required("queue", Name),
    _required("fingerprint", Name),
    Column("sample", BigInteger),
    *_counts("size", "cursor", "untried", "unmoved", "to_retry", "dealt", "tried", "awaiting"),
    *_counts("moved", "recovered", "forwarded", "failed_again", "held", "returned_late"),
    _required("stopped", Boolean),
    _required("open", Boolean),
    _required("own", JSON),
)
_g = task_groups.c
GROUP_IS_OPEN = _g.open.is_(True)
_index("task_groups_by_cause", _g.redrive, _g.queue, _g.fingerprint, unique=True)
_index("task_groups_open", _g.redrive, _g.queue, _g.number, where=GROUP_IS_OPEN)

# Letters that one settlement forwarded to one destination, while they await a bridge's evidence.
handovers = Table(
    "redrive_handovers",
    metadata,
    _key("number"),
    _required("queue", Name),
    _required("destination", AnyText),
    _required("forwarded_at", BigInteger),
    _required("watch_for", BigInteger),
    # Set once consumers have got as far as these letters.
    Column("watch_ends_at", BigInteger),
)
_index("handovers_by_queue", handovers.c.queue, handovers.c.destination, handovers.c.forwarded_at)

redrive_requests = Table(
    "redrive_task_requests",
    metadata,
    _key("request_id", AnyText),
    _required("redrive", BigInteger),
)

# Workers add a row here in place of updating the task, and the supervisor adds it to the task.
tallies = Table(
    "redrive_tallies",
    metadata,
    Column("number", Number, primary_key=True),
    _required("redrive", BigInteger),
    _required("recovered", Integer),
    _required("forwarded", Integer),
    _required("failed_again", Integer),
    Column("round", Integer),
    _required("passed", Integer),
    _required("failed", Integer),
    _required("heard_at", BigInteger),
    _required("errors", JSON),
    Column("queue", Name),
    Column("task_group", Integer),
    *_counts("held", "taken_back", "returned_late", "recalled", server_default="0"),
    *_counts("to_move_again", server_default="0"),
)
_index("tallies_by_task", tallies.c.redrive, tallies.c.number)

# Written once, when a move's result is decided. Until then the item itself names the task.
outcomes = Table(
    "redrive_outcomes",
    metadata,
    _key("redrive"),
    _key("item"),
    _required("decided_at", BigInteger),
    _required("result", SmallInteger),
    _required("item_id", Name),
    Column("fingerprint", Name),
    Column("error_type", AnyText),
    Column("error_message", AnyText),
    sqlite_with_rowid=False,
)
OUTCOME_IS_FAILURE = outcomes.c.result == constant(RedriveResult.FAILED_AGAIN)
_index(
    "outcomes_failed",
    *(outcomes.c.redrive, outcomes.c.fingerprint, outcomes.c.item),
    where=OUTCOME_IS_FAILURE,
)

sources = Table(
    "redrive_sources",
    metadata,
    _key("name", Name),
    _required("head", BigInteger),
    _required("trimmed_through", BigInteger),
)

events = Table(
    "redrive_events",
    metadata,
    _key("source", Name),
    _key("position"),
    _required("appended_at", BigInteger),
    _required("size", Integer),
    _required("name", AnyText),
    Column("idempotency_key", AnyText),
    Column("headers", Headers),
    _required("payload", LargeBinary),
)
_index(
    "events_by_key",
    *(events.c.source, events.c.idempotency_key),
    where=events.c.idempotency_key.is_not(None),
    unique=True,
)

streams = Table(
    "redrive_streams",
    metadata,
    _key("number"),
    _required("name", Name),
    _required("source", Name),
    _required("queue", Name),
    _required("priority", Integer),
    # Part of every delivery's id. A reset draws a new one.
    _required("epoch", BigInteger),
    _required("watermark", BigInteger),
    # A copy of the source's head, so that this row's lock orders an append against a settlement.
    _required("head", BigInteger),
    _required("state", SmallInteger),
    # Leased or backing off: when that ends. Otherwise: when it entered its state.
    _required("due_at", BigInteger),
    _required("attempt", BigInteger),
    Column("lease", BigInteger),
    _required("leased_through", BigInteger),
    _required("shared", Boolean),
    # Events up to this position are delivered one to a claim.
    _required("isolated_through", BigInteger),
    Column("error_type", AnyText),
    Column("error_message", AnyText),
    Column("error_trace", AnyText),
    Column("claimed_at", BigInteger),
    # The event whose shared lease expired although it was isolated.
    Column("suspect_position", BigInteger),
)


def stream_is(state: StreamState) -> ColumnElement[bool]:
    return streams.c.state == constant(state)


_s = streams.c
_ready = stream_is(StreamState.READY)
_index("streams_by_name", _s.name, unique=True)
_index("streams_by_source", _s.source, _s.number)
_index("streams_by_queue", _s.queue, _s.name)
_index("streams_by_priority", _s.queue, _s.priority.desc(), _s.due_at, where=_ready)
_index("streams_by_wait", _s.queue, _s.due_at, where=_ready)
_index("streams_backing_off", _s.queue, _s.due_at, where=stream_is(StreamState.BACKING_OFF))
_index("streams_leased", _s.due_at, where=stream_is(StreamState.LEASED))
_index("streams_blocked", _s.name, _s.queue, where=stream_is(StreamState.BLOCKED))

audit_events = Table(
    "redrive_audit_events",
    metadata,
    Column("number", Number, primary_key=True),
    _required("occurred_at", BigInteger),
    _required("action", Name),
    _required("identity", AnyText),
    _required("subject", Name),
    Column("queue", Name),
    Column("kind", SmallInteger),
    Column("source", Name),
    _required("filter", Text),
    _required("detail", Text),
    _required("reason", AnyText),
)
_index("audit_by_subject", audit_events.c.subject, audit_events.c.number)
_index("audit_by_action", audit_events.c.action, audit_events.c.number)

# Revoked tokens stay, so that an old admin.token file cannot bring one back.
tokens = Table(
    "redrive_tokens",
    metadata,
    _key("digest", Name),
    _required("name", Name),
    _required("role", Name),
    _required("queues", JSON),
    _required("sources", JSON),
    _required("kinds", JSON),
    _required("by_certificate", Boolean),
    _required("created_at", BigInteger),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
)
_index("tokens_by_name", tokens.c.name, where=tokens.c.revoked_at.is_(None), unique=True)
