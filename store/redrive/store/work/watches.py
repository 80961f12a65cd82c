"""The watch over a forwarded letter, during which its return counts as a failed attempt."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import bindparam, case, select, update

from redrive.store.counts import finished
from redrive.store.db.database import Transaction
from redrive.store.db.schema import handovers, items, queues
from redrive.store.db.sql import among, constant
from redrive.store.items.deliveries import Forwarded
from redrive.store.items.locking import Item, sort_of
from redrive.store.items.results import Results
from redrive.store.values import MINUTE, ItemState, Micros, RedriveResult

# No clock ends a watch that needs evidence.
_NEVER = 2**62
# One that comes later than this is taken for a stray, or it would slow every redrive for a day.
_LATEST_RETURN = 60 * MINUTE
_EXTRA_WATCH_LASTS = 24 * 60 * MINUTE

_CHOSEN = update(items).where(among(items.c.number))
_FORWARD = _CHOSEN.values(state=constant(ItemState.FORWARDED), lease=None)
_END = _CHOSEN.values(
    due_at=case((items.c.due_at < bindparam("end"), items.c.due_at), else_=bindparam("end")),
    counted_by=items.c.redrive,
    **dict.fromkeys(("redrive", "round", "handover")),
)


def begin(tx: Transaction, sent: Sequence[Item], how: Forwarded, results: Results) -> None:
    """The locked items are forwarded. Evidence is asked for only where a task awaits the result."""
    finished.change(tx, map(sort_of, sent), ItemState.FORWARDED)
    by_clock = []
    by_evidence = defaultdict(list)
    for item in sent:
        if how.destination and item.redrive is not None:
            by_evidence[item.queue].append(item.number)
        else:
            by_clock.append(item)
    if by_clock:
        ends_at = tx.now + how.watch_for
        tx.execute(_FORWARD, {"numbers": [item.number for item in by_clock], "due_at": ends_at})
        results.watching(by_clock, ends_at)
    terms = {"destination": how.destination, "watch_for": how.watch_for, "forwarded_at": tx.now}
    for queue, numbers in by_evidence.items():
        [handover] = tx.take_numbers(1)
        tx.insert(handovers, [{"number": handover, "queue": queue, **terms}])
        tx.execute(_FORWARD, {"numbers": numbers, "due_at": _NEVER, "handover": handover})


def end(tx: Transaction, unreturned: Sequence[Item], extra: Micros = 0) -> None:
    """The locked items count as forwarded. Each remembers its task, in case it returns late."""
    if unreturned:
        results = Results(tx)
        results.passed(unreturned, RedriveResult.FORWARDED)
        # Lateness is measured from where the watch would have ended without its extra time.
        tx.execute(_END, {"numbers": [item.number for item in unreturned], "end": tx.now - extra})
        results.save()


def extra_time(tx: Transaction, queue: str) -> Micros:
    """How much longer the queue's watches last, where they wait for evidence."""
    current = [queues.c.name == queue, queues.c.extra_watch_until > tx.now]
    return tx.execute(select(queues.c.extra_watch).where(*current)).scalar() or 0


def lengthen(tx: Transaction, queue: str, returned: Sequence[Item]) -> None:
    """A letter that comes back after its watch shows how long the others may yet take."""
    lateness = (
        tx.now - item.due_at
        for item in returned
        if item.state == ItemState.FORWARDED and item.counted_by
    )
    if late_by := max((each for each in lateness if 0 < each <= _LATEST_RETURN), default=0):
        extra = max(late_by * 5 // 4, extra_time(tx, queue))
        free = select(queues.c.name).where(queues.c.name == queue)
        tx.execute(
            update(queues)
            .where(queues.c.name.in_(free.with_for_update(skip_locked=True, key_share=True)))
            .values(extra_watch=extra, extra_watch_until=tx.now + _EXTRA_WATCH_LASTS)
        )
