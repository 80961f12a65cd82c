"""Finds and sorts a task's letters after its start, where that takes a long scan.

Each step is a read and then a short write, so any server can take the next one.
"""

from typing import NamedTuple

from sqlalchemy import select, update

from redrive.store import topics
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import (
    ITEM_IS_RESERVED,
    TASK_IS_RUNNING,
    TASK_IS_UNPREPARED,
    items,
    redrives,
    task_letters,
)
from redrive.store.db.sql import among
from redrive.store.errors import StoreError
from redrive.store.letters import counting, search
from redrive.store.letters.counting import LeftOut, count_left_out
from redrive.store.letters.selection import (
    Selection,
    first_queue,
    look_ahead,
)
from redrive.store.redrives import guard_rows, planning, tasks
from redrive.store.redrives.guard.state import Group
from redrive.store.redrives.tasks import Task
from redrive.store.values import RedriveState


class Plan(NamedTuple):
    selection: Selection
    left_out: LeftOut
    first_queue: str | None
    groups: list[Group]


class _Stretch(NamedTuple):
    found: list[int]
    through: int


def plan(tx: Transaction, selection: Selection, *, unguarded: bool) -> Plan:
    left_out = count_left_out(tx, selection)
    if unguarded:
        is_named = selection.to_queue or selection.filter.queue
        is_far = not is_named and counting.is_slow(tx, selection)
        return Plan(selection, left_out, None if is_far else first_queue(tx, selection), [])
    selection = selection.cut_to_limit(tx)
    return Plan(selection, left_out, None, planning.groups_of(tx, selection))


def adopt(task: Task, plan: Plan) -> None:
    task.selection, task.searched_through = plan.selection, None
    task.parked_left_out, task.held_left_out = plan.left_out
    task.queues = (plan.first_queue,) if plan.first_queue else ()
    task.round = 0 if task.unguarded else 1


def count_held(tx: Transaction, selection: Selection) -> int:
    """It cannot wait, since the task that holds them may let them go."""
    if not (held := tx.execute(select(items.c.number).where(ITEM_IS_RESERVED)).scalars().all()):
        return 0
    which = search.before_payloads(selection.filter, selection.as_of, as_previewed=False)
    candidates = select(items.c.number).where(among(items.c.number, held), *which)
    return sum(1 for _ in search.every_match(tx, selection.filter, items.c.number, candidates))


def step(database: Transactions, number: int) -> bool:
    """Returns whether it found anything to do.

    A cancelled task goes on too, since rules must keep off exactly its letters.
    """
    try:
        found = _look(database, number)
    except StoreError as error:
        _say(database, number, f"Its last look failed, and it will try again: {error}")
        raise
    if found is not None:
        _save(database, number, *found)
    return found is not None


@reads
def _look(tx: Transaction, number: int) -> tuple[int, Plan | _Stretch] | None:
    row = tx.execute(tasks.SELECT_ONE, {"task": number}).first()
    if row is None or (task := Task.from_row(row)).searched_through is None:
        return None
    selection, after = task.selection, task.searched_through
    if not selection.filter.is_search or after >= selection.cutoff:
        return after, plan(tx, selection, unguarded=task.unguarded)
    with tx.walking_indexes():
        through = look_ahead(tx, selection, after)
    return after, _Stretch(_matches(tx, task, after, through), through)


def _matches(tx: Transaction, task: Task, after: int, through: int) -> list[int]:
    """By the payloads that letters had at the start, and at any preview."""
    selection = task.selection
    filter, as_of = selection.filter, selection.as_of
    letters = select(items.c.number, items.c.death).where(items.c.death <= through)
    unedited = letters.where(*search.before_payloads(filter, as_of, as_previewed=True))
    found = [
        row.death for row in search.every_match(tx, filter, items.c.death, unedited, after=after)
    ]
    if filter.searches_payloads:
        which = search.before_payloads(filter, as_of, as_previewed=False)
        edited = letters.where(items.c.death > after, *which, search.edited_since(as_of))
        with tx.walking_indexes():
            deaths = dict(tx.execute(edited).all())
            since = selection.cutoff if task.previewed else task.number
            matched = search.matched_before_edits(tx, filter, list(deaths), since, task.number)
        found += [deaths[item] for item in matched]
    return found


@writes
def _save(tx: Transaction, number: int, after: int, found: Plan | _Stretch) -> None:
    unchanged = tasks.SELECT_ONE.where(redrives.c.searched_through == after)
    if (row := tx.execute(unchanged.with_for_update(), {"task": number}).first()) is None:
        return
    task = Task.from_row(row)
    if task.state is RedriveState.RUNNING:
        task.pause_detail = ""
    if isinstance(found, _Stretch):
        tx.insert(task_letters, [{"redrive": number, "death": death} for death in found.found])
        task.searched_through = found.through
    else:
        adopt(task, found._replace(left_out=found.left_out._replace(held=task.held_left_out)))
        guard_rows.insert(tx, number, found.groups)
        if task.is_finished:
            tasks.forget_searches(task)
        tx.wake(topics.step(number))
        tasks.wake_watchers(tx, task)
    tasks.save(tx, task)


@writes
def _say(tx: Transaction, number: int, detail: str) -> None:
    is_waiting = redrives.c.number == number, TASK_IS_RUNNING, TASK_IS_UNPREPARED
    tx.execute(update(redrives).where(*is_waiting).values(pause_detail=detail))
