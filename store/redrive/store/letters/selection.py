"""A filter pinned to a moment, and the bounded batches in which its letters are taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Update, false, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items
from redrive.store.errors import Contention
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.values import Micros

# However few letters match, one transaction looks at no more than this many.
_LOOK_AHEAD = 10_000


@dataclass(frozen=True, slots=True)
class Selection:
    filter: DeadLetterFilter
    limit: int | None
    include_parked: bool
    as_of: Micros
    """What `failed_within` counts back from."""
    cutoff: int
    """The last death number it covers. A letter that dies again gets a later one."""
    most: int | None
    """The limit, or the count that a preview showed."""

    @classmethod
    def of(
        cls,
        tx: Transaction,
        filter: DeadLetterFilter,
        limit: int | None = None,
        include_parked: bool = True,
    ) -> "Selection":
        latest = select(items.c.death).where(item_is(filter.state)).order_by(items.c.death.desc())
        with tx.walking_indexes():
            cutoff = tx.execute(latest.limit(1)).scalar() or 0
        return cls(filter, limit, include_parked, tx.now, cutoff, limit)

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*self.matching(), items.c.death <= self.cutoff]

    def matching(self) -> list[ColumnElement[bool]]:
        """The conditions without the cutoff."""
        found = self.filter.conditions(self.as_of)
        return found if self.include_parked else [*found, items.c.parked == false()]

    def room(self, taken: int, wanted: int) -> int:
        return wanted if self.most is None else min(wanted, self.most - taken)

    def to_json(self) -> dict[str, Any]:
        plain = ("limit", "include_parked", "as_of", "cutoff", "most")
        return {"filter": self.filter.to_json(), **{name: getattr(self, name) for name in plain}}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Selection":
        return cls(**{**stored, "filter": DeadLetterFilter.from_json(stored["filter"])})


@dataclass(frozen=True, slots=True)
class Batch:
    """A span of death numbers, so that its letters can change without being fetched.

    Unlike a claim, it waits for a locked row: the lock's holder may roll back, and the cursor
    never comes back for a letter that it passed.
    """

    conditions: list[ColumnElement[bool]]
    size: int
    cursor: int
    """Every matching letter up to this death number is in this batch or an earlier one."""
    more: bool
    """Another matching letter was seen. If not, look on until `cursor` reaches the cutoff."""

    def run(self, tx: Transaction, change: Update) -> int:
        """Returns how many letters changed."""
        count = tx.execute(change.where(*self.conditions)).rowcount if self.size else 0
        self._check(count)
        return count

    def lock(self, tx: Transaction) -> Sequence[int]:
        """Returns the letters' numbers, oldest death first."""
        in_order = select(items.c.number).where(*self.conditions).order_by(items.c.death)
        numbers = tx.execute(in_order.with_for_update()).scalars().all()
        self._check(len(numbers))
        return numbers

    def _check(self, count: int) -> None:
        if count > self.size:
            raise Contention  # A death with an early number was committed since the look ahead.


def next_batch(tx: Transaction, selection: Selection, cursor: int, size: int) -> Batch:
    """Up to `size` letters after `cursor`, oldest death first. A size of 0 only looks ahead."""
    horizon = _horizon(tx, selection, cursor)
    ahead = [*selection.matching(), items.c.death > cursor]
    in_order = select(items.c.death).where(*ahead, items.c.death <= horizon)
    beyond = tx.execute(in_order.order_by(items.c.death).offset(size).limit(1)).scalar()
    reached = horizon if beyond is None else beyond - 1
    return Batch([*ahead, items.c.death <= reached], size, reached, more=beyond is not None)


def count_after(tx: Transaction, selection: Selection, cursor: int, most: int | None) -> int:
    left = select(items.c.death).where(*selection.conditions(), items.c.death > cursor)
    return int(
        tx.execute(select(func.count()).select_from(left.limit(most).subquery())).scalar_one()
    )


def first_queue(tx: Transaction, selection: Selection) -> str | None:
    in_order = select(items.c.queue).where(*selection.conditions()).order_by(items.c.death)
    return selection.filter.queue or tx.execute(in_order.limit(1)).scalar()


def count_parked_left_out(tx: Transaction, selection: Selection) -> int:
    any_parked = select(items.c.id).where(items.c.parked.is_(True)).limit(1)
    if selection.include_parked or tx.execute(any_parked).first() is None:
        return 0
    matching = selection.filter.conditions(selection.as_of)
    query = select(func.count()).select_from(items).where(*matching, items.c.parked.is_(True))
    return int(tx.execute(query).scalar_one())


def _horizon(tx: Transaction, selection: Selection, cursor: int) -> int:
    if selection.filter.is_indexed:
        return selection.cutoff
    ahead = select(items.c.death).where(
        *selection.filter.indexed_conditions(), items.c.death > cursor
    )
    last = tx.execute(ahead.order_by(items.c.death).offset(_LOOK_AHEAD).limit(1)).scalar()
    return min(last or selection.cutoff, selection.cutoff)
