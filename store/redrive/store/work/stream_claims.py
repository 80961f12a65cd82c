"""The streams' part of a claim: which streams, and how many events of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select, update

from redrive.store import ids
from redrive.store.db.database import Transaction
from redrive.store.db.schema import events, stream_is, streams
from redrive.store.db.sql import among, constant
from redrive.store.items.deliveries import Delivery
from redrive.store.limits import MAX_ENTRIES
from redrive.store.streams.cursors import SELECT_CURSORS, UPDATE_ONE, Cursor
from redrive.store.values import Kind, StreamState
from redrive.store.work.claim_budget import ClaimBudget

_OF_THE_QUEUE = streams.c.queue == bindparam("of_queue")

_END_BACKOFFS = (
    select(streams.c.number)
    .where(stream_is(StreamState.BACKING_OFF), _OF_THE_QUEUE, streams.c.due_at <= bindparam("now"))
    .order_by(streams.c.due_at)
    .limit(MAX_ENTRIES)
    .with_for_update(skip_locked=True)
)
_MAKE_READY = (
    update(streams).where(among(streams.c.number)).values(state=constant(StreamState.READY))
)
_READY = (
    SELECT_CURSORS.where(stream_is(StreamState.READY), _OF_THE_QUEUE)
    .limit(bindparam("room"))
    .with_for_update(skip_locked=True)
)
BY_PRIORITY = _READY.order_by(streams.c.priority.desc(), streams.c.due_at)
BY_WAIT = _READY.order_by(streams.c.due_at)

_UNHANDLED = (
    select(streams.c.number, events.c.position)
    .join(events, (events.c.source == streams.c.source) & (events.c.position > streams.c.watermark))
    .where(among(streams.c.number))
)
_SIZES = _UNHANDLED.add_columns(events.c.size).where(
    events.c.position <= streams.c.watermark + bindparam("share")
)
_LEASED_EVENTS = _UNHANDLED.add_columns(events.c.name, events.c.payload, events.c.headers).where(
    events.c.position <= streams.c.leased_through
)


@dataclass(frozen=True, slots=True)
class Run:
    """The next `length` events of one stream."""

    cursor: Cursor
    length: int


def end_backoffs(tx: Transaction, queue: str) -> None:
    if numbers := tx.execute(_END_BACKOFFS, {"of_queue": queue, "now": tx.now}).scalars().all():
        tx.execute(_MAKE_READY, {"numbers": numbers})


def pick(tx: Transaction, queue: str, budget: ClaimBudget, *, longest_waiting: bool) -> list[Run]:
    """Spreads the room over as many streams as it can, so that they run side by side."""
    query = BY_WAIT if longest_waiting else BY_PRIORITY
    ready = [Cursor(*row) for row in tx.execute(query, {"of_queue": queue, "room": budget.room})]
    if not ready:
        return []
    share = _even_share([cursor.head - cursor.watermark for cursor in ready], budget.room)
    sizes: dict[int, dict[int, int]] = defaultdict(dict)
    numbers = [cursor.number for cursor in ready]
    for number, position, size in tx.execute(_SIZES, {"numbers": numbers, "share": share}):
        sizes[number][position] = size
    runs = []
    for cursor in ready:
        length = 0
        for position, size in sorted(sizes[cursor.number].items()):
            if not budget.admit(size, isolated=position <= cursor.isolated_through):
                break
            length += 1
        if length:
            runs.append(Run(cursor, length))
    return runs


def lease(tx: Transaction, runs: Sequence[Run], terms: Mapping[str, Any]) -> list[Delivery]:
    if not runs:
        return []
    rows = [
        {
            "stream": run.cursor.number,
            "state": StreamState.LEASED,
            "attempt": run.cursor.attempt + 1,
            "leased_through": run.cursor.watermark + run.length,
            **terms,
        }
        for run in runs
    ]
    tx.execute(UPDATE_ONE, rows)
    found = tx.execute(_LEASED_EVENTS, {"numbers": [run.cursor.number for run in runs]})
    stored = {(event.number, event.position): event for event in found}
    return [
        _delivery(
            run.cursor, stored[run.cursor.number, run.cursor.watermark + step], terms["lease"]
        )
        for run in runs
        for step in range(1, run.length + 1)
    ]


def _even_share(waiting: Sequence[int], room: int) -> int:
    """The most events to take from one stream: short streams leave their room to long ones."""
    for served, count in enumerate(sorted(waiting)):
        share = -(-room // (len(waiting) - served))
        if count >= share:
            return share
        room -= count
    return max(waiting)


def _delivery(cursor: Cursor, event: Any, lease: int) -> Delivery:
    _, position, name, payload, headers = event
    return Delivery(
        id=ids.event_id(cursor.epoch, position),
        receipt=ids.event_receipt(cursor.number, lease, position),
        kind=Kind.MESSAGE,
        name=name,
        payload=payload,
        headers=headers,
        envelope=b"",
        attempt=min(cursor.attempt + 1, 2**31 - 1) if position == cursor.watermark + 1 else 1,
        stream=cursor.name,
        position=position,
        parked=False,
        isolated=position <= cursor.isolated_through,
    )
