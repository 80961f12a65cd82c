"""A guarded task's groups as callers see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy import ColumnElement, and_, case, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import failures, items, task_groups
from redrive.store.limits import clip
from redrive.store.redrives import remarks
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, Tally
from redrive.store.redrives.guard_rows import SELECT_GROUPS, GuardRows, group_from_row
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import Error, RedriveState

MOST_GROUPS_SHOWN = 100
_SAMPLE_BYTES = 500

_g = task_groups.c


class GroupState(IntEnum):
    WAITING = 1
    PROBING = 2
    FLOWING = 3
    HELD = 4
    FINISHED = 5


_BY_URGENCY = (
    *(GroupState.HELD, GroupState.WAITING, GroupState.PROBING),
    *(GroupState.FLOWING, GroupState.FINISHED),
)


@dataclass(frozen=True, slots=True)
class GroupStatus:
    group: Group
    sample_error: Error | None
    remaining: int
    state: GroupState
    detail: str


def read(
    tx: Transaction,
    task: Task,
    rows: GuardRows,
    waiting: Mapping[int | None, Tally],
    remaining: int,
) -> tuple[list[GroupStatus], int]:
    """The groups that need attention most, and how many groups there are."""
    if not rows.queues:
        return [], 0
    of_task = _g.redrive == task.number
    count, unmoved = tx.execute(select(func.count(), func.sum(_g.unmoved)).where(of_task)).one()
    # Stored counts are too high by what was taken by hand, so the right sum proves each right.
    recounted = None if unmoved == remaining else _recount(tx, task) if remaining else {}
    query = (
        SELECT_GROUPS.add_columns(failures.c.error_type, failures.c.error_message)
        .outerjoin_from(task_groups, failures, failures.c.number == _g.sample)
        .order_by(_urgency(rows), _g.size.desc(), _g.number)
        .limit(MOST_GROUPS_SHOWN)
    )
    shown = []
    for row in tx.execute(query, {"task": task.number}):
        group = group_from_row(row)
        group.add(waiting.get(group.number, Tally()))
        left = group.unmoved if recounted is None else recounted.get(group.number, 0)
        sample = None
        if row.error_type is not None:
            sample = Error(row.error_type, clip(row.error_message, _SAMPLE_BYTES))
        shown.append(GroupStatus(group, sample, left, *_state(task, rows, group, left)))
    shown.sort(key=lambda each: _BY_URGENCY.index(each.state))
    return shown, count


def _urgency(rows: GuardRows) -> ColumnElement[int]:
    """Close enough to the groups' states to choose which to read."""
    in_flight = _g.moved - _g.recovered - _g.forwarded - _g.failed_again
    stopped_queues = [name for name, queue in rows.queues.items() if queue.stopped]
    is_over = _g.unmoved + in_flight == 0
    return case(
        (and_(is_over, _g.failed_again + _g.returned_late == 0), 5),
        (is_over, 4),
        (_g.stopped | _g.queue.in_(stopped_queues), 0),
        (_g.queue.in_(sorted(rows.unattended)), 1),
        (_g.dealt > 0, 2),
        else_=3,
    )


def _recount(tx: Transaction, task: Task) -> dict[int, int]:
    causes = (
        select(items.c.queue, items.c.fingerprint, func.count().label("letters"))
        .where(*task.selection.conditions())
        .group_by(items.c.fingerprint, items.c.queue)
        .subquery()
    )
    in_its_queue = select(_g.number).where(_g.redrive == task.number, _g.queue == causes.c.queue)
    number = func.coalesce(
        in_its_queue.where(_g.fingerprint == causes.c.fingerprint).scalar_subquery(),
        in_its_queue.where(_g.fingerprint == OTHER_CAUSES).scalar_subquery(),
    )
    placed = select(number.label("number"), causes.c.letters).subquery()
    sums = select(placed.c.number, func.sum(placed.c.letters)).group_by(placed.c.number)
    return {group: int(letters) for group, letters in tx.execute(sums)}


def _state(task: Task, rows: GuardRows, group: Group, remaining: int) -> tuple[GroupState, str]:
    queue, hold_up = rows.queues[group.queue], rows.status[group.queue].hold_up
    window = queue.window_of(group)
    has_letters = bool(remaining or group.in_flight)
    is_stopped = group.stopped or queue.stopped
    if task.is_finished or not has_letters:
        was_held = is_stopped and bool(remaining or group.failed_again)
        return GroupState.FINISHED, remarks.why_held(queue, group) if was_held else ""
    if is_stopped:
        return GroupState.HELD, remarks.why_held(queue, group)
    if task.pause_cause is PauseCause.OPERATOR:
        return GroupState.HELD, task.pause_detail
    if not (remaining or group.alive or group.untried or group.to_retry) and window.debt > 0:
        # Its letters all died, and wait in case the task is resumed.
        return GroupState.HELD, remarks.on_failures(window)
    if hold_up and (rows.status[group.queue].is_unattended or group.awaiting):
        return GroupState.WAITING, hold_up
    if task.state is RedriveState.PAUSED:
        return GroupState.WAITING, "The task is paused."
    if window.canary_survived:
        return GroupState.FLOWING, ""
    if group.dealt:
        return GroupState.PROBING, ""
    if queue.has_passed or not queue.overall.moved:
        return GroupState.WAITING, "Its turn has not come yet."
    return GroupState.WAITING, "It waits until one of its queue's first 20 letters passes."
