"""Held letters: moved by a guarded task, dead again, and reserved for it."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, exists, func, select, true, update

from redrive.store.callers import RULE_PREFIX, Caller
from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_RESERVED, items
from redrive.store.db.sql import among
from redrive.store.items import deaths, locking, tries
from redrive.store.items.locking import Item
from redrive.store.items.results import FAILED_IN_ITS_TASK, Results
from redrive.store.redrives import in_flight, off_limits, tasks
from redrive.store.redrives.guard_rows import GuardRows
from redrive.store.redrives.tasks import Task
from redrive.store.values import ItemState, RedriveState

_MOST_GIVEN_UP_AT_ONCE = 5_000


def hold(
    tx: Transaction, task: Task, groups: Collection[int] = (), queues: Collection[str] = ()
) -> int:
    """Pending letters die. One that a worker has is marked, and dies unless it is handled.

    Returns how many were not held already.
    """
    if not groups and not queues:
        return 0
    chosen = (
        items.c.task_group.is_not(None),
        items.c.task_group.in_(groups) | items.c.queue.in_(queues),
        items.c.state.in_([ItemState.PENDING, ItemState.PROCESSING]),
        # Not what an operator retried by hand.
        items.c.redriven == true(),
        ~items.c.held,
    )
    found = tx.execute(in_flight.any_of(select(items.c.number).where(*chosen), task.number))
    is_found = among(items.c.number, found.scalars().all())
    unfinished = _lock(tx, task, is_found, items.c.redrive + 0 == task.number, *chosen)
    in_hand = [item.number for item in unfinished if item.state == ItemState.PROCESSING]
    tx.execute(update(items).where(among(items.c.number, in_hand)).values(held=True))
    results = Results(tx)
    pending = [item for item in unfinished if item.state == ItemState.PENDING]
    if task.rule:
        tries.give_back(tx, pending)
    deaths.recall(tx, pending, results)
    results.save()
    return len(unfinished)


def take_up(tx: Transaction, task: Task) -> dict[tuple[int, bool], int]:
    """Marks every reserved letter to move again. Counts them by group and by having failed."""
    its_own = items.c.redrive == task.number
    tx.execute(update(items).where(its_own, ITEM_IS_RESERVED, ~items.c.held).values(held=True))
    counts = select(items.c.task_group, FAILED_IN_ITS_TASK, func.count()).where(
        its_own, ITEM_IS_RESERVED, items.c.held
    )
    found = tx.execute(counts.group_by(items.c.task_group, FAILED_IN_ITS_TASK))
    return {(group, bool(failed)): count for group, failed, count in found}


def give_up_failures(tx: Transaction, task: Task, groups: Collection[int]) -> None:
    """The groups' letters that died since the last resume count as failed again."""
    if groups:
        _give_up(tx, task, items.c.task_group.in_(groups), ~items.c.held)


def give_up_all(tx: Transaction, task: Task) -> None:
    """For a task that has ended. Its tallies bring another step, which goes on with the rest."""
    _give_up(tx, task)


def end_for_rule(tx: Transaction, task: Task, why: str) -> None:
    """Nobody would resume a rule's task, so it takes back what it has moved and lets all go."""
    hold(tx, task, queues=GuardRows(tx, task.number).queues)
    give_up_all(tx, task)
    tasks.finish(tx, task, Caller(f"{RULE_PREFIX}{task.rule}"), RedriveState.CANCELLED, why)


def has_letters_to_move(tx: Transaction, task: Task) -> bool:
    to_move = exists().where(items.c.redrive == task.number, ITEM_IS_RESERVED, items.c.held)
    return bool(tx.execute(select(to_move)).scalar())


def _give_up(tx: Transaction, task: Task, *which: ColumnElement[bool]) -> None:
    reserved = (items.c.redrive == task.number, ITEM_IS_RESERVED, *which)
    some = select(items.c.number).where(*reserved).limit(_MOST_GIVEN_UP_AT_ONCE)
    if numbers := tx.execute(some).scalars().all():
        results = Results(tx)
        locked = _lock(tx, task, among(items.c.number, numbers), *reserved)
        deaths.give_up(tx, locked, results)
        if task.keeps_rules_off:
            tx.execute(off_limits.MARK.where(among(items.c.number, [i.number for i in locked])))
        results.save()


def _lock(tx: Transaction, task: Task, *which: ColumnElement[bool]) -> list[Item]:
    query = locking.SELECT_ITEMS.where(*which).order_by(items.c.number)
    return list(map(Item._make, tx.execute(query.with_for_update(skip_locked=task.met_lock)).all()))
