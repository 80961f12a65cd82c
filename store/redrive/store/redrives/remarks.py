"""Says in plain words what a task holds, and what it waits for."""

from collections.abc import Sequence

from sqlalchemy import bindparam, exists, select, true

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items, queues, task_groups
from redrive.store.errors import quoted
from redrive.store.redrives.guard.state import Group, QueueGuard
from redrive.store.redrives.guard.window import Window
from redrive.store.redrives.guard_rows import SELECT_GROUPS, GuardRows, group_from_row
from redrive.store.redrives.queue_status import STATUS_COLUMNS, QueueStatus
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import ItemState

_MOST_NAMED = 20

_LARGEST_HELD = (
    SELECT_GROUPS.where(task_groups.c.queue == bindparam("queue"), task_groups.c.stopped)
    .order_by(task_groups.c.size.desc(), task_groups.c.number)
    .limit(5)
)


def on_task(tx: Transaction, task: Task, rows: GuardRows, remaining: int | None) -> str:
    held = [] if task.is_finished else on_held_groups(tx, task.number, rows)
    said = []
    # A task that the guard paused stored these same sentences, with the figures of that moment.
    if task.pause_detail and not (held and task.pause_cause is PauseCause.FAILING):
        said.append(_sentence(task.pause_detail))
    said += held
    if not task.is_prepared:
        said.append("It is looking through the dead letters for those that match.")
    elif remaining is None:
        said.append("The letters that it has not moved are not counted here.")
    if task.met_lock:
        said.append("It waits for a letter that another database transaction has locked.")
    waiting = {
        name: rows.status[name].hold_up
        for name, queue in rows.queues.items()
        if not queue.stopped and (queue.alive or (queue.is_active and not task.is_finished))
    }
    if task.in_flight or (remaining != 0 and not task.is_finished):
        waiting |= {status.name: status.hold_up for status in _queues_without_groups(tx, task)}
    hold_ups = [waiting[name] for name in sorted(waiting) if waiting[name]]
    said += hold_ups[:_MOST_NAMED] + _on_the_rest(len(hold_ups), "wait too")
    if task.parked_left_out:
        left_out = task.parked_left_out
        said.append(f"Parked events left out, as they would arrive out of order: {left_out:,}.")
    if task.held_left_out:
        said.append(f"Letters left out, as another redrive held them: {task.held_left_out:,}.")
    return " ".join(said)


def on_held_groups(tx: Transaction, task: int, rows: GuardRows) -> list[str]:
    stopped = [queue for _, queue in sorted(rows.queues.items()) if queue.has_stopped_any]
    said = [_on_held_queue(tx, task, queue) for queue in stopped[:_MOST_NAMED]]
    return said + _on_the_rest(len(stopped), "have held groups too")


def on_silence(stalled: Sequence[QueueGuard]) -> str:
    names = ", ".join(sorted(quoted(queue.queue) for queue in stalled)[:_MOST_NAMED])
    return f"Paused because letters moved into {names} are getting no attempts."


def why_held(queue: QueueGuard, group: Group) -> str:
    return on_failures(queue.window_of(group) if group.stopped else queue.overall)


def on_failures(window: Window) -> str:
    return _sentence(window.describe_failures())


def _on_held_queue(tx: Transaction, task: int, queue: QueueGuard) -> str:
    name = quoted(queue.queue)
    if queue.stopped or not (queue.has_passed or queue.is_active):
        return f"Queue {name} is held: {on_failures(queue.overall)}"
    found = tx.execute(_LARGEST_HELD, {"task": task, "queue": queue.queue})
    largest = list(map(group_from_row, found))
    names = [quoted(group.fingerprint) for group in largest if group.fingerprint]
    if queue.stopped_groups == len(names) == 1:
        return f"Cause {names[0]} in queue {name} is held: {why_held(queue, largest[0])}"
    causes = ", ".join(names) + (" and others" if queue.stopped_groups > len(names) else "")
    return (
        f"Causes {causes} in queue {name} are held. In the largest, {why_held(queue, largest[0])}"
    )


def _queues_without_groups(tx: Transaction, task: Task) -> list[QueueStatus]:
    if not task.queues:
        return []
    waiting = exists().where(
        item_is(ItemState.PENDING), items.c.queue == queues.c.name, items.c.redriven == true()
    )
    handed_over = exists().where(items.c.queue == queues.c.name, items.c.handover.is_not(None))
    query = select(*STATUS_COLUMNS).where(
        queues.c.name.in_(task.queues), waiting | handed_over if len(task.queues) > 1 else true()
    )
    return [QueueStatus(*row) for row in tx.execute(query, {"now": tx.now})]


def _on_the_rest(queues: int, what: str) -> list[str]:
    return [f"Other queues that {what}: {queues - _MOST_NAMED:,}."] if queues > _MOST_NAMED else []


def _sentence(text: str) -> str:
    return text if text.endswith(".") else f"{text}."
