"""Advances tasks: each step adds up the workers' tallies and moves at most one batch."""

from copy import copy
from typing import NamedTuple

from sqlalchemy import exists, select, union

from redrive.store.callers import SUPERVISOR
from redrive.store.db import schema
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import TASK_IS_UNPREPARED, TASK_MET_LOCK, redrives
from redrive.store.errors import RowLocked
from redrive.store.redrives import found_letters, guarded, moving, tallies, tasks
from redrive.store.redrives.pace import IDLE_QUEUE_PACE, Pace
from redrive.store.redrives.tasks import Task
from redrive.store.values import Micros, RedriveState

_WITH_WORK_LEFT = union(
    select(redrives.c.number).where(redrives.c.active_digest.is_not(None)),
    select(redrives.c.number).where(TASK_MET_LOCK),
    select(redrives.c.number).where(TASK_IS_UNPREPARED),
    select(schema.tallies.c.redrive),
)
_SIGNS = select(
    *(redrives.c[name] for name in ("number", "id", "met_lock", "state", "round", "next_batch_at")),
    exists().where(schema.tallies.c.redrive == redrives.c.number),
    redrives.c.searched_through.is_(None),
).where(redrives.c.number.in_(_WITH_WORK_LEFT))
_LOCK_UNLESS_TAKEN = tasks.SELECT_ONE.with_for_update(skip_locked=True)


class Signs(NamedTuple):
    """While these stay the same, only the passing of time can give a step something to do."""

    id: str
    met_lock: bool
    state: int
    round: int
    next_batch_at: Micros
    has_tallies: bool
    is_prepared: bool


@reads
def with_work_left(tx: Transaction) -> dict[int, Signs]:
    return {number: Signs(*signs) for number, *signs in tx.execute(_SIGNS)}


def step(database: Transactions, number: int, default_pace: Pace) -> Micros | None:
    """Returns how soon the next step is due, or None if only a worker's result can bring one."""
    try:
        return _step(database, number, default_pace, met_lock=False)
    except RowLocked:
        # Nothing moves past a locked letter, but results still count and the guard still holds.
        _step(database, number, default_pace, met_lock=True)
        return None


@writes
def _step(tx: Transaction, number: int, default_pace: Pace, *, met_lock: bool) -> Micros | None:
    row = tx.execute(_LOCK_UNLESS_TAKEN, {"task": number}).first()
    if row is None:
        return None
    task = Task.from_row(row)
    before = copy(task)
    task.met_lock = met_lock
    if before.met_lock:
        guarded.hold_what_was_locked(tx, task)
    _undo_clock_change(tx, task, default_pace)
    taken = tallies.take(tx, task)
    if not task.is_prepared:
        due_at = None
    elif task.unguarded:
        due_at = _step_unguarded(tx, task, default_pace)
    else:
        due_at = guarded.step(tx, task, taken.by_queue, default_pace)
    if before.state is RedriveState.RUNNING:
        task.speed = task.speed.after(task.progress, tx.now)
    tasks.save(tx, task, before)
    # A cancelled task keeps its list, to count what it left.
    is_spent = task.state is RedriveState.COMPLETED and task.selection.listed_for
    if (is_spent and found_letters.forget_some(tx, number)) or taken.more:
        return 0
    if due_at is None or task.state is not RedriveState.RUNNING:
        return None
    return max(due_at - tx.read_clock(), 0) if due_at > tx.now else 0


def _undo_clock_change(tx: Transaction, task: Task, default_pace: Pace) -> None:
    """The database's clock can go back, as after a failover. No rest may grow by that."""
    if task.next_batch_at > tx.now:
        pace, now = task.pace.over(default_pace), tx.read_clock()
        most = max(pace.letters_per_batch, task.pace.over(IDLE_QUEUE_PACE).letters_per_batch)
        task.next_batch_at = min(task.next_batch_at, pace.next_batch_at(most, now, now))


def _step_unguarded(tx: Transaction, task: Task, default_pace: Pace) -> Micros | None:
    if task.state is not RedriveState.RUNNING or task.met_lock:
        return None
    found_more = not task.has_moved_all and moving.move_unguarded(tx, task, default_pace)
    if task.has_moved_all:
        tasks.finish(tx, task, SUPERVISOR, RedriveState.COMPLETED)
    # Searching for the next match need not wait for the pace.
    return task.next_batch_at if found_more else tx.now
