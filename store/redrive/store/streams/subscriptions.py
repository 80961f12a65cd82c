"""Creates streams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from redrive.store import ids, topics
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import streams
from redrive.store.errors import AlreadyExists, InvalidArgument, quoted
from redrive.store.limits import check_entries, check_name
from redrive.store.queues import settings as queue_settings
from redrive.store.streams import sources
from redrive.store.streams.filters import stream_scope
from redrive.store.values import NOTICES_SOURCE, StreamState


@dataclass(frozen=True, slots=True)
class Subscription:
    name: str
    source: str
    queue: str
    priority: int = 0
    start_after: int | None = None
    start_at_end: bool = False


@writes
def subscribe(tx: Transaction, caller: Caller, wanted: Sequence[Subscription]) -> int:
    """Returns how many streams were new."""
    check_entries("streams", wanted)
    for index, each in enumerate(wanted):
        for field in ("name", "source", "queue"):
            check_name(f"streams[{index}].{field}", getattr(each, field))
    caller.require(*(stream_scope(each.queue, each.source) for each in wanted))
    if any(each.source == NOTICES_SOURCE for each in wanted):
        caller.require(sources.source_scope(NOTICES_SOURCE))  # They tell of every queue.
    queue_settings.ensure(tx, {each.queue for each in wanted})
    logs = sources.lock(tx, {each.source for each in wanted})
    known = _bindings(tx, wanted)
    rows: dict[str, dict[str, Any]] = {}
    for index, (each, number) in enumerate(zip(wanted, tx.take_numbers(len(wanted)), strict=True)):
        if each.name not in known and each.name not in rows:
            rows[each.name] = _row(tx, number, f"streams[{index}]", each, logs[each.source])
            tx.wake(topics.queue(each.queue))
    created = tx.insert_if_absent(streams, [rows[name] for name in sorted(rows)])
    # Read again: a rival on another source may have taken a name meanwhile.
    bound = _bindings(tx, wanted)
    for each in wanted:
        if bound.get(each.name, (each.source, each.queue)) != (each.source, each.queue):
            raise AlreadyExists(
                "STREAM_EXISTS",
                f"stream {quoted(each.name)} exists with another source or queue;"
                " unsubscribe it or pick another name",
            )
    return len(created)


def _bindings(tx: Transaction, wanted: Sequence[Subscription]) -> dict[str, tuple[str, str]]:
    query = select(streams.c.name, streams.c.source, streams.c.queue)
    found = tx.execute(query.where(streams.c.name.in_({each.name for each in wanted})))
    return {name: (source, queue) for name, source, queue in found}


def _row(
    tx: Transaction, number: int, field: str, wanted: Subscription, source: sources.Source
) -> dict[str, Any]:
    watermark = source.head if wanted.start_at_end else source.trimmed_through
    if wanted.start_after is not None:
        watermark = wanted.start_after
        if not source.trimmed_through <= watermark <= source.head:
            raise InvalidArgument(
                f"{field}.start_after",
                f"is {watermark}; this source can start after {source.trimmed_through}"
                f" to {source.head}",
            )
    return {
        "number": number,
        "name": wanted.name,
        "source": wanted.source,
        "queue": wanted.queue,
        "priority": wanted.priority,
        "epoch": ids.new_nonce(),
        "watermark": watermark,
        "head": source.head,
        "state": StreamState.READY if watermark < source.head else StreamState.CAUGHT_UP,
        "due_at": tx.now,
        "attempt": 0,
        "leased_through": 0,
        "shared": False,
        "isolated_through": 0,
    }
