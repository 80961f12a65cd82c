"""The rows in which workers leave results for a task, so that they never wait for its lock."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items, tallies
from redrive.store.items.results import COUNTS
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives import in_flight
from redrive.store.redrives.guard.state import Group, Tally
from redrive.store.redrives.tasks import Task
from redrive.store.values import ItemState

_OF_TASK = tallies.c.redrive == bindparam("task")
_OLDEST = select(tallies.c.number).where(_OF_TASK).order_by(tallies.c.number).limit(MAX_ENTRIES)
_TAKE = (
    delete(tallies)
    .where(tallies.c.number.in_(_OLDEST))
    .returning(*(tallies.c[name] for name in ("number", "queue", "task_group", *Tally._fields)))
)
_SUMS = select(tallies.c.task_group, *(func.sum(tallies.c[name]) for name in COUNTS)).where(
    _OF_TASK
)


class Taken(NamedTuple):
    by_queue: dict[str, list[tuple[int, Tally]]]
    """Those that belong to a group, with its number."""
    more: bool


def take(tx: Transaction, task: Task) -> Taken:
    """Adds the oldest tallies to the locked task, and deletes them."""
    rows = sorted(tx.execute(_TAKE, {"task": task.number}), key=itemgetter(0))
    by_queue = defaultdict(list)
    for _, queue, group, *values in rows:
        tally = Tally(*values)
        task.add(tally)
        if group is not None:
            by_queue[queue].append((group, tally))
    return Taken(by_queue, more=len(rows) == MAX_ENTRIES)


def waiting(tx: Transaction, task: int) -> dict[int | None, Tally]:
    """The counts that no step has added yet, by group."""
    found = tx.execute(_SUMS.group_by(tallies.c.task_group), {"task": task})
    return {
        group: Tally()._replace(**dict(zip(COUNTS, map(int, sums), strict=True)))  # type: ignore[arg-type]
        for group, *sums in found
    }


def may_yet_pass(tx: Transaction, task: Task, groups: Sequence[Group]) -> int:
    """First attempts that are under way, or whose success waits in a tally."""
    numbers = [group.number for group in groups]
    first_attempts = select(items.c.number).where(
        items.c.round == task.round, items.c.task_group.in_(numbers), ~item_is(ItemState.PENDING)
    )
    each = in_flight.any_of(first_attempts, task.number).subquery()
    under_way = select(func.count()).select_from(each)
    unheard = select(func.coalesce(func.sum(tallies.c.passed), 0)).where(
        *(tallies.c.redrive == task.number, tallies.c.round == task.round),
        tallies.c.task_group.in_(numbers),
    )
    # One statement, so that an attempt that passes meanwhile is counted on one side or the other.
    both = select(under_way.scalar_subquery() + unheard.scalar_subquery())
    return int(tx.execute(both).scalar_one())
