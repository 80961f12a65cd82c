"""Finds the letters that a task has moved and has no result for.

An index by task would cost every letter two more entries on its way, so those that wait or run
are found through the indexes that claims use.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Select, select, true, union_all

from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_DIVERTED, item_is, items, queues, redrives
from redrive.store.values import ItemState

# Its counts lag behind its tallies, so it never says so too early.
TASK_HAS_NONE = redrives.c.moved == (
    redrives.c.recovered + redrives.c.forwarded + redrives.c.failed_again
)
_NEAR = 50_000


def _its_own(task: int) -> ColumnElement[bool]:
    return items.c.redrive == task


def waiting(task: int, in_queues: Select[Any]) -> list[ColumnElement[bool]]:
    """Not what an operator retried by hand."""
    is_redriven = items.c.redriven == true()
    return [item_is(ItemState.PENDING), items.c.queue.in_(in_queues), is_redriven, _its_own(task)]


def running(task: int) -> list[ColumnElement[bool]]:
    """Not what an operator retried by hand."""
    return [item_is(ItemState.PROCESSING), items.c.redriven == true(), _its_own(task)]


def elsewhere(task: int) -> list[ColumnElement[bool]]:
    """Held, forwarded, or retried by hand."""
    return [ITEM_IS_DIVERTED, _its_own(task)]


def any_of(query: Select[Any], *places: Sequence[ColumnElement[bool]]) -> CompoundSelect[Any]:
    return union_all(*(query.where(*place) for place in places))


def after(tx: Transaction, task: int, item: int, most: int) -> Sequence[Any]:
    """The numbers and ids of the next ones, in order."""
    each = select(items.c.number, items.c.id)
    # Where they are many, the next items fill a page. Where they are few, sorting all is quick.
    near = each.where(items.c.number.between(item + 1, item + _NEAR), _its_own(task))
    with tx.walking_indexes():
        if len(found := tx.execute(near.order_by(items.c.number).limit(most)).all()) == most:
            return found
        places = waiting(task, select(queues.c.name)), running(task), elsewhere(task)
        every = any_of(each.where(items.c.number + 0 > item), *places).subquery()
        return tx.execute(select(every).order_by(every.c.number).limit(most)).all()
