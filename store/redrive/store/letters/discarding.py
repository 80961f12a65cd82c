"""Discard and Restore: dead letters set aside, and taken back."""

from collections.abc import Sequence

from sqlalchemy import update

from redrive.store.callers import Caller
from redrive.store.counts import changes, finished
from redrive.store.db.database import Transaction, Transactions
from redrive.store.db.schema import items
from redrive.store.db.sql import among
from redrive.store.items import deaths, locking
from redrive.store.items.results import Results
from redrive.store.letters import changing
from redrive.store.letters.changing import Change, LetterChoice
from redrive.store.values import ItemState


def set_aside(tx: Transaction, numbers: Sequence[int]) -> Sequence[int]:
    """The locked, dead letters are discarded."""
    chosen = among(items.c.number, numbers)
    letters = locking.lock(tx, numbers)
    results = Results(tx)
    results.given_up([each for each in letters if each.redrive is not None])
    results.save()
    changes.note(tx, numbers)
    finished.change(tx, map(locking.sort_of, letters), ItemState.DISCARDED)
    # In this order, so that a Restore that has begun can tell that the discard came later.
    writer, now = tx.writer_id(), tx.read_clock()
    discarded = {"state": ItemState.DISCARDED, "redrive": None, "held": False}
    tx.execute(update(items).where(chosen).values(due_at=now, writer=writer, **discarded))
    return numbers


def _reinstate(tx: Transaction, numbers: Sequence[int]) -> Sequence[int]:
    finished.change(tx, map(locking.sort_of, locking.lock(tx, numbers)), ItemState.DEAD)
    deaths.reinstate(tx, numbers)
    return numbers


_DISCARD = Change("dead_letter.discard", ItemState.DEAD, set_aside)
_RESTORE = Change("dead_letter.restore", ItemState.DISCARDED, _reinstate)


def discard(database: Transactions, caller: Caller, choice: LetterChoice, reason: str) -> int:
    return changing.run(database, caller, _DISCARD, choice, reason)


def restore(database: Transactions, caller: Caller, choice: LetterChoice, reason: str) -> int:
    return changing.run(database, caller, _RESTORE, choice, reason)
