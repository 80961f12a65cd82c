"""Measures the work that waits or runs in each queue, so that stuck work shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Table, func, select

from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import item_is, items, queues, stream_is, streams
from redrive.store.values import SECOND, ItemState, Kind, Micros, StreamState

# A waiting claim looks again every second, so this is many missed turns.
_UNCLAIMED_AFTER = 10 * SECOND


@dataclass(frozen=True, slots=True)
class Unfinished:
    paused: bool
    pending: int
    due: int
    processing: int
    longest_wait: Micros | None
    """Of a due item or stream."""
    longest_item_run: Micros | None
    longest_stream_run: Micros | None
    unclaimed: bool


class _Tally(NamedTuple):
    rows: int = 0
    age: Micros | None = None


@reads
def in_every_queue(tx: Transaction) -> dict[str, Unfinished]:
    return measure(tx, tx.execute(select(queues)).all(), tuple(Kind), are_all=True)


def measure(
    tx: Transaction, rows: Sequence[Any], kinds: Sequence[Kind], *, are_all: bool = False
) -> dict[str, Unfinished]:
    """By name, for these rows of `queues`."""

    def tally(table: Table, since: ColumnElement[int], *where: Any) -> dict[str, _Tally]:
        found: dict[str, _Tally] = defaultdict(_Tally)
        if table is streams and Kind.MESSAGE not in kinds:
            return found
        query = select(table.c.queue, func.count(), func.min(since)).where(*where)
        if not are_all:
            query = query.where(table.c.queue.in_([row.name for row in rows]))
        if table is items and len(kinds) < len(Kind):
            query = query.where(items.c.kind.in_(kinds))
        for queue, count, earliest in tx.execute(query.group_by(table.c.queue)):
            found[queue] = _Tally(count, None if earliest is None else max(tx.now - earliest, 0))
        return found

    # One query for each range of a partial index.
    pending, due_at, stream_due_at = item_is(ItemState.PENDING), items.c.due_at, streams.c.due_at
    with tx.walking_indexes():
        delayed = tally(items, due_at, pending, due_at > tx.now)
        due = tally(items, due_at, pending, due_at > 0, due_at <= tx.now)
        # A released item is due from the epoch, which keeps its place but is not its wait.
        released = tally(items, items.c.claimed_at, pending, due_at == 0)
        ready = tally(streams, stream_due_at, stream_is(StreamState.READY))
        backed_off = tally(
            streams, stream_due_at, stream_is(StreamState.BACKING_OFF), stream_due_at <= tx.now
        )
        running = tally(items, items.c.claimed_at, item_is(ItemState.PROCESSING))
        leased = tally(streams, streams.c.claimed_at, stream_is(StreamState.LEASED))

    def unfinished(name: str, paused: bool, last_claim_at: Micros | None) -> Unfinished:
        waiting = [each[name] for each in (due, released, ready, backed_off) if each[name].rows]
        # A worker that is busy with slow work does not claim, but it does hold leases.
        busy = running[name].rows or leased[name].rows
        quiet = tx.now - (last_claim_at or 0) > _UNCLAIMED_AFTER
        overdue = any(each.age is None or each.age > _UNCLAIMED_AFTER for each in waiting)
        return Unfinished(
            paused=paused,
            pending=delayed[name].rows + due[name].rows + released[name].rows,
            due=due[name].rows + released[name].rows,
            processing=running[name].rows,
            longest_wait=max((each.age for each in waiting if each.age is not None), default=None),
            longest_item_run=running[name].age,
            longest_stream_run=leased[name].age,
            unclaimed=overdue and quiet and not (paused or busy),
        )

    return {row.name: unfinished(row.name, row.paused, row.last_claim_at) for row in rows}
