"""A filter pinned to a moment, and the bounded batches in which its letters are taken."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, false, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items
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
        found = [*self.filter.conditions(self.as_of), items.c.death <= self.cutoff]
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
    numbers: list[int]
    queues: set[str]
    cursor: int
    """Every matching letter up to this death number is in this batch or an earlier one."""
    more: bool
    """Another matching letter was seen. If not, look on until `cursor` reaches the cutoff."""


def lock_batch(tx: Transaction, selection: Selection, cursor: int, size: int) -> Batch:
    """Locks the next letters after `cursor`, oldest death first. A size of 0 only looks ahead."""
    horizon = _horizon(tx, selection, cursor)
    query = (
        select(items.c.number, items.c.death, items.c.queue)
        .where(*selection.conditions(), items.c.death > cursor, items.c.death <= horizon)
        .order_by(items.c.death)
        .limit(size + 1)
    )
    # This waits for a rival's lock where a claim would skip it: the rival may roll back, and the
    # cursor never returns. Rows that the rival did take are replaced by later ones.
    rows = tx.execute(query.with_for_update() if size else query).all()
    taken, more = rows[:size], len(rows) > size
    reached = rows[size][1] - 1 if more else horizon
    return Batch([row[0] for row in taken], {row[2] for row in taken}, reached, more)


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
