"""Reads tasks as callers see them, each from one snapshot so that its counts add up."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import exists, func, select, true

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import (
    OUTCOME_IS_FAILURE,
    item_is,
    items,
    outcomes,
    queues,
    redrives,
    tallies,
)
from redrive.store.errors import quoted
from redrive.store.letters.selection import count_after
from redrive.store.paging import Page, Pager, PageRequest, newest_first
from redrive.store.redrives import tasks
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.tasks import Task
from redrive.store.values import SECOND, Error, ItemState, Micros, RedriveState

# A waiting claim looks again every second, and activity is noted once a second.
_WORKER_MISSING_AFTER = 3 * SECOND
_MOST_TASKS_IN_A_PAGE = 100
_BESIDE_THE_FILTER = 16_000


@dataclass(frozen=True, slots=True)
class TaskStatus:
    task: Task
    pace: Pace
    remaining: int
    detail: str
    rate: float
    time_left: Micros | None
    leading_error: Error | None
    leading_error_count: int


@reads
def get(tx: Transaction, caller: Caller, id: str, default_pace: Pace) -> TaskStatus:
    return _status(tx, tasks.find(tx, caller, id), default_pace)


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

    def size(task: Task) -> int:
        return len(str(task.selection.filter).encode()) + _BESIDE_THE_FILTER

    every = map(Task.from_row, newest_first(tx, query, redrives.c.number, pager))
    visible = caller.visible(every, lambda task: task.selection.filter.scope)
    found = pager.fill(((task.number, task) for task in visible), size)
    return Page([_status(tx, task, default_pace) for task in found.entries], found.next_token)


def _status(tx: Transaction, task: Task, default_pace: Pace) -> TaskStatus:
    _add_waiting_tallies(tx, task)
    remaining = 0
    if task.state is not RedriveState.COMPLETED and not task.has_moved_all:
        most = task.selection.most
        remaining = count_after(tx, task.selection, task.cursor, most and most - task.moved)
    rate = task.speed.rate_at(tx.now) if task.state is RedriveState.RUNNING else 0.0
    to_go = task.moved - task.progress + remaining
    return TaskStatus(
        task,
        task.pace_in_force(default_pace),
        remaining,
        " ".join(_remarks(tx, task, remaining)),
        rate,
        round(to_go / rate * SECOND) if rate else None,
        *_leading_error(tx, task),
    )


def _add_waiting_tallies(tx: Transaction, task: Task) -> None:
    sums = (func.sum(tallies.c[name]) for name in ("recovered", "forwarded", "failed_again"))
    waiting = tx.execute(select(*sums).where(tallies.c.redrive == task.number)).one()
    task.recovered += waiting[0] or 0
    task.forwarded += waiting[1] or 0
    task.failed_again += waiting[2] or 0


def _leading_error(tx: Transaction, task: Task) -> tuple[Error | None, int]:
    if not task.failed_again:
        return None, 0
    of_task = outcomes.c.redrive == task.number
    count, latest = tx.execute(
        select(func.count(), func.max(outcomes.c.item))
        .where(of_task, OUTCOME_IS_FAILURE)
        .group_by(outcomes.c.fingerprint)
        .order_by(func.count().desc(), outcomes.c.fingerprint)
        .limit(1)
    ).one()
    sample = select(outcomes.c.error_type, outcomes.c.error_message)
    return Error(*tx.execute(sample.where(of_task, outcomes.c.item == latest)).one()), count


def _remarks(tx: Transaction, task: Task, remaining: int) -> Iterator[str]:
    if task.pause_detail:
        yield task.pause_detail if task.pause_detail.endswith(".") else f"{task.pause_detail}."
    if task.in_flight or (remaining and not task.is_finished):
        yield from _unserved_queues(tx, task)
    if task.parked_left_out:
        yield (
            f"Parked events left out, as they would arrive out of order: {task.parked_left_out:,}."
            " Set include_parked to move them."
        )


def _unserved_queues(tx: Transaction, task: Task) -> Iterator[str]:
    its_items = items.c.queue == queues.c.name
    waiting = exists().where(item_is(ItemState.PENDING), its_items, items.c.redriven == true())
    # A worker that is busy with slow work does not claim, but it does hold leases.
    busy = exists().where(item_is(ItemState.PROCESSING), its_items, items.c.due_at > tx.now)
    quiet = func.coalesce(queues.c.last_claim_at, 0) < tx.now - _WORKER_MISSING_AFTER
    query = select(queues.c.name, queues.c.paused).where(
        queues.c.name.in_(task.queues),
        waiting if len(task.queues) > 1 else true(),
        queues.c.paused | (quiet & ~busy),
    )
    for name, paused in tx.execute(query.order_by(queues.c.name)):
        if paused:
            yield f"Queue {quoted(name)} is paused, so moved letters wait."
        else:
            yield f"No worker is claiming from queue {quoted(name)}."
