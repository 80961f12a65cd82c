"""Applies one change to letters chosen by ids, a filter or a preview, under one audit row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redrive.store import audit
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.errors import InvalidArgument
from redrive.store.items import locking
from redrive.store.items.locking import Item
from redrive.store.letters.filter_text import IDS_AUDITED, describe_filter
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import select_all, select_previewed
from redrive.store.letters.selection import Selection, next_batch
from redrive.store.limits import MAX_ENTRIES, check_ids
from redrive.store.values import ItemState, Kind


@dataclass(frozen=True, slots=True)
class LetterChoice:
    """Ids, a filter or a preview. With none of them, it matches nothing."""

    ids: Sequence[str] = ()
    kind: Kind | None = None
    filter: DeadLetterFilter | None = None
    preview_token: str = ""

    def check(self) -> None:
        if sum([bool(self.ids), self.filter is not None, bool(self.preview_token)]) > 1:
            field = "preview_token" if self.preview_token else "filter"
            raise InvalidArgument(
                field, "must be the only way the letters are chosen; give just one"
            )
        check_ids(self.ids)


@dataclass(frozen=True, slots=True)
class Change:
    action: str
    takes: ItemState
    apply: Callable[[Transaction, Sequence[int]], Sequence[int]]
    """Is given locked letters, and returns those that it changed."""


@dataclass(frozen=True, slots=True)
class _BatchesDone:
    count: int = 0
    cursor: int = 0
    audit_row: int | None = None


def run(
    database: Transactions, caller: Caller, change: Change, choice: LetterChoice, reason: str
) -> int:
    choice.check()
    if choice.filter is None and not choice.preview_token:
        return _by_ids(database, caller, change, choice, reason)
    if choice.kind is not None:
        raise InvalidArgument("kind", "goes with ids; put it in the filter")
    selection = _select(database, caller, change, choice)
    done = _BatchesDone()
    while True:
        done = _by_batch(database, caller, change, selection, reason, done)
        if done.cursor >= selection.cutoff or not selection.room(done.count, 1):
            return done.count


@reads
def _select(tx: Transaction, caller: Caller, change: Change, choice: LetterChoice) -> Selection:
    if choice.filter is None:
        previewed = select_previewed(tx, caller, choice.preview_token, change.takes)
        return previewed.searched(tx, as_previewed=True)
    return select_all(tx, caller, choice.filter, change.takes)


@writes
def _by_batch(
    tx: Transaction,
    caller: Caller,
    change: Change,
    selection: Selection,
    reason: str,
    done: _BatchesDone,
) -> _BatchesDone:
    batch = next_batch(tx, selection, done.cursor, selection.room(done.count, MAX_ENTRIES))
    count = done.count + len(change.apply(tx, batch.lock(tx)))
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
    tx: Transaction, caller: Caller, change: Change, choice: LetterChoice, reason: str
) -> int:
    found = (
        item
        for item in locking.lock_by_id(tx, choice.ids).values()
        if item.state == change.takes and choice.kind in (None, item.kind)
    )
    allowed = {item.number: item for item in caller.touchable(found, lambda item: item.scope)}
    taken = [allowed[number] for number in change.apply(tx, list(allowed))]
    audit_by_ids(tx, caller, change.action, reason, choice.ids, taken)
    return len(taken)


def audit_by_ids(
    tx: Transaction,
    caller: Caller,
    action: str,
    reason: str,
    named: Sequence[str],
    taken: Sequence[Item],
) -> None:
    queues, kinds = {item.queue for item in taken}, {item.scope.kind for item in taken}
    entry = audit.row(
        tx,
        caller,
        action,
        reason,
        subject=audit.only(set(named)) or "",
        scope=Scope(audit.only(queues), audit.only(kinds)),
        detail={"count": len(taken), "ids": [item.id for item in taken[:IDS_AUDITED]]},
    )
    audit.record(tx, entry)
