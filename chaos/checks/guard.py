"""The guard and a pause hold letters back. The limits are the promised ones, not the server's."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator

from chaos.evidence import Evidence, grouped, last_failure
from chaos.records import Claimed, Handled, TaskRead
from chaos.stored import Outcome

CANARY = 20
MOST_AWAITING = 5_000


def check(evidence: Evidence) -> Iterator[str]:
    yield from _canaries(evidence)
    yield from _canaries_as_counted(evidence)
    yield from _pauses(evidence)
    yield from _awaiting(evidence)


def tries_before_a_pass(evidence: Evidence) -> Iterator[tuple[str, str, list[float]]]:
    """Each guarded task and group, with when its letters reached handlers until one passed."""
    handled = grouped(evidence.journals[Handled], lambda call: call.id)
    tries: dict[tuple[str, str], list[float]] = defaultdict(list)
    passed_at: dict[tuple[str, str], float] = defaultdict(lambda: math.inf)
    for outcome in evidence.stored.outcomes:
        task, item = evidence.tasks[outcome.task], evidence.items[outcome.item]
        if task.unguarded or not (death := last_failure(item, by=task.started_at)):
            continue
        group = task.id, f"{item.queue}, {death.cause}"
        calls = [call for call in handled[item.id] if evidence.during(outcome, call.at)]
        passed_at[group] = min([passed_at[group], *(c.at for c in calls if c.verdict == "done")])
        if calls and not _was_retried(evidence, outcome):
            # A letter counts again each time that a resume takes it up.
            lives = (life[0].at for life in evidence.lives(item.id))
            tries[group] += [at for at in lives if evidence.during(outcome, at)] or [calls[0].at]
    for group, times in tries.items():
        yield *group, sorted(at for at in times if at < passed_at[group])


def _was_retried(evidence: Evidence, outcome: Outcome) -> bool:
    """A Retry delivers a held letter whatever the guard or a pause says."""
    return any(evidence.during(outcome, row.at) for row in evidence.retry_rows[outcome.item])


def _canaries(evidence: Evidence) -> Iterator[str]:
    """Counts from the start, since a letter that moved before a resume may be handled after it."""
    for task, group, times in tries_before_a_pass(evidence):
        resumes = evidence.resumes(task)
        for count, at in enumerate(times, start=1):
            if count > CANARY * (1 + (resumed := bisect_right(resumes, at))):
                yield (
                    f"task {task} let {count} letters of a failing group ({group}) reach handlers,"
                    f" with {resumed} resumes"
                )
                break


def _canaries_as_counted(evidence: Evidence) -> Iterator[str]:
    """Shows a canary that is too large even if a hold then kept the excess from handlers."""
    for reading in evidence.journals[TaskRead]:
        resumed = bisect_right(evidence.resumes(reading.task), reading.at)
        for queue, counts in reading.groups:
            if not counts["recovered"] and counts["moved"] > CANARY * (1 + resumed):
                yield (
                    f"task {reading.task} moved {counts['moved']} letters of a group in {queue}"
                    f" before one passed, with {resumed} resumes"
                )


def _pauses(evidence: Evidence) -> Iterator[str]:
    pauses = {id: list(_paused(evidence, id)) for id in evidence.tasks}
    for claim in evidence.journals[Claimed]:
        for id, attempt in claim.attempts.items():
            for outcome in evidence.outcomes_by_item.get(id, []):
                if evidence.during(outcome, claim.at) and not _was_retried(evidence, outcome):
                    # A long poll is asked early, but gets a letter only after its last attempt.
                    calls = evidence.accepted_by_item.get(id, [])
                    # An answer that was held up for over a lease may be older than later calls.
                    granted_by = min(claim.at, claim.asked_at + claim.lease)
                    before = (c.at for c in calls if c.at < granted_by and c.attempt < attempt)
                    earliest = max([claim.asked_at, *before])
                    if any(
                        since < earliest and claim.at < to for since, to in pauses[outcome.task]
                    ):
                        yield f"{id} was claimed while task {outcome.task} was paused"


def _paused(evidence: Evidence, task: str) -> Iterator[tuple[float, float]]:
    """From the answer to each pause of a guarded task, until its next change."""
    rows = [] if evidence.tasks[task].unguarded else evidence.task_rows[task]
    for row, until in zip(rows, [*(each.at for each in rows[1:]), math.inf], strict=False):
        if row.action == "redrive.pause" and (answer := evidence.answers.get(row.reason)):
            yield answer.at, until


def _awaiting(evidence: Evidence) -> Iterator[str]:
    for reading in evidence.journals[TaskRead]:
        out: Counter[str] = Counter()
        for queue, counts in reading.groups:
            out[queue] += counts["in_flight"] - counts["held"]
        if out.total() <= MOST_AWAITING:
            continue
        # In flight are also the letters between two attempts.
        for outcome in evidence.outcomes_by_task[reading.task]:
            item = evidence.items[outcome.item]
            failure = last_failure(item, by=reading.at)
            out[item.queue] -= bool(failure and evidence.during(outcome, failure.failed_at))
        for queue, count in out.items():
            if count > MOST_AWAITING:
                yield f"{count} letters of task {reading.task} awaited a first attempt in {queue}"
