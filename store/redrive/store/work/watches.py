"""The watch over a forwarded letter, during which its return counts as a failed attempt."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import bindparam, case, update

from redrive.store.db.database import Transaction
from redrive.store.db.schema import handovers, items
from redrive.store.db.sql import among, constant
from redrive.store.items.deliveries import Forwarded
from redrive.store.items.locking import Item
from redrive.store.items.results import Results
from redrive.store.values import ItemState, RedriveResult

# No clock ends a watch that needs evidence.
_NEVER = 2**62

_CHOSEN = update(items).where(among(items.c.number))
_FORWARD = _CHOSEN.values(state=constant(ItemState.FORWARDED), lease=None)
_END = _CHOSEN.values(
    due_at=case((items.c.due_at < bindparam("now"), items.c.due_at), else_=bindparam("now")),
    forwarded_by=items.c.redrive,
    **dict.fromkeys(("redrive", "round", "handover")),
)


def begin(tx: Transaction, sent: Sequence[Item], how: Forwarded, results: Results) -> None:
    """The locked items are forwarded. Evidence is asked for only where a task awaits the result."""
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


def end(tx: Transaction, unreturned: Sequence[Item]) -> None:
    """The locked items count as forwarded. Each remembers its task, in case it returns late."""
    if unreturned:
        results = Results(tx)
        results.passed(unreturned, RedriveResult.FORWARDED)
        tx.execute(_END, {"numbers": [item.number for item in unreturned], "now": tx.now})
        results.save()
