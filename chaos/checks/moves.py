"""No task moves a letter twice, and only a resume lets it deliver one again.

A key lets the outcomes hold a letter only once for each task, so looking there proves nothing. A
second move shows as a life too many: one that no task, resume or retry explains.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chaos.evidence import Evidence, deaths_of, is_fatal, last_failure
from chaos.records import Asked, Sent


class _Revival(NamedTuple):
    """Something that can give an item one life, and when it may have taken effect."""

    latest: float
    earliest: float


def check(evidence: Evidence) -> Iterator[str]:
    yield from _as_handlers_saw_it(evidence)
    yield from _as_the_history_has_it(evidence)
    yield from _only_earlier_deaths(evidence)


def _as_handlers_saw_it(evidence: Evidence) -> Iterator[str]:
    """Uses neither the items' histories nor the audit trail."""
    asked_for = _retries_and_resumes(evidence)
    enqueued = {
        key: s.at for s in evidence.journals[Sent] if s.verb == "enqueue" for key in s.digests
    }
    for id, calls in evidence.accepted_by_item.items():
        times = [enqueued[calls[0].key]] if calls[0].key in enqueued else []
        revivals = list(asked_for.get(id, []))
        for outcome in evidence.outcomes_by_item.get(id, []):
            task = evidence.tasks[outcome.task]
            times.append(task.started_at)
            if not task.unguarded:
                revivals += (r for r in asked_for[task.id] if r.earliest < outcome.decided_at)
        revivals = sorted([*revivals, *(_Revival(at, at) for at in times)])
        lives = evidence.lives(id)
        for number, life in enumerate(lives):
            # A resume can come while the previous life is still going on, but no earlier.
            since = lives[number - 2][-1].at if number > 1 else -math.inf
            fitting = [r for r in revivals if r.latest > since and r.earliest < life[0].at]
            if not fitting:
                yield f"handlers saw {id} live {number + 1} times, and nothing explains the last"
                break
            revivals.remove(fitting[0])


def _retries_and_resumes(evidence: Evidence) -> defaultdict[str, list[_Revival]]:
    """By the id of the letter or task."""
    found = defaultdict(list)
    for asked in evidence.journals[Asked]:
        is_retry, answer = asked.action == "dead_letter.retry", evidence.answers.get(asked.call)
        if (is_retry or asked.action == "redrive.resume") and (
            asked.call not in evidence.refused_calls
        ):
            for id in answer.retried if answer and is_retry else asked.subjects:
                found[id].append(_Revival(answer.at if answer else math.inf, asked.at))
    return found


def _as_the_history_has_it(evidence: Evidence) -> Iterator[str]:
    for item in evidence.stored.items:
        outcomes = evidence.outcomes_by_item.get(item.id, [])
        guarded = [each for each in outcomes if not evidence.tasks[each.task].unguarded]
        retries = len(evidence.retry_rows.get(item.id, []))
        resumes = sum(
            at < each.decided_at for each in guarded for at in evidence.resumes(each.task)
        )
        deaths = len(deaths_of(item))
        is_dead = item.state in ("dead", "discarded")
        ended_by_a_hold = bool(guarded and item.history and not is_fatal(item.history[-1]))
        returns = deaths - (is_dead and not ended_by_a_hold)
        # Under a guard a life can end in a hold, and a letter's first life can be a retry's.
        unseen = min(len(guarded), len(item.history) - deaths) + min(len(guarded), retries)
        if not -unseen <= returns - len(outcomes) - retries <= resumes:
            yield (
                f"{item.id} came back {returns} times by its history,"
                f" for {len(outcomes)} tasks, {resumes} resumes and {retries} retries"
            )


def _only_earlier_deaths(evidence: Evidence) -> Iterator[str]:
    """Each task that moved a letter needs a death of its own, from before it started."""
    for item in evidence.stored.items:
        previous, released_at = None, -math.inf
        for outcome in evidence.outcomes_by_item.get(item.id, []):
            task = evidence.tasks[outcome.task]
            failure = last_failure(item, by=task.started_at)
            if released_at > task.started_at:
                yield f"task {task.id} moved {item.id}, which another task had when it started"
            elif (
                failure is None
                or (previous and failure.failed_at < previous.started_at)
                or not (is_fatal(failure) or (previous and not previous.unguarded))
            ):
                yield f"task {task.id} moved {item.id}, which died after the task started"
            previous, released_at = task, outcome.decided_at
