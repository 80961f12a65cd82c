"""Moves one batch of a task's letters from dead to pending."""

from dataclasses import replace

from sqlalchemy import Integer, Update, bindparam, func, select

from redrive.store import topics
from redrive.store.counts import changes
from redrive.store.db.database import Transaction
from redrive.store.db.schema import items
from redrive.store.db.sql import look_up
from redrive.store.errors import Contention
from redrive.store.items.revival import REMEMBER_QUEUE, revival
from redrive.store.items.tries import SPEND
from redrive.store.letters.selection import next_batch
from redrive.store.redrives import off_limits
from redrive.store.redrives.guard.allowance import Allowance, queues_with_room
from redrive.store.redrives.guard.state import OTHER_CAUSES
from redrive.store.redrives.guard_rows import GuardRows
from redrive.store.redrives.pace import IDLE_QUEUE_PACE, Pace
from redrive.store.redrives.picking import Pick, Picker
from redrive.store.redrives.tasks import Task

_QUEUES_REMEMBERED = 20
_MOST_QUEUES_IN_A_BATCH = 20

_ITS_GROUP = func.coalesce(
    look_up("groups", items.c.fingerprint), bindparam("other_causes", type_=Integer)
)


def move_unguarded(tx: Transaction, task: Task, default_pace: Pace) -> bool:
    """Moves what the pace allows, which may be nothing. True if another letter is known to wait."""
    pace = task.pace_in_force(default_pace)
    size = pace.letters_per_batch if tx.now >= task.next_batch_at else 0
    batch = next_batch(tx, task.selection, task.cursor, task.selection.room(task.moved, size))
    task.cursor = batch.cursor
    if (named := task.selection.to_queue or task.selection.filter.queue) is not None:
        its_queues = {named}
    else:
        its_queues = set(tx.execute(select(items.c.queue).where(*batch.conditions)).scalars().all())
    if batch.size:
        tx.execute(changes.noting(*batch.conditions))
    if count := batch.run(tx, _move(tx, task).values(task_group=None)):
        task.moved += count
        new_queues = sorted(its_queues.difference(task.queues))
        task.queues = (*task.queues, *new_queues)[:_QUEUES_REMEMBERED]
        _rest(tx, task, pace, count)
        for queue in its_queues:
            tx.wake(topics.queue(queue))
    return batch.more


def move_guarded(tx: Transaction, task: Task, rows: GuardRows, default_pace: Pace) -> None:
    """Moves what the pace and the guard allow, which may be nothing."""
    if tx.now < task.next_batch_at:
        return
    pace = task.pace_in_force(default_pace)
    if pace.batch_size is None:
        busy = (
            rows.status[name].has_live_traffic for name, q in rows.queues.items() if q.is_active
        )
        pace = pace.over(default_pace if any(busy) else IDLE_QUEUE_PACE)
    count = 0
    turns = queues_with_room(list(rows.queues.values()), rows.unattended)
    for _, (queue, room) in zip(range(_MOST_QUEUES_IN_A_BATCH), turns, strict=False):
        name, queue.served_at = queue.queue, tx.now
        rows.searched.add(name)
        in_queue = task.selection
        if in_queue.to_queue is None:
            in_queue = replace(in_queue, filter=replace(in_queue.filter, queue=name))
        if task.rule:
            is_taken = off_limits.taken(tx, name, by_rules_too=False, lock=True)
            in_queue = replace(in_queue, apart_from=is_taken)
        groups = rows.groups_in(name)
        allowance = Allowance(queue, groups, min(room, pace.letters_per_batch - count))
        picker = Picker(tx, task.number, in_queue, queue, allowance)
        for pick in picker.picks(groups, ordered=rows.status[name].ordered):
            if pick.counts:
                count += _move_pick(tx, task, pick)
                tx.wake(topics.queue(name))
            for group in pick.counts.keys() | pick.exhausted:
                exhausted = group in pick.exhausted
                queue.record_move(
                    group, pick.source, pick.counts[group], tx.now, exhausted=exhausted
                )
        if count == pace.letters_per_batch:
            break
    if count:
        _rest(tx, task, pace, count)


def _move_pick(tx: Transaction, task: Task, pick: Pick) -> int:
    count = pick.counts.total()
    move = _move(tx, task).values(round=task.round).where(*pick.conditions)
    named: dict[str, object] = {"task": task.number}
    if pick.source == "unmoved":
        task.moved += count
        only, *others = pick.counts
        move = move.values(task_group=_ITS_GROUP if others else only.number)
        if others:
            groups = {group.fingerprint: group.number for group in pick.counts}
            named |= {"other_causes": groups.pop(OTHER_CAUSES, None), "groups": groups}
    else:
        task.held -= count
    tx.execute(changes.noting(*pick.conditions))
    if tx.execute(move, named).rowcount != count:
        raise Contention  # Someone took one of them first, so the groups' counts would be wrong.
    return count


def _move(tx: Transaction, task: Task) -> Update:
    """The UPDATE that a redrive runs."""
    move = revival(tx.now, redriven=True).values(redrive=bindparam("task", task.number))
    if task.rule:
        return move.values(SPEND)
    if task.selection.to_queue is None:
        return move
    return move.values(queue=task.selection.to_queue, **REMEMBER_QUEUE)


def _rest(tx: Transaction, task: Task, pace: Pace, moved: int) -> None:
    ended_at = tx.read_clock() if pace.batch_pause else tx.now
    task.next_batch_at = pace.next_batch_at(moved, tx.now, ended_at)
