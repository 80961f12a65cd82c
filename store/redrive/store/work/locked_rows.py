"""Lets a worker's call go around a locked row, which would keep back all its other results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Table, select

from redrive.store import ids
from redrive.store.db.database import Transaction, Transactions
from redrive.store.db.schema import items, streams
from redrive.store.db.sql import among
from redrive.store.errors import RowLocked

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Within:
    tx: Transaction

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T:
        with self.tx.connection.begin_nested():
            return operation(self.tx)


def around(
    database: Transactions,
    receipts: Callable[[], Sequence[str]],
    act: Callable[[Transactions, Collection[str]], T],
) -> tuple[T, Collection[str]]:
    """`act` is given the receipts to leave out. Returns its result, and those receipts."""

    def without_locked(tx: Transaction) -> tuple[T, Collection[str]]:
        parsed = {text: receipt for text in receipts() if (receipt := ids.parse_receipt(text))}
        of_items = {text: each.number for text, each in parsed.items() if each.position is None}
        of_streams = {text: each.number for text, each in parsed.items() if text not in of_items}
        locked = _locked(tx, items, of_items) | _locked(tx, streams, of_streams)
        return act(_Within(tx), locked), locked

    try:
        return act(database, ()), ()
    except RowLocked:
        return database.run(without_locked, write=True)


def _locked(tx: Transaction, table: Table, numbers: dict[str, int]) -> set[str]:
    rows = select(table.c.number).where(among(table.c.number, list(numbers.values())))
    free = tx.execute(rows.with_for_update(skip_locked=True)).scalars().all()
    taken = set(tx.execute(rows).scalars()).difference(free)
    return {receipt for receipt, number in numbers.items() if number in taken}
