"""One step of a guarded task: hear, move, judge, and then pause or complete."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import false

from redrive.store.callers import SUPERVISOR
from redrive.store.db.database import Transaction
from redrive.store.letters.selection import next_batch
from redrive.store.redrives import guard_rows, holding, moving, planning, remarks, tallies, tasks
from redrive.store.redrives.guard import verdicts
from redrive.store.redrives.guard.allowance import queues_with_room
from redrive.store.redrives.guard.state import QueueGuard, Tally
from redrive.store.redrives.guard.verdicts import Attendance
from redrive.store.redrives.guard.window import CANARY
from redrive.store.redrives.guard_rows import GuardRows
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import Micros, RedriveState


def step(
    tx: Transaction, task: Task, heard: Mapping[str, Sequence[tuple[int, Tally]]], pace: Pace
) -> Micros | None:
    """Returns when it can next move letters, if that does not depend on a result."""
    if not task.round and not task.is_finished:
        _plan_stored_task(tx, task)
    rows = GuardRows(tx, task.number)
    for name, of_queue in heard.items():
        rows.groups_in(name, also={number for number, _ in of_queue})
        for number, tally in of_queue:
            rows.queues[name].hear(rows.groups[name][number], tally, task.round)
    if task.state is RedriveState.RUNNING and not task.met_lock:
        moving.move_guarded(tx, task, rows, pace)
    if task.is_finished:
        holding.give_up_all(tx, task)
    else:
        _judge(tx, task, rows)
    rows.save()
    if task.met_lock:
        return None  # Its counts are not final.
    if task.state is RedriveState.RUNNING:
        _stop_if_idle(tx, task, rows)
    elif task.pause_cause in (PauseCause.FAILING, PauseCause.SILENCE):
        # Its letters may have been handled, retried or discarded since.
        _complete_if_done(tx, task)
    may_move = any(queues_with_room(list(rows.queues.values()), rows.unattended))
    return task.next_batch_at if may_move else None


def hold_what_was_locked(tx: Transaction, task: Task) -> None:
    rows = GuardRows(tx, task.number)
    rows.read_all_groups()
    everything = task.pause_cause is PauseCause.OPERATOR
    queues = [name for name, queue in rows.queues.items() if everything or queue.stopped]
    groups = [g.number for name in rows.queues for g in rows.groups_in(name) if g.stopped]
    holding.hold(tx, task, groups, queues)


def _plan_stored_task(tx: Transaction, task: Task) -> None:
    """A task from schema revision 0001 has no groups. What it has moved stays outside them."""
    task.selection = task.selection.cut_to_limit(tx, taken=task.moved)
    # Stored counts need one snapshot, which a write lacks. Any other condition makes it scan.
    scanned = replace(task.selection, apart_from=false())
    guard_rows.insert(tx, task.number, planning.groups_of(tx, scanned))
    task.round = 1


def _judge(tx: Transaction, task: Task, rows: GuardRows) -> None:
    failing, failing_queues, final = [], [], []
    for name in rows.groups:
        queue, groups = rows.queues[name], rows.groups_in(name)
        stopped = verdicts.failing_groups(queue, groups, partial(tallies.may_yet_pass, tx, task))
        queue.stop(stopped)
        failing += [group.number for group in stopped]
        # While paused, a queue's letters stop awaiting attempts because they are held.
        if task.state is RedriveState.RUNNING and verdicts.is_wholly_failing(queue):
            queue.stopped = True
            failing_queues.append(name)
        final += [group.number for group in verdicts.groups_with_final_failures(queue, groups)]
    holding.hold(tx, task, failing, failing_queues)
    holding.give_up_failures(tx, task, final)
    if failing or failing_queues:
        tasks.wake_watchers(tx, task)


def _stop_if_idle(tx: Transaction, task: Task, rows: GuardRows) -> None:
    active = [queue for queue in rows.queues.values() if queue.is_active]
    answered = any(map(verdicts.has_answered, rows.queues.values()))
    for queue in active:
        status = rows.status[queue.queue]
        no_worker = status.paused or (status.no_worker and not status.awaits_evidence)
        attendance = Attendance(no_worker, status.bridge_progress_at)
        if not verdicts.is_stalled(queue, attendance, tx.now, others_answered=answered):
            return
    is_failing = any(queue.has_stopped_any for queue in rows.queues.values())
    if not active and not is_failing:
        task.cursor = task.selection.cutoff
        _complete_if_done(tx, task)
    elif _complete_if_done(tx, task):
        return
    elif task.rule:
        why = "Its letters still fail." if is_failing else "No worker answered."
        holding.end_for_rule(tx, task, why)
    else:
        stalled = [queue.queue for queue in active if _has_more_than_a_canary(rows, queue)]
        holding.hold(tx, task, queues=stalled)
        if is_failing:
            detail = " ".join(remarks.on_held_groups(tx, task.number, rows))
            tasks.pause(tx, task, SUPERVISOR, PauseCause.FAILING, detail)
        else:
            tasks.pause(tx, task, SUPERVISOR, PauseCause.SILENCE, remarks.on_silence(active))


def _has_more_than_a_canary(rows: GuardRows, queue: QueueGuard) -> bool:
    """If not, its letters can wait for a worker, and the task completes when one comes."""
    return queue.alive > CANARY or any(group.to_move for group in rows.groups_in(queue.queue))


def _complete_if_done(tx: Transaction, task: Task) -> bool:
    if task.alive or holding.has_letters_to_move(tx, task):
        return False
    if task.cursor < task.selection.cutoff:
        task.cursor = next_batch(tx, task.selection, task.cursor, size=0).cursor
    if task.cursor < task.selection.cutoff:
        return False
    holding.give_up_all(tx, task)
    tasks.finish(tx, task, SUPERVISOR, RedriveState.COMPLETED)
    return True
