"""MarkLost: an operator's word that a broker's consumer will never answer for these letters."""

from collections.abc import Sequence

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, writes
from redrive.store.items import deaths, locking
from redrive.store.items.deaths import Death
from redrive.store.items.results import Results
from redrive.store.letters.changing import audit_by_ids
from redrive.store.limits import check_ids
from redrive.store.values import Error, Failure, ItemState

_LOST = Error("Lost", "it was sent to the broker, and never heard of again")


@writes
def mark(
    tx: Transaction, caller: Caller, ids: Sequence[str], reason: str, *, dry_run: bool
) -> list[str]:
    check_ids(ids)
    named = locking.lock_by_id(tx, ids).values()
    forwarded = (item for item in named if item.state == ItemState.FORWARDED)
    lost = list(caller.touchable(forwarded, lambda item: item.scope))
    if not dry_run:
        results = Results(tx)
        dying = [(item, Death.of(Failure(item.attempts, _LOST, tx.now))) for item in lost]
        deaths.kill(tx, dying, results)
        results.save()
        audit_by_ids(tx, caller, "dead_letter.mark_lost", reason, ids, lost)
    return [item.id for item in lost]
