"""What workers and consumers say about work that was handed out: Extend, Settle and Confirm."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import update

from redrive.store import ids, topics
from redrive.store.callers import Caller, Scope
from redrive.store.counts import finished
from redrive.store.db.database import Transaction, Transactions, writes
from redrive.store.db.schema import items, streams
from redrive.store.db.sql import among, at_addresses, constant
from redrive.store.ids import Receipt
from redrive.store.items import deaths, locking
from redrive.store.items.deliveries import Done, Forwarded, Outcome, Released, check_lease
from redrive.store.items.locking import Item
from redrive.store.items.results import Results
from redrive.store.limits import (
    MAX_TEXT_BYTES,
    check_entries,
    check_ids,
    check_name,
    check_span,
    check_text,
)
from redrive.store.queues.retry_policy import Failed
from redrive.store.streams import cursors
from redrive.store.streams.cursors import Cursor
from redrive.store.values import DAY, ItemState, Kind, Micros, RedriveResult
from redrive.store.work import all_done, watches

_MAX_WATCH = 14 * DAY
_CAN_BE_CONFIRMED = (ItemState.PROCESSING, ItemState.FORWARDED)

_CHOSEN = update(items).where(among(items.c.number))
_FINISH = (
    update(items)
    .where(at_addresses(items.c.number))
    .values(state=constant(ItemState.DONE), lease=None, redrive=None, round=None, handover=None)
)
# Due from the epoch: it was at the front when it was claimed, and goes back to the front.
_RELEASE = _CHOSEN.values(
    state=constant(ItemState.PENDING), lease=None, attempts=items.c.attempts - 1, due_at=0
)


class Alone:
    """Keeps the lease, and says that nothing runs beside this work."""


class _Leases:
    """Locks what the receipts name, and tells which of them are still good."""

    def __init__(self, tx: Transaction, caller: Caller, receipts: Sequence[str]) -> None:
        self._now = tx.now
        self.receipts = [ids.parse_receipt(receipt) for receipt in receipts]
        parsed = [receipt for receipt in self.receipts if receipt is not None]
        locked = locking.lock(tx, [each.number for each in parsed if each.position is None])
        self.items = {item.number: item for item in locked}
        self.cursors = cursors.lock(tx, {e.number for e in parsed if e.position is not None})
        named = {(item.queue, item.kind) for item in locked}
        named |= {(cursor.queue, Kind.MESSAGE) for cursor in self.cursors.values()}
        self._allowed = set(caller.touchable(named, lambda each: Scope(each[0], Kind(each[1]))))

    def holder(self, receipt: Receipt | None) -> Item | Cursor | None:
        if receipt is None:
            return None
        held: Item | Cursor | None
        if receipt.position is None:
            held = self.items.get(receipt.number)
            kind = held.kind if held else 0
        else:
            held, kind = self.cursors.get(receipt.number), Kind.MESSAGE
            if held and not held.watermark < receipt.position <= held.leased_through:
                return None
        if held is None or held.lease != receipt.lease or held.due_at <= self._now:
            return None
        return held if (held.queue, kind) in self._allowed else None


@writes
def extend(tx: Transaction, caller: Caller, receipts: Sequence[str], lease: Micros) -> list[str]:
    """Returns the receipts that were rejected."""
    check_entries("receipts", receipts)
    check_lease(lease)
    leases = _Leases(tx, caller, receipts)
    held = [leases.holder(receipt) for receipt in leases.receipts]
    for table, sort in ((items, Item), (streams, Cursor)):
        if numbers := [each.number for each in held if each and isinstance(each, sort)]:
            renew = update(table).where(among(table.c.number, numbers))
            tx.execute(renew.values(due_at=tx.now + lease))
    rejected = [index for index, holder in enumerate(held) if holder is None]
    return [_echo(f"receipts[{index}]", receipts[index]) for index in rejected]


def settle(
    database: Transactions, caller: Caller, settlements: Sequence[tuple[str, Outcome | Alone]]
) -> list[str]:
    """Returns the receipts that were rejected."""
    check_entries("settlements", settlements)
    done = [receipt for receipt, outcome in settlements if type(outcome) is Done]
    if len(done) == len(settlements) and all_done.finish(database, caller, done):
        return []
    return _settle_each(database, caller, settlements)


@writes
def _settle_each(
    tx: Transaction, caller: Caller, settlements: Sequence[tuple[str, Outcome | Alone]]
) -> list[str]:
    leases = _Leases(tx, caller, [receipt for receipt, _ in settlements])
    updates = cursors.CursorUpdates(tx)
    settled: list[tuple[Item, Outcome]] = []
    rejected = []
    for index, ((text, outcome), receipt) in enumerate(
        zip(settlements, leases.receipts, strict=True)
    ):
        if isinstance(outcome, Forwarded):
            field = f"settlements[{index}].forwarded"
            check_span(f"{field}.watch_for", outcome.watch_for, 0, _MAX_WATCH)
            check_text(f"{field}.destination", outcome.destination, MAX_TEXT_BYTES)
        held = leases.holder(receipt)
        if held is None:
            rejected.append(_echo(f"settlements[{index}].receipt", text))
        elif isinstance(outcome, Alone):
            table = items if isinstance(held, Item) else streams
            tx.execute(update(table).where(table.c.number == held.number).values(shared=False))
        elif isinstance(held, Item):
            settled.append((leases.items.pop(held.number), outcome))
        elif receipt and receipt.position == held.watermark + 1:
            updates.settle(held, outcome)
        else:
            rejected.append(_echo(f"settlements[{index}].receipt", text))
    _settle_items(tx, settled)
    updates.save()
    return rejected


@writes
def confirm(tx: Transaction, caller: Caller, queue: str, wanted: Sequence[str]) -> int:
    """A consumer elsewhere handled these items. Returns how many became done."""
    check_name("queue", queue)
    check_ids(wanted)
    caller.require_kinds(queue)
    found = locking.lock_by_id(tx, wanted)
    handed_out = (
        item
        for item in map(found.get, set(wanted))
        if item and item.queue == queue and item.state in _CAN_BE_CONFIRMED
    )
    handled = list(caller.touchable(handed_out, lambda item: item.scope))
    results = Results(tx)
    _finish(tx, handled, results)
    results.save()
    return len(handled)


def release_items(
    tx: Transaction, released: Sequence[Item], results: Results, *, isolate: bool
) -> None:
    """The locked items go back to pending and get their attempt back, unless they are held."""
    deaths.recall(tx, [item for item in released if item.held], results)
    if free := [item for item in released if not item.held]:
        statement = _RELEASE.values(isolated=True) if isolate else _RELEASE
        tx.execute(statement, {"numbers": [item.number for item in free]})
        for queue in {item.queue for item in free}:
            tx.wake(topics.queue(queue))


def _finish(tx: Transaction, done: Sequence[Item], results: Results) -> None:
    if done:
        results.passed(done, RedriveResult.RECOVERED)
        finished.change(tx, map(locking.sort_of, done), ItemState.DONE)
        tx.execute(_FINISH, {"addresses": [item.address for item in done], "due_at": tx.now})


def _settle_items(tx: Transaction, settled: Sequence[tuple[Item, Outcome]]) -> None:
    results = Results(tx)
    done: list[Item] = []
    failed: list[tuple[Item, Failed, Micros]] = []
    others: dict[Released | Forwarded, list[Item]] = defaultdict(list)
    for item, outcome in settled:
        if isinstance(outcome, Done):
            done.append(item)
        elif isinstance(outcome, Failed):
            failed.append((item, outcome, tx.now))
        else:
            others[outcome].append(item)
    _finish(tx, done, results)
    deaths.fail_attempts(tx, failed, results)
    for outcome, alike in others.items():
        if isinstance(outcome, Released):
            release_items(tx, alike, results, isolate=outcome.isolate)
        else:
            watches.begin(tx, alike, outcome, results)
    results.save()


def _echo(field: str, receipt: str) -> str:
    """Rejected receipts are sent back, so their length is what bounds the response."""
    check_text(field, receipt)
    return receipt
