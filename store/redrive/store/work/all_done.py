"""The commonest Settle, in one statement: every receipt is an item's, still good, and done."""

from collections import Counter
from collections.abc import Sequence
from operator import add, itemgetter

from sqlalchemy import BigInteger, bindparam, update

from redrive.store import ids
from redrive.store.callers import Caller, Scope
from redrive.store.counts import finished
from redrive.store.db.database import Transaction, Transactions, writes
from redrive.store.db.schema import items
from redrive.store.db.sql import among, constant
from redrive.store.items.results import Results
from redrive.store.values import ItemState, Kind, RedriveResult

_NOW = bindparam("now", type_=BigInteger)
# A lease is a random number, so its sum with the item's stands for the pair. RETURNING sees only
# new values, which is why the task goes to `counted_by` and the round stays.
_FINISH = (
    update(items)
    .where(among(items.c.number), among(items.c.number + items.c.lease, name="sums"))
    .where(items.c.due_at > _NOW)
    .values(state=constant(ItemState.DONE), due_at=_NOW, counted_by=items.c.redrive)
    .values(lease=None, redrive=None)
    .returning(items.c.counted_by, items.c.queue, items.c.task_group, items.c.round)
    .returning(items.c.number, items.c.id, items.c.kind)
)


class _NotAllGoodError(Exception):
    """Rolls the statement back."""


def finish(database: Transactions, caller: Caller, receipts: Sequence[str]) -> bool:
    """If it returns False, nothing has changed."""
    if (parsed := ids.parse_item_receipts(receipts)) is None:
        return False
    try:
        _finish(database, caller, *parsed)
    except _NotAllGoodError:
        return False
    return True


@writes
def _finish(tx: Transaction, caller: Caller, numbers: list[int], leases: list[int]) -> None:
    sums = list(map(add, numbers, leases))
    rows = tx.tuples(_FINISH, {"numbers": numbers, "sums": sums, "now": tx.now})
    sorts = Counter(map(itemgetter(1, 6), rows))
    if len(rows) != len(numbers):
        raise _NotAllGoodError
    if len(list(caller.touchable(sorts, lambda sort: Scope(sort[0], Kind(sort[1]))))) != len(sorts):
        raise _NotAllGoodError
    finished.add(tx, {(queue, kind, ItemState.DONE): n for (queue, kind), n in sorts.items()})
    results = Results(tx)
    results.passed_as(rows, RedriveResult.RECOVERED)
    results.save()
