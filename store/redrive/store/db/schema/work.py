"""Queues, and items with their contents and history."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    false,
)

from redrive.store.db.schema.columns import index, key, metadata, required
from redrive.store.db.sql import AnyText, Headers, Name, constant
from redrive.store.values import ItemState

queues = Table(
    "redrive_queues",
    metadata,
    key("name", Name),
    required("max_attempts", Integer),
    required("backoff_initial", BigInteger),
    required("backoff_max", BigInteger),
    required("paused", Boolean),
    required("stream_failure", SmallInteger),
    Column("last_claim_at", BigInteger),
    Column("last_live_claim_at", BigInteger),
    # Its letters come from a broker that keeps order.
    required("ordered", Boolean, server_default=false()),
    # When a bridge last gave evidence, when that last showed consumers at work, and what it said.
    Column("bridge_seen_at", BigInteger),
    Column("bridge_progress_at", BigInteger),
    Column("bridge_note", AnyText),
    # How much longer its watches last since a letter came back late, and until when.
    Column("extra_watch", BigInteger),
    Column("extra_watch_until", BigInteger),
    # Its bridge has said that only Confirm or Report ends a forwarded letter's wait.
    Column("needs_confirmation", Boolean),
)

# Only what changes. Every update copies the row, so the bytes live in `contents`.
items = Table(
    "redrive_items",
    metadata,
    key("number"),
    # Pending: when it is due. Processing: when the lease ends. Forwarded: when the watch ends.
    # Otherwise: when it entered its state.
    required("due_at", BigInteger),
    required("size", Integer),
    required("attempts", Integer),
    required("kind", SmallInteger),
    required("state", SmallInteger),
    required("parked", Boolean),
    # Waits behind the queue's live traffic.
    required("redriven", Boolean),
    # Delivered one to a claim.
    required("isolated", Boolean),
    # Other work may run beside it under this lease, so an expiry is not blamed on it.
    required("shared", Boolean),
    Column("lease", BigInteger),
    # The task that moved it, until its result is known. With it, `round` marks a first attempt.
    # A rule's probe has a negative number here, which no task has.
    Column("redrive", BigInteger),
    Column("round", Integer),
    # Taken anew at every entry into DEAD.
    Column("death", BigInteger),
    Column("failure", BigInteger),
    Column("failed_at", BigInteger),
    Column("fingerprint", Name),
    required("id", Name),
    required("queue", Name),
    # Its group in a guarded task. A letter that has one stays with the task when it dies.
    Column("task_group", Integer),
    # Processing: it is not to be delivered again. Dead: its task is to move it again.
    required("held", Boolean, server_default=false()),
    # The transaction that made it dead or discarded, where commits can overtake each other.
    Column("writer", BigInteger),
    # Forwarded: the handover that it awaits evidence with.
    Column("handover", BigInteger),
    # Forwarded or done: the task that counted it.
    Column("forwarded_by", BigInteger, key="counted_by"),
    # Processing: when its lease began. Unknown for a lease from before revision 0003.
    Column("claimed_at", BigInteger),
    # While isolated: a shared lease has expired since it was isolated.
    Column("suspect", Boolean),
    # The queue it first died in, once it has been retried by hand or redriven to another.
    Column("revived_in", Name),
    # How often rules have tried it, all rules together.
    Column("rule_tries", SmallInteger),
    # While this is its last failure, it belongs to a task that a person cancelled.
    Column("left_alone", BigInteger),
)


def item_is(state: ItemState) -> ColumnElement[bool]:
    return items.c.state == constant(state)


ITEM_IS_FINISHED = items.c.state >= constant(ItemState.DONE)
ITEM_IS_WATCHED = item_is(ItemState.FORWARDED) & items.c.redrive.is_not(None)
_dead = item_is(ItemState.DEAD)
ITEM_IS_RESERVED = _dead & items.c.redrive.is_not(None)
# A task's letters, but for those that run or wait unguarded. See `redrives/in_flight.py`.
ITEM_IS_FOUND_BY_TASK = items.c.redrive.is_not(None) & (
    (items.c.state > constant(ItemState.PROCESSING))
    | (items.c.redriven == false())
    | (item_is(ItemState.PENDING) & items.c.task_group.is_not(None))
)
_i = items.c
# What a selection reads of every letter, so that counting one needs the index alone.
_selected = (_i.kind, _i.parked, _i.redrive, _i.writer)
index(
    "items_pending", _i.queue, _i.redriven, _i.due_at, _i.number, where=item_is(ItemState.PENDING)
)
index("items_leased", _i.due_at, where=item_is(ItemState.PROCESSING))
index("items_watched", _i.due_at, where=ITEM_IS_WATCHED)
index("items_finished", _i.queue, _i.state, _i.due_at, where=ITEM_IS_FINISHED)
index("items_by_task", _i.redrive, _i.number, where=ITEM_IS_FOUND_BY_TASK)
index("items_parked", _i.id, where=_i.parked.is_(True), unique=True)
index("items_discarded", _i.death, where=item_is(ItemState.DISCARDED))
index("items_reserved", _i.redrive, _i.task_group, _i.failure, where=ITEM_IS_RESERVED)
index("items_handed_over", _i.queue, _i.handover, where=_i.handover.is_not(None))
index("items_dead", _i.death, *_selected, where=_dead)
index("items_dead_by_queue", _i.queue, _i.death, *_selected, where=_dead)
index(
    "items_dead_by_cause",
    *(_i.fingerprint, _i.queue, _i.death, *_selected, _i.failed_at),
    where=_dead,
)

contents = Table(
    "redrive_contents",
    metadata,
    key("item"),
    required("name", AnyText),
    required("idempotency_key", AnyText),
    Column("stream", Name),
    Column("position", BigInteger),
    Column("headers", Headers),
    required("envelope", LargeBinary),
    required("payload", LargeBinary),
    Column("edited_at", BigInteger),
)

# The payload from before each edit that has not been undone.
edits = Table(
    "redrive_edits",
    metadata,
    key("item"),
    key("number"),
    required("repair", Name, server_default="import"),
    required("payload", LargeBinary),
)

# Digests of the keys and ids of letters that were handled and deleted, or erased.
spent_keys = Table(
    "redrive_spent_keys",
    metadata,
    key("digest", Name),
    required("item_id", Name),
)

# A queue of "" stands for all of them.
notes = Table(
    "redrive_notes",
    metadata,
    key("fingerprint", Name),
    key("queue", Name),
    required("text", AnyText),
    required("identity", AnyText),
    required("noted_at", BigInteger),
)

item_keys = Table(
    "redrive_item_keys",
    metadata,
    key("key", AnyText),
    key("queue", Name),
    key("reported", Boolean),
    required("item", BigInteger),
    required("item_id", Name),
)
index("item_keys_by_item", item_keys.c.item)

failures = Table(
    "redrive_failures",
    metadata,
    key("number"),
    required("item", BigInteger),
    required("failed_at", BigInteger),
    required("attempt", Integer),
    required("size", Integer),
    required("error_type", AnyText),
    required("error_message", AnyText),
    required("error_trace", AnyText),
    Column("replaced_payload", LargeBinary),
)
index("failures_by_item", failures.c.item, failures.c.number)
