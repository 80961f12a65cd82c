"""A guarded task's groups as callers see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy import Select, case, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import failures, task_groups
from redrive.store.db.sql import total
from redrive.store.letters import counting
from redrive.store.limits import clip
from redrive.store.redrives import planning, remarks
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, QueueGuard, Tally
from redrive.store.redrives.guard_rows import SELECT_GROUPS, GuardRows, group_from_row
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import Error, RedriveState

MOST_GROUPS_SHOWN = 100
_SAMPLE_BYTES = 500

# When groups are cut, this many of a queue's that need attention go before another's healthy one.
_HEAD_START = 20

_g = task_groups.c
_WITH_SAMPLES = SELECT_GROUPS.add_columns(
    failures.c.error_type, failures.c.error_message
).outerjoin_from(task_groups, failures, failures.c.number == _g.sample)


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
    failing: bool


def read(
    tx: Transaction,
    task: Task,
    rows: GuardRows,
    waiting: Mapping[int | None, Tally],
    remaining: int | None,
) -> tuple[list[GroupStatus], int, int]:
    """The groups that need attention most, how many there are, and the letters left in all."""
    if not rows.queues:
        return [], 0, remaining or 0
    of_task = _g.redrive == task.number
    count, unmoved = tx.execute(select(func.count(), total(_g.unmoved)).where(of_task)).one()
    remaining = unmoved if remaining is None else remaining
    # Stored counts are too high by what was taken by hand, so the right sum proves each right.
    recounted = None if unmoved == remaining else _recount(tx, task) if remaining else {}
    query = _WITH_SAMPLES
    if count > MOST_GROUPS_SHOWN:
        query = query.where(_g.number.in_(_most_urgent(task, rows)))
    shown = []
    for row in tx.execute(query, {"task": task.number}):
        group = group_from_row(row)
        group.add(waiting.get(group.number, Tally()))
        left = group.unmoved if recounted is None else recounted.get(group.number, 0)
        sample = None
        if row.error_type is not None:
            sample = Error(row.error_type, clip(row.error_message, _SAMPLE_BYTES))
        fault = _fault_of(rows.queues[group.queue], group, left)
        state, detail = _state(task, rows, group, left, fault)
        shown.append(GroupStatus(group, sample, left, state, detail, failing=bool(fault)))
    shown.sort(key=_order)
    return shown, count, remaining


def _order(status: GroupStatus) -> tuple[object, ...]:
    group = status.group
    fell_short = group.failed_again + group.returned_late > 0
    return (
        _BY_URGENCY.index(status.state),
        not status.failing,
        not fell_short,
        -group.size,
        group.number,
    )


def _most_urgent(task: Task, rows: GuardRows) -> Select[int]:
    """Queues take turns, so that one with many groups cannot hide another."""
    in_flight = _g.moved - _g.recovered - _g.forwarded - _g.failed_again
    troubled = [n for n, q in rows.queues.items() if q.stopped or rows.status[n].is_unattended]
    is_over = _g.unmoved + in_flight == 0
    needs_attention = ~is_over & (_g.stopped | _g.queue.in_(troubled))
    fell_short = _g.failed_again + _g.returned_late > 0
    rank = case((needs_attention, 0), (~is_over, 1), (fell_short, 2), else_=3)
    place = func.row_number().over(
        partition_by=_g.queue, order_by=(rank, _g.size.desc(), _g.number)
    )
    turn = place + case((needs_attention, 0), else_=_HEAD_START)
    in_turn = select(_g.number).where(_g.redrive == task.number).order_by(turn, rank, _g.number)
    return in_turn.limit(MOST_GROUPS_SHOWN).correlate(None)


def _recount(tx: Transaction, task: Task) -> dict[int, int]:
    with counting.sources(tx, task.selection) as sources:
        causes = planning.causes_in(sources, task.selection).c
        in_its_queue = select(_g.number).where(_g.redrive == task.number, _g.queue == causes.queue)
        number = func.coalesce(
            in_its_queue.where(_g.fingerprint == causes.fingerprint).scalar_subquery(),
            in_its_queue.where(_g.fingerprint == OTHER_CAUSES).scalar_subquery(),
        )
        placed = select(number.label("number"), causes.size).subquery()
        sums = select(placed.c.number, total(placed.c.size)).group_by(placed.c.number)
        return dict(tx.execute(sums).all())


def _fault_of(queue: QueueGuard, group: Group, remaining: int) -> str:
    """What the guard has against the group, if anything."""
    if not (remaining or group.in_flight or group.failed_again):
        return ""
    if group.stopped or queue.stopped:
        return remarks.why_held(queue, group)
    window = queue.window_of(group)
    # A few letters that all died are not stopped, but they are kept in case the task is resumed.
    all_died = group.held and not (remaining or group.alive or group.untried or group.to_retry)
    return remarks.on_failures(window) if all_died and window.debt > 0 else ""


def _state(
    task: Task, rows: GuardRows, group: Group, remaining: int, fault: str
) -> tuple[GroupState, str]:
    queue, status = rows.queues[group.queue], rows.status[group.queue]
    if task.is_finished or not (remaining or group.in_flight):
        return GroupState.FINISHED, fault
    if fault or task.pause_cause is PauseCause.OPERATOR:
        return GroupState.HELD, fault or task.pause_detail
    if status.hold_up and (status.is_unattended or group.awaiting):
        return GroupState.WAITING, status.hold_up
    if task.state is RedriveState.PAUSED:
        return GroupState.WAITING, "The task is paused."
    if queue.is_flowing(group):
        return GroupState.FLOWING, ""
    if group.dealt:
        return GroupState.PROBING, ""
    if queue.has_passed or not queue.overall.moved:
        return GroupState.WAITING, "Its turn has not come yet."
    return GroupState.WAITING, "It waits until one of its queue's first 20 letters passes."
