"""Discard and Restore: dead letters set aside, and taken back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import update

from redrive.store import audit
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import items
from redrive.store.db.sql import among
from redrive.store.errors import InvalidArgument
from redrive.store.items import deaths, locking
from redrive.store.items.results import Results
from redrive.store.letters.filter_text import describe_filter
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import select_previewed
from redrive.store.letters.selection import Selection, next_batch
from redrive.store.limits import MAX_ENTRIES, check_ids
from redrive.store.values import ItemState, Kind

_IDS_AUDITED = 100


@dataclass(frozen=True, slots=True)
class LetterChoice:
    """Ids, a filter or a preview. With none of them, it matches nothing."""

    ids: Sequence[str] = ()
    kind: Kind | None = None
    filter: DeadLetterFilter | None = None
    preview_token: str = ""


@dataclass(frozen=True, slots=True)
class _Change:
    action: str
    takes: ItemState
    apply: Callable[[Transaction, Sequence[int]], None]


@dataclass(frozen=True, slots=True)
class _BatchesDone:
    count: int = 0
    cursor: int = 0
    audit_row: int | None = None


def _set_aside(tx: Transaction, numbers: Sequence[int]) -> None:
    chosen = among(items.c.number, numbers)
    reserved = tx.execute(locking.SELECT_ITEMS.where(chosen, items.c.redrive.is_not(None)))
    results = Results(tx)
    results.given_up(list(map(locking.Item._make, reserved)))
    results.save()
    # In this order, so that a Restore that has begun can tell that the discard came later.
    writer, now = tx.writer_id(), tx.read_clock()
    discarded = {"state": ItemState.DISCARDED, "redrive": None, "held": False}
    tx.execute(update(items).where(chosen).values(due_at=now, writer=writer, **discarded))


_DISCARD = _Change("dead_letter.discard", ItemState.DEAD, _set_aside)
_RESTORE = _Change("dead_letter.restore", ItemState.DISCARDED, deaths.reinstate)


def discard(database: Transactions, caller: Caller, choice: LetterChoice, reason: str) -> int:
    return _run(database, caller, _DISCARD, choice, reason)


def restore(database: Transactions, caller: Caller, choice: LetterChoice, reason: str) -> int:
    return _run(database, caller, _RESTORE, choice, reason)


def _run(
    database: Transactions, caller: Caller, change: _Change, choice: LetterChoice, reason: str
) -> int:
    if choice.filter is None and not choice.preview_token:
        return _by_ids(database, caller, change, choice, reason)
    if choice.ids or (choice.filter is not None and choice.preview_token):
        field = "preview_token" if choice.preview_token else "filter"
        raise InvalidArgument(field, "must be the only way the letters are chosen; give just one")
    if choice.kind is not None:
        raise InvalidArgument("kind", "goes with ids; put it in the filter")
    selection = _select(database, caller, change, choice)
    done = _BatchesDone()
    while True:
        done = _by_batch(database, caller, change, selection, reason, done)
        if done.cursor >= selection.cutoff or not selection.room(done.count, 1):
            return done.count


@reads
def _select(tx: Transaction, caller: Caller, change: _Change, choice: LetterChoice) -> Selection:
    if choice.filter is None:
        return select_previewed(tx, caller, choice.preview_token)
    choice.filter.check_for_change(change.takes)
    caller.require(choice.filter.scope)
    filter = replace(choice.filter, discarded=change.takes is ItemState.DISCARDED)
    return Selection.of(tx, filter, include_parked=True, include_held=True)


@writes
def _by_batch(
    tx: Transaction,
    caller: Caller,
    change: _Change,
    selection: Selection,
    reason: str,
    done: _BatchesDone,
) -> _BatchesDone:
    batch = next_batch(tx, selection, done.cursor, selection.room(done.count, MAX_ENTRIES))
    numbers = batch.lock(tx)
    change.apply(tx, numbers)
    count = done.count + len(numbers)
    entry = audit.row(
        tx,
        caller,
        change.action,
        reason,
        scope=selection.filter.scope,
        filter=describe_filter(selection.filter),
        detail={"count": count},
    )
    return _BatchesDone(count, batch.cursor, audit.record_progress(tx, done.audit_row, entry))


@writes
def _by_ids(
    tx: Transaction, caller: Caller, change: _Change, choice: LetterChoice, reason: str
) -> int:
    check_ids(choice.ids)
    wanted = set(choice.ids)
    found = (
        item
        for id, item in locking.lock_by_id(tx, wanted).items()
        if id in wanted and item.state == change.takes and choice.kind in (None, item.kind)
    )
    taken = list(caller.touchable(found, lambda item: item.scope))
    change.apply(tx, [item.number for item in taken])
    queues, kinds = {item.queue for item in taken}, {item.scope.kind for item in taken}
    entry = audit.row(
        tx,
        caller,
        change.action,
        reason,
        subject=choice.ids[0] if len(wanted) == 1 else "",
        scope=Scope(audit.only(queues), audit.only(kinds)),
        detail={"count": len(taken), "ids": [item.id for item in taken[:_IDS_AUDITED]]},
    )
    audit.record(tx, entry)
    return len(taken)
