"""Finds the letters that a task has moved and has no result for.

An index of them all would cost each letter more writes on its way. So those that run, and those
that wait with no guard, are found through the indexes that claims use.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import CompoundSelect, Select, select, true, union_all

from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_FOUND_BY_TASK, item_is, items, queues, redrives
from redrive.store.redrives.tasks import Task
from redrive.store.values import ItemState

# Its counts lag behind its tallies, so it never says so too early.
TASK_HAS_NONE = redrives.c.moved == (
    redrives.c.recovered + redrives.c.forwarded + redrives.c.failed_again
)
_NEAR = 50_000


def any_of(query: Select[Any], task: int, *, ungrouped: bool = False) -> CompoundSelect[Any]:
    """`ungrouped` adds the waiting letters that have no group, which reads all that wait."""
    its_own, is_redriven = items.c.redrive == task, items.c.redriven == true()
    places: list[list[Any]] = [
        [ITEM_IS_FOUND_BY_TASK],
        [item_is(ItemState.PROCESSING), is_redriven],
    ]
    if ungrouped:
        in_any_queue = items.c.queue.in_(select(queues.c.name))
        is_waiting = item_is(ItemState.PENDING), in_any_queue, is_redriven
        places.append([*is_waiting, items.c.task_group.is_(None)])
    return union_all(*(query.where(its_own, *place) for place in places))


def after(tx: Transaction, task: Task, item: int, most: int) -> Sequence[Any]:
    """The numbers and ids of the next ones, in order."""
    each = select(items.c.number, items.c.id)
    with tx.walking_indexes():
        if ungrouped := bool(task.queues):
            # Where they are many, the next items fill a page. Where few, sorting all is quick.
            is_near = items.c.number.between(item + 1, item + _NEAR)
            near = each.where(is_near, items.c.redrive == task.number).order_by(items.c.number)
            if len(found := tx.execute(near.limit(most)).all()) == most:
                return found
        # Adding 0 to a column keeps the planner off the primary key.
        later = each.where(items.c.number + 0 > item)
        every = any_of(later, task.number, ungrouped=ungrouped).subquery()
        return tx.execute(select(every).order_by(every.c.number + 0).limit(most)).all()
