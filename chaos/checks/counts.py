"""Counts add up: within each reading, from one to the next, and against what is stored."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from chaos.evidence import Evidence, deaths_of, grouped
from chaos.records import Mishap, QueueRead, Sent, TaskRead

_RESULTS = ("in_flight", "recovered", "forwarded", "failed_again")
_ONLY_GROWING = ("moved", "recovered", "forwarded", "failed_again")


def check(evidence: Evidence) -> Iterator[str]:
    yield from _task_readings(evidence)
    yield from _tasks_against_outcomes(evidence)
    yield from _outcomes_against_items(evidence)
    yield from _queue_readings(evidence)
    if not evidence.told[Mishap]:  # A run that was cut short took no readings at rest.
        yield from _last_readings(evidence)


def _task_readings(evidence: Evidence) -> Iterator[str]:
    for reading in evidence.told[TaskRead]:
        parts = [getattr(reading, name) for name in _RESULTS]
        if sum(parts) != reading.moved or min(*parts, reading.remaining) < 0:
            yield f"a reading does not add up: {reading}"
    # Only one reader's readings have a known order.
    for readings in grouped(evidence.told[TaskRead], lambda r: (r.reader, r.task)).values():
        for earlier, later in pairwise(readings):
            if any(getattr(later, name) < getattr(earlier, name) for name in _ONLY_GROWING):
                yield f"the counts of task {later.task} went down: {earlier}, then {later}"
            ended = earlier.state in ("completed", "cancelled")
            if ended and (later.state, later.moved) != (earlier.state, earlier.moved):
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
        results = [outcome.result for outcome in evidence.outcomes_by_item.get(item.id, [])]
        if results.count("recovered") > (item.state == "done"):
            yield f"{item.id} is {item.state} and recovered {results.count('recovered')} times"
        if results.count("failed_again") > len(deaths_of(item)[1:]):
            yield f"{item.id} failed again more often than it died again"


def _queue_readings(evidence: Evidence) -> Iterator[str]:
    """A queue holds at least what was acknowledged before the read, and at most what was sent."""
    batches = grouped(evidence.told[Sent], lambda batch: batch.target)
    for queue, readings in grouped(evidence.told[QueueRead], lambda each: each.queue).items():
        sent = _RunningTotal([(batch.at, len(batch.digests)) for batch in batches[queue]])
        answers = (evidence.acknowledgements[batch.call] for batch in batches[queue])
        acknowledged = _RunningTotal([(each[0].at, each[0].count) for each in answers if each])
        for reading in readings:
            least, most = acknowledged.by(reading.asked_at), sent.by(reading.at)
            if not least <= (total := sum(reading.counts.values())) <= most:
                yield f"{queue} counted {total} items when it held from {least} to {most}"


def _last_readings(evidence: Evidence) -> Iterator[str]:
    states = Counter((item.queue, item.state) for item in evidence.stored.items)
    for queue, reading in {each.queue: each for each in evidence.told[QueueRead]}.items():
        if any(count != states[queue, state] for state, count in reading.counts.items()):
            yield f"the last counts of {queue} are not those of its items: {reading.counts}"
    results = Counter((outcome.task, outcome.result) for outcome in evidence.stored.outcomes)
    for task, last in {each.task: each for each in evidence.told[TaskRead]}.items():
        if any(getattr(last, result) != results[task, result] for result in _RESULTS):
            yield f"the last counts of task {task} are not those of its outcomes: {last}"


class _RunningTotal:
    def __init__(self, additions: list[tuple[float, int]]) -> None:
        additions = sorted(additions)
        self._times = [at for at, _ in additions]
        self._totals = [0, *accumulate(count for _, count in additions)]

    def by(self, moment: float) -> int:
        return self._totals[bisect_right(self._times, moment)]
