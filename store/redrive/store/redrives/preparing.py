"""Finds and sorts a task's letters after its start, where that takes a long scan.

Each step is a read and then a short write, so any server can take the next one.
"""

from typing import NamedTuple

from sqlalchemy import select

from redrive.store import topics
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import items, redrives, task_letters
from redrive.store.letters import search
from redrive.store.letters.selection import (
    LeftOut,
    Selection,
    count_left_out,
    first_queue,
    look_ahead,
)
from redrive.store.redrives import guard_rows, planning, tasks
from redrive.store.redrives.guard.state import Group
from redrive.store.redrives.tasks import Task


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
        return Plan(selection, left_out, first_queue(tx, selection), [])
    selection = selection.cut_to_limit(tx)
    return Plan(selection, left_out, None, planning.groups_of(tx, selection))


def adopt(task: Task, plan: Plan) -> None:
    task.selection, task.searched_through = plan.selection, None
    task.parked_left_out, task.held_left_out = plan.left_out
    task.queues = (plan.first_queue,) if plan.first_queue else ()
    task.round = 0 if task.unguarded else 1


def step(database: Transactions, number: int) -> bool:
    """Returns whether it found anything to do."""
    if (found := _look(database, number)) is not None:
        _save(database, number, *found)
    return found is not None


@reads
def _look(tx: Transaction, number: int) -> tuple[int, Plan | _Stretch] | None:
    row = tx.execute(tasks.SELECT_ONE, {"task": number}).first()
    if row is None or (task := Task.from_row(row)).searched_through is None or task.is_finished:
        return None
    selection, after = task.selection, task.searched_through
    if not selection.filter.is_search or after >= selection.cutoff:
        return after, plan(tx, selection, unguarded=task.unguarded)
    filter, as_of = selection.filter, selection.as_of
    with tx.walking_indexes():
        through = look_ahead(tx, selection, after)
    which = [*search.before_payloads(filter, as_of, as_previewed=True), items.c.death <= through]
    candidates = select(items.c.number, items.c.death).where(*which)
    rows = search.every_match(tx, filter, items.c.death, candidates, after=after)
    return after, _Stretch([row.death for row in rows], through)


@writes
def _save(tx: Transaction, number: int, after: int, found: Plan | _Stretch) -> None:
    unchanged = tasks.SELECT_ONE.where(redrives.c.searched_through == after)
    row = tx.execute(unchanged.with_for_update(), {"task": number}).first()
    if row is None or (task := Task.from_row(row)).is_finished:
        return
    if isinstance(found, _Stretch):
        tx.insert(task_letters, [{"redrive": number, "death": death} for death in found.found])
        task.searched_through = found.through
    else:
        adopt(task, found)
        guard_rows.insert(tx, number, found.groups)
        tx.wake(topics.step(number))
        tasks.wake_watchers(tx, task)
    tasks.save(tx, task)
