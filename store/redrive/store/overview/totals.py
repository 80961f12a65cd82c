"""The whole installation in a few numbers, for metrics."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import func, select

from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import redrives, stream_is, streams
from redrive.store.letters import counting
from redrive.store.values import Kind, Micros, RedriveState, StreamState

_TOTALLED = ("moved", "taken_back", "recovered", "forwarded", "failed_again", "returned_late")


class DeadCount(NamedTuple):
    queue: str
    kind: Kind
    letters: int
    oldest_age: Micros


@dataclass(frozen=True, slots=True)
class Totals:
    dead: list[DeadCount]
    blocked_streams: dict[str, int]
    tasks: dict[RedriveState, int]
    redriven: dict[str, int]
    """Letters moved by all tasks ever, and their results."""


@reads
def read(tx: Transaction) -> Totals:
    dead = counting.by_queue_and_kind(tx)
    blocked = select(streams.c.queue, func.count()).where(stream_is(StreamState.BLOCKED))
    by_state = select(redrives.c.state, func.count()).group_by(redrives.c.state)
    tasks = dict(tx.execute(by_state).all())
    totals = tx.execute(select(*(func.sum(redrives.c[name]) for name in _TOTALLED))).one()
    return Totals(
        [DeadCount(queue, Kind(kind), n, tx.now - at) for queue, kind, n, at in dead],
        dict(tx.execute(blocked.group_by(streams.c.queue)).all()),
        {state: tasks.get(state, 0) for state in RedriveState},
        {name: int(total or 0) for name, total in zip(_TOTALLED, totals, strict=True)},
    )
