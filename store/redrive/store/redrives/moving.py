"""Moves one batch of a task's letters from dead to pending."""

from sqlalchemy import bindparam, exists, select

from redrive.store import topics
from redrive.store.db.database import Transaction
from redrive.store.db.schema import items, queues
from redrive.store.items.revival import revival
from redrive.store.letters.selection import Batch, next_batch
from redrive.store.redrives.pace import IDLE_QUEUE_PACE, Pace
from redrive.store.redrives.tasks import Task
from redrive.store.values import SECOND

_QUEUES_REMEMBERED = 20
_LIVE_TRAFFIC_MEMORY = 5 * SECOND

_HAS_LIVE_TRAFFIC = select(
    exists().where(
        queues.c.name.in_(bindparam("names", expanding=True)),
        queues.c.last_live_claim_at > bindparam("since"),
    )
)


def move_batch(tx: Transaction, task: Task, default_pace: Pace) -> bool:
    """Moves what the pace and the guard allow, which may be nothing. True if more letters wait."""
    pace = _choose_pace(tx, task, default_pace)
    size = pace.letters_per_batch if tx.now >= task.next_batch_at else 0
    if not task.unguarded:
        size = min(size, task.guard.allowance)
    batch = next_batch(tx, task.selection, task.cursor, task.selection.room(task.moved, size))
    task.cursor = batch.cursor
    its_queues = _queues_in(tx, task, batch)
    round = None if task.unguarded else task.guard.round
    if count := batch.run(tx, revival(tx.now, task.number, round)):
        task.moved += count
        if not task.unguarded:
            task.guard = task.guard.after_moving(count, tx.now)
        new_queues = sorted(its_queues.difference(task.queues))
        task.queues = (*task.queues, *new_queues)[:_QUEUES_REMEMBERED]
        ended_at = tx.read_clock() if pace.batch_pause else tx.now
        task.next_batch_at = pace.next_batch_at(count, tx.now, ended_at)
        for queue in its_queues:
            tx.wake(topics.queue(queue))
    return batch.more and not task.has_moved_all


def _queues_in(tx: Transaction, task: Task, batch: Batch) -> set[str]:
    if (named := task.selection.filter.queue) is not None:
        return {named}
    return set(tx.execute(select(items.c.queue).where(*batch.conditions)).scalars().all())


def _choose_pace(tx: Transaction, task: Task, default_pace: Pace) -> Pace:
    pace = task.pace_in_force(default_pace)
    if pace.batch_size is not None:
        return pace
    recently = {"names": task.queues, "since": tx.now - _LIVE_TRAFFIC_MEMORY}
    has_live_traffic = tx.execute(_HAS_LIVE_TRAFFIC, recently).scalar_one()
    return pace.over(default_pace if has_live_traffic else IDLE_QUEUE_PACE)
