"""Locks items, so that an operation can decide in Python and then write without racing."""

from collections.abc import Collection
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import select

from redrive.store import ids
from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import items
from redrive.store.db.sql import Address, among
from redrive.store.values import Kind, Micros


class Item(NamedTuple):
    number: int
    id: str
    queue: str
    kind: int
    state: int
    due_at: Micros
    attempts: int
    lease: int | None
    shared: bool
    redrive: int | None
    round: int | None
    task_group: int | None
    held: bool
    counted_by: int | None
    address: object

    @property
    def scope(self) -> Scope:
        return Scope(self.queue, Kind(self.kind))


# An item's queue, kind and state, as `counts/finished.py` takes them.
sort_of = itemgetter(slice(2, 5))

SELECT_ITEMS = select(*(items.c[name] for name in Item._fields[:-1]), Address(items.c.number))
# Always in number order, so that two operations cannot deadlock.
_LOCK = SELECT_ITEMS.where(among(items.c.number)).order_by(items.c.number).with_for_update()


def lock(tx: Transaction, numbers: Collection[int]) -> list[Item]:
    if not numbers:
        return []
    return list(map(Item._make, tx.tuples(_LOCK, {"numbers": list(numbers)})))


def lock_by_id(tx: Transaction, wanted: Collection[str]) -> dict[str, Item]:
    # An item may only share a wanted id's number.
    named = set(wanted)
    return {item.id: item for item in lock(tx, numbers_of(tx, wanted)) if item.id in named}


def numbers_of(tx: Transaction, wanted: Collection[str]) -> list[int]:
    numbers = [number for id in wanted if (number := ids.number_in(id)) is not None]
    if parked := [id for id in wanted if ids.is_event_id(id)]:
        query = select(items.c.number).where(items.c.parked.is_(True), items.c.id.in_(parked))
        numbers.extend(tx.execute(query).scalars())
    return numbers
