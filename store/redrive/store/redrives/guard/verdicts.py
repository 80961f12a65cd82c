"""When to hold groups, when to count their failures for good, and when to stop waiting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from redrive.store.redrives.guard.allowance import MAX_QUEUE_DEBT
from redrive.store.redrives.guard.state import Group, QueueGuard
from redrive.store.redrives.guard.window import CANARY, Window
from redrive.store.values import MINUTE, SECOND, Micros

SILENCE = 10 * MINUTE
# How long a task that has done all else waits for a queue's first worker.
FIRST_WORKER_WAIT = 10 * SECOND


@dataclass(frozen=True, slots=True)
class Attendance:
    """Who is working on a queue."""

    no_worker: bool = False
    bridge_progress_at: Micros = 0
    """When a bridge last saw the broker's consumers at work."""


def failing_groups(
    queue: QueueGuard, groups: Sequence[Group], may_yet_pass: Callable[[Sequence[Group]], int]
) -> list[Group]:
    """The groups to hold. `may_yet_pass` counts their first attempts that are under way."""
    failing = []
    for window, judged in _by_window(queue, groups):
        # A canary that is all there is runs to its end: its letters may be about to die anyway.
        still_canary = window.moved <= CANARY and window.awaiting > 0
        protects = any(group.to_move or (group.alive and not still_canary) for group in judged)
        if protects and window.failing and window.failing_even_if(may_yet_pass(judged)):
            failing += [group for group in judged if group.is_unfinished or group.held]
    return failing


def is_wholly_failing(queue: QueueGuard) -> bool:
    """None of the queue's first 20 letters passed, or it broke later for all its groups."""
    never_passed = queue.overall.moved >= CANARY and not queue.has_passed
    is_failing = never_passed or queue.overall.debt >= MAX_QUEUE_DEBT
    return is_failing and queue.is_active and not queue.awaiting


def groups_with_final_failures(queue: QueueGuard, groups: Sequence[Group]) -> Iterator[Group]:
    """Where deaths look like poison among good letters, so that another try would not help."""
    for window, judged in _by_window(queue, groups):
        is_sound = window.canary_survived and window.debt <= 0
        mostly_passed = window.canary_survived or window.passed >= max(window.failed, 1)
        all_tried = not window.awaiting and not any(group.to_move for group in judged)
        if not window.failing and (is_sound or (all_tried and mostly_passed)):
            yield from (group for group in judged if group.held > group.untried + group.to_retry)


def is_stalled(
    queue: QueueGuard, attendance: Attendance, now: Micros, *, others_answered: bool
) -> bool:
    """Whether the task should stop waiting for this queue, if it has nothing else to do."""
    silent_for = now - max(queue.heard_at, attendance.bridge_progress_at)
    if attendance.no_worker and others_answered and not has_answered(queue):
        return queue.awaiting > 0 and silent_for >= FIRST_WORKER_WAIT
    expects_word = queue.awaiting > 0 or (queue.alive > 0 and attendance.no_worker)
    return expects_word and silent_for >= SILENCE


def has_answered(queue: QueueGuard) -> bool:
    return queue.overall.passed + queue.overall.failed > 0


def _by_window(queue: QueueGuard, groups: Sequence[Group]) -> Iterator[tuple[Window, list[Group]]]:
    going = [] if queue.stopped else [group for group in groups if not group.stopped]
    yield from ((group.own, [group]) for group in going if group.own)
    yield queue.shared, [group for group in going if group.own is None]
