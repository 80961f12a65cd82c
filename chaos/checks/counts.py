"""Counts add up: within each reading, from one to the next, and against what is stored."""

import operator
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise

from chaos.evidence import Evidence, deaths_of, grouped
from chaos.records import COUNTS, RESULTS, QueueRead, Recounted, RunFailure, Sent, TaskRead

_ENDED = ("completed", "cancelled")


def check(evidence: Evidence) -> Iterator[str]:
    yield from _each_reading(evidence)
    yield from _successive_readings(evidence)
    yield from _tasks_against_outcomes(evidence)
    yield from _outcomes_against_items(evidence)
    yield from _queue_readings(evidence)
    for recount in evidence.journals[Recounted]:
        yield from recount.differences
    if not evidence.journals[RunFailure]:  # A run that was cut short took no readings at rest.
        yield from _last_readings(evidence)


def _each_reading(evidence: Evidence) -> Iterator[str]:
    for reading in evidence.journals[TaskRead]:
        whole = {name: getattr(reading, name) for name in COUNTS}
        groups = [counts for _, counts in reading.groups]
        if not _adds_up(whole):
            yield f"a reading does not add up: {reading}"
        if not all(map(_adds_up, groups)):
            yield f"a group does not add up: {reading}"
        task = evidence.tasks.get(reading.task)
        if task and not task.unguarded and len(groups) == reading.group_count:
            sums = {name: sum(group[name] for group in groups) for name in COUNTS}
            if sums != whole:
                yield f"the groups do not add up to their task: {reading}"
        # A cancelled task's letters can still die, and it then takes a moment to let them go.
        if reading.held and reading.state == "completed":
            yield f"task {reading.task} was completed and held {reading.held} letters"


def _adds_up(counts: Mapping[str, int]) -> bool:
    return (
        counts["moved"] == sum(counts[name] for name in RESULTS)
        and counts["held"] <= counts["in_flight"]
        and min(counts.values()) >= 0
    )


def _only_growing(r: TaskRead) -> tuple[int, ...]:
    return r.moved + r.taken_back, r.taken_back, r.recovered, r.forwarded, r.failed_again


def _successive_readings(evidence: Evidence) -> Iterator[str]:
    # Only one reader's readings have a known order.
    for readings in grouped(evidence.journals[TaskRead], lambda r: (r.reader, r.task)).values():
        for earlier, later in pairwise(readings):
            if any(map(operator.lt, _only_growing(later), _only_growing(earlier))):
                yield f"the counts of task {later.task} went down: {earlier}, then {later}"
            moved_more = later.moved + later.taken_back > earlier.moved + earlier.taken_back
            if earlier.state in _ENDED and (later.state != earlier.state or moved_more):
                yield f"task {later.task} changed after it was {earlier.state}"


def _tasks_against_outcomes(evidence: Evidence) -> Iterator[str]:
    outcomes = Counter(outcome.task for outcome in evidence.stored.outcomes)
    for task in evidence.stored.tasks:
        if task.moved != outcomes[task.id]:
            yield f"task {task.id} moved {task.moved} and has {outcomes[task.id]} outcomes"
        if task.limit is not None and task.moved > task.limit:
            yield f"task {task.id} moved {task.moved} with a limit of {task.limit}"


def _outcomes_against_items(evidence: Evidence) -> Iterator[str]:
    for item in evidence.stored.items:
        outcomes = evidence.outcomes_by_item.get(item.id, [])
        recovered = sum(outcome.result == "recovered" for outcome in outcomes)
        if recovered > (item.state == "done"):
            yield f"{item.id} is {item.state} and recovered {recovered} times"
        if len({outcome.task for outcome in outcomes}) < len(outcomes):
            yield f"{item.id} has two outcomes in one task"
        for outcome in outcomes:
            task = evidence.tasks[outcome.task]
            # A hold ends a letter's attempts early, so under a guard any failure can be its last.
            failures = deaths_of(item) if task.unguarded else item.history
            failed = any(each.failed_at > task.started_at for each in failures)
            if outcome.result == "failed_again" and not failed:
                yield f"{item.id} failed again in task {task.id}, and its history does not say so"
            running = item.state in ("pending", "processing")
            if outcome.result == "in_flight" and task.state in _ENDED and not running:
                yield f"{item.id} is {item.state} and reserved by {task.state} task {task.id}"


def _queue_readings(evidence: Evidence) -> Iterator[str]:
    """A queue holds at least what was acknowledged before the read, and at most what was sent."""
    batches = grouped(evidence.journals[Sent], lambda batch: batch.target)
    for queue, readings in grouped(evidence.journals[QueueRead], lambda each: each.queue).items():
        sent = _RunningTotal([(batch.at, len(batch.digests)) for batch in batches[queue]])
        answers = (evidence.acknowledgements[batch.call] for batch in batches[queue])
        acknowledged = _RunningTotal([(each[0].at, each[0].count) for each in answers if each])
        for reading in readings:
            least, most = acknowledged.by(reading.asked_at), sent.by(reading.at)
            if not least <= (total := sum(reading.counts.values())) <= most:
                yield f"{queue} counted {total} items when it held from {least} to {most}"


def _last_readings(evidence: Evidence) -> Iterator[str]:
    states = Counter((item.queue, item.state) for item in evidence.stored.items)
    for queue, reading in {each.queue: each for each in evidence.journals[QueueRead]}.items():
        if any(count != states[queue, state] for state, count in reading.counts.items()):
            yield f"the last counts of {queue} are not those of its items: {reading.counts}"
    results = Counter((outcome.task, outcome.result) for outcome in evidence.stored.outcomes)
    for task, last in {each.task: each for each in evidence.journals[TaskRead]}.items():
        if any(getattr(last, result) != results[task, result] for result in RESULTS):
            yield f"the last counts of task {task} are not those of its outcomes: {last}"


class _RunningTotal:
    def __init__(self, additions: list[tuple[float, int]]) -> None:
        additions = sorted(additions)
        self._times = [at for at, _ in additions]
        self._totals = [0, *accumulate(count for _, count in additions)]

    def by(self, moment: float) -> int:
        return self._totals[bisect_right(self._times, moment)]
