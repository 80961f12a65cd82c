"""Reads tasks as callers see them, each from one snapshot so that its counts add up."""

from dataclasses import dataclass

from sqlalchemy import select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import redrives
from redrive.store.letters import counting
from redrive.store.limits import error_size
from redrive.store.paging import Page, Pager, PageRequest, newest_first
from redrive.store.redrives import group_progress, remarks, tallies, task_errors, tasks
from redrive.store.redrives.group_progress import GroupStatus
from redrive.store.redrives.guard_rows import GuardRows
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.task_errors import TaskErrors
from redrive.store.redrives.tasks import Task
from redrive.store.values import SECOND, Error, Micros, RedriveState

_MOST_TASKS_IN_A_PAGE = 100
# In a response, beside the texts that `_size` adds up.
_TASK_BYTES = 8_000
_GROUP_BYTES = 700


@dataclass(frozen=True, slots=True)
class TaskStatus:
    task: Task
    pace: Pace
    remaining: int
    remaining_known: bool
    detail: str
    rate: float
    time_left: Micros | None
    errors: TaskErrors
    groups: list[GroupStatus]
    group_count: int


@reads
def get(
    tx: Transaction, caller: Caller, id: str, default_pace: Pace, *, quickly: bool = False
) -> TaskStatus:
    """`quickly` leaves out a long scan, if the task is running and so will be read again."""
    task = tasks.find(tx, caller, id)
    return _status(tx, task, default_pace, quickly and task.state is RedriveState.RUNNING)


@reads
def list_tasks(
    tx: Transaction,
    caller: Caller,
    state: RedriveState | None,
    page: PageRequest,
    default_pace: Pace,
) -> Page[TaskStatus]:
    pager = Pager("redrives", page, start=2**63 - 1, most=_MOST_TASKS_IN_A_PAGE)
    query = select(redrives)
    if state is not None:
        query = query.where(redrives.c.state == state)

    every = map(Task.from_row, newest_first(tx, query, redrives.c.number, pager))
    visible = caller.visible(every, lambda task: task.selection.filter.scope)
    listed = ((task.number, _status(tx, task, default_pace, quickly=True)) for task in visible)
    return pager.fill(listed, _size)


def _size(status: TaskStatus) -> int:
    spelled_out = status.errors.spelled_out
    size = _TASK_BYTES + len(f"{status.task.selection.filter}{spelled_out(status.detail)}".encode())
    for each in status.groups:
        size += (
            _GROUP_BYTES
            + len(spelled_out(each.detail).encode())
            + error_size(each.sample_error or Error())
        )
    return size


def _remaining(tx: Transaction, task: Task, quickly: bool) -> int | None:
    if task.state is RedriveState.COMPLETED or task.has_moved_all:
        return 0
    if not task.is_prepared or (quickly and counting.is_slow(tx, task.selection)):
        return None
    return task.selection.room(task.moved, counting.count_after(tx, task.selection, task.cursor))


def _status(tx: Transaction, task: Task, default_pace: Pace, quickly: bool) -> TaskStatus:
    waiting = tallies.waiting(tx, task.number)
    for tally in waiting.values():
        task.add(tally)
    counted = _remaining(tx, task, quickly)
    rate = task.speed.rate_at(tx.now) if task.state is RedriveState.RUNNING else 0.0
    rows = GuardRows(tx, task.number)
    groups, group_count, remaining = group_progress.read(tx, task, rows, waiting, counted)
    to_go = task.moved - task.progress + remaining
    windows = [window for queue in rows.queues.values() for window in (queue.overall, queue.shared)]
    windows += [each.group.own for each in groups if each.group.own]
    return TaskStatus(
        task,
        task.pace_in_force(default_pace),
        remaining,
        counted is not None,
        remarks.on_task(tx, task, rows, counted),
        rate,
        round(to_go / rate * SECOND) if rate and counted is not None else None,
        task_errors.read(tx, task, windows),
        groups,
        group_count,
    )
