"""Advances tasks: each step adds up the workers' tallies and moves at most one batch."""

from copy import copy

from sqlalchemy import bindparam, delete, func, select, union

from redrive.store.callers import SUPERVISOR
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import TASK_IS_RUNNING, item_is, items, redrives, tallies
from redrive.store.db.sql import among
from redrive.store.letters.selection import next_batch
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives import moving, tasks
from redrive.store.redrives.guard import SILENCE, AttemptTally
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import MINUTE, ItemState, Micros, RedriveState

_NEEDING_A_STEP = (select(redrives.c.number).where(TASK_IS_RUNNING), select(tallies.c.redrive))
_UNFINISHED = select(redrives.c.number).where(redrives.c.active_digest.is_not(None))
_LOCK_UNLESS_TAKEN = tasks.SELECT_ONE.with_for_update(skip_locked=True)
_TALLIES = (
    select(tallies)
    .where(tallies.c.redrive == bindparam("task"))
    .order_by(tallies.c.number)
    .limit(MAX_ENTRIES)
)
_DELETE_TALLIES = delete(tallies).where(among(tallies.c.number))
# One statement, so that an attempt that passes meanwhile is counted on one side or the other.
_MAY_YET_PASS = select(
    select(func.count())
    .where(items.c.redrive == bindparam("task"), items.c.round == bindparam("round"))
    .where(~item_is(ItemState.PENDING))
    .scalar_subquery()
    + select(func.coalesce(func.sum(tallies.c.passed), 0))
    .where(tallies.c.redrive == bindparam("task"), tallies.c.round == bindparam("round"))
    .scalar_subquery()
)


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
    more_tallies = _add_tallies(tx, task)
    wait = None
    if task.state is RedriveState.RUNNING:
        wait = _run(tx, task, default_pace)
        task.speed = task.speed.after(task.progress, tx.now)
    elif task.pause_cause in (PauseCause.FAILING, PauseCause.SILENCE):
        # Its other letters may have been retried or discarded by hand since.
        task.cursor = next_batch(tx, task.selection, task.cursor, size=0).cursor
        if _is_complete(task):
            tasks.finish(tx, task, SUPERVISOR, RedriveState.COMPLETED)
    tasks.save(tx, task, before)
    return 0 if more_tallies else wait


def _add_tallies(tx: Transaction, task: Task) -> bool:
    rows = tx.execute(_TALLIES, {"task": task.number}).all()
    for row in rows:
        task.recovered += row.recovered
        task.forwarded += row.forwarded
        task.failed_again += row.failed_again
        tally = AttemptTally(row.round, row.passed, row.failed, row.heard_at, row.errors)
        task.guard = task.guard.after_hearing(tally)
    if rows:
        tx.execute(_DELETE_TALLIES, {"numbers": [row.number for row in rows]})
    return len(rows) == MAX_ENTRIES


def _run(tx: Transaction, task: Task, default_pace: Pace) -> Micros | None:
    more_to_move = not task.has_moved_all and moving.move_batch(tx, task, default_pace)
    guard = task.guard
    if _is_complete(task):
        tasks.finish(tx, task, SUPERVISOR, RedriveState.COMPLETED)
    elif not more_to_move and not task.has_moved_all:
        return 0  # Still looking for the next match.
    elif guard.failing and (more_to_move or not guard.awaiting) and _verdict_stands(tx, task):
        tasks.pause(tx, task, SUPERVISOR, PauseCause.FAILING, guard.describe_failures())
    elif guard.is_silent(tx.now):
        detail = f"No moved letter has had its first attempt for {SILENCE // MINUTE} minutes."
        tasks.pause(tx, task, SUPERVISOR, PauseCause.SILENCE, detail)
    elif more_to_move and (task.unguarded or guard.allowance):
        return max(task.next_batch_at - tx.read_clock(), 0) if task.next_batch_at > tx.now else 0
    return None


def _verdict_stands(tx: Transaction, task: Task) -> bool:
    round = {"task": task.number, "round": task.guard.round}
    return task.guard.failing_even_if(tx.execute(_MAY_YET_PASS, round).scalar_one())


def _is_complete(task: Task) -> bool:
    return task.has_moved_all and (task.unguarded or not task.in_flight)
