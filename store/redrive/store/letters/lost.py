"""MarkLost: an operator's word that a broker's consumer will never answer for these letters."""

from collections.abc import Sequence

from sqlalchemy import func

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import items
from redrive.store.db.sql import Number, among
from redrive.store.items import deaths, locking
from redrive.store.items.deaths import Death
from redrive.store.items.locking import Item
from redrive.store.items.results import Results
from redrive.store.letters.changing import audit_by_ids
from redrive.store.limits import check_ids
from redrive.store.values import Error, Failure, ItemState, Micros

_LOST = Error("Lost", "it was sent to the broker, and never heard of again")


@reads
def find(
    tx: Transaction, caller: Caller, ids: Sequence[str], as_of: Micros | None
) -> tuple[list[str], Micros]:
    """Those that `mark` would take, and the time."""
    check_ids(ids)
    return [item.id for item in _forwarded(tx, caller, ids, as_of)], tx.now


@writes
def mark(
    tx: Transaction, caller: Caller, ids: Sequence[str], reason: str, as_of: Micros | None
) -> list[str]:
    check_ids(ids)
    locking.lock_by_id(tx, ids)
    lost, results = _forwarded(tx, caller, ids, as_of), Results(tx)
    dying = [(item, Death.of(Failure(item.attempts, _LOST, tx.now))) for item in lost]
    deaths.kill(tx, dying, results)
    results.save()
    audit_by_ids(tx, caller, "dead_letter.mark_lost", reason, ids, lost)
    return [item.id for item in lost]


def _forwarded(
    tx: Transaction, caller: Caller, ids: Sequence[str], as_of: Micros | None
) -> list[Item]:
    query = locking.SELECT_ITEMS.where(among(items.c.number)).order_by(items.c.number)
    if as_of is not None:
        query = query.where(func.coalesce(items.c.claimed_at, 0, type_=Number) <= as_of)
    with_numbers = map(Item._make, tx.tuples(query, {"numbers": locking.numbers_of(tx, ids)}))
    named = set(ids)
    found = (
        each for each in with_numbers if each.id in named and each.state == ItemState.FORWARDED
    )
    return list(caller.touchable(found, lambda item: item.scope))
