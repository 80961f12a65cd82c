"""Advances tasks: each step adds up the workers' tallies and moves at most one batch."""

from copy import copy

from sqlalchemy import select, union

from redrive.store.callers import SUPERVISOR
from redrive.store.db import schema
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import TASK_IS_RUNNING, redrives
from redrive.store.redrives import guarded, moving, tallies, tasks
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.tasks import Task
from redrive.store.values import Micros, RedriveState

_NEEDING_A_STEP = (
    select(redrives.c.number).where(TASK_IS_RUNNING),
    select(schema.tallies.c.redrive),
)
_UNFINISHED = select(redrives.c.number).where(redrives.c.active_digest.is_not(None))
_LOCK_UNLESS_TAKEN = tasks.SELECT_ONE.with_for_update(skip_locked=True)


@reads
def needing_a_step(tx: Transaction, *, paused_too: bool) -> list[int]:
    query = union(*_NEEDING_A_STEP, *([_UNFINISHED] if paused_too else []))
    return sorted(tx.execute(query).scalars())


@writes
def step(tx: Transaction, number: int, default_pace: Pace) -> Micros | None:
    """Returns how soon the next step is due, or None if only a worker's result can bring one."""
    row = tx.execute(_LOCK_UNLESS_TAKEN, {"task": number}).first()
    if row is None:
        return None
    task = Task.from_row(row)
    before = copy(task)
    taken = tallies.take(tx, task)
    if task.unguarded:
        due_at = _step_unguarded(tx, task, default_pace)
    else:
        due_at = guarded.step(tx, task, taken.by_queue, default_pace)
    if before.state is RedriveState.RUNNING:
        task.speed = task.speed.after(task.progress, tx.now)
    tasks.save(tx, task, before)
    if taken.more:
        return 0
    if due_at is None or task.state is not RedriveState.RUNNING:
        return None
    return max(due_at - tx.read_clock(), 0) if due_at > tx.now else 0


def _step_unguarded(tx: Transaction, task: Task, default_pace: Pace) -> Micros | None:
    if task.state is not RedriveState.RUNNING:
        return None
    found_more = not task.has_moved_all and moving.move_unguarded(tx, task, default_pace)
    if task.has_moved_all:
        tasks.finish(tx, task, SUPERVISOR, RedriveState.COMPLETED)
    # Searching for the next match need not wait for the pace.
    return task.next_batch_at if found_more else tx.now
