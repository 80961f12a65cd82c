"""No task moves a letter twice.

A key lets the outcomes hold a letter only once for each task, so looking there proves nothing. A
second move shows as a life too many: one that no task or retry explains.
"""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence, deaths_of, is_last_attempt
from chaos.records import Asked, Sent


def check(evidence: Evidence) -> Iterator[str]:
    yield from _as_handlers_saw_it(evidence)
    yield from _as_the_history_has_it(evidence)
    yield from _only_earlier_deaths(evidence)


def _tasks_that_moved(evidence: Evidence, id: str) -> set[str]:
    return {outcome.task for outcome in evidence.outcomes_by_item.get(id, [])}


def _as_handlers_saw_it(evidence: Evidence) -> Iterator[str]:
    """Uses neither the items' histories nor the audit trail."""
    retries: Counter[str] = Counter()
    for asked in evidence.told[Asked]:
        if asked.action == "dead_letter.retry" and asked.call not in evidence.refused_calls:
            answer = evidence.answers.get(asked.call)
            retries.update(answer.retried if answer else asked.subjects)
    born_alive = {key for s in evidence.told[Sent] if s.verb == "enqueue" for key in s.digests}
    lives = Counter(
        (call.id, call.key)
        for call in evidence.accepted
        if not call.stream and (call.verdict == "done" or is_last_attempt(call))
    )
    for (id, key), seen in lives.items():
        explained = (key in born_alive) + len(_tasks_that_moved(evidence, id)) + retries[id]
        if seen > explained:
            yield f"handlers saw {id} live {seen} times, and only {explained} can be explained"


def _as_the_history_has_it(evidence: Evidence) -> Iterator[str]:
    retries = Counter(
        row.subject
        for row in evidence.stored.audit
        if row.action == "dead_letter.retry" and row.detail["retried"]
    )
    for item in evidence.stored.items:
        returns = len(deaths_of(item)) - (item.state in ("dead", "discarded"))
        tasks = len(_tasks_that_moved(evidence, item.id))
        if returns != tasks + retries[item.id]:
            yield (
                f"{item.id} came back {returns} times by its history,"
                f" for {tasks} tasks and {retries[item.id]} retries"
            )


def _only_earlier_deaths(evidence: Evidence) -> Iterator[str]:
    """Each task that moved a letter needs a death of its own, from before it started."""
    started_at = {task.id: task.started_at for task in evidence.stored.tasks}
    for item in evidence.stored.items:
        tasks = sorted(_tasks_that_moved(evidence, item.id), key=started_at.__getitem__)
        for task, death in zip(tasks, deaths_of(item), strict=False):
            if death.failed_at > started_at[task]:
                yield f"task {task} moved {item.id}, which died after the task started"
