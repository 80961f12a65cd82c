"""Every change has exactly its audit row. Each call gave its own name as the reason."""

from collections.abc import Iterator

from chaos.evidence import Evidence, grouped
from chaos.records import Answered, Asked
from chaos.stored import AuditRow

_STEERING = ("redrive.pause", "redrive.resume", "redrive.cancel")
_TRANSITIONS = {
    ("absent", "redrive.start"): "running",
    ("running", "redrive.pause"): "paused",
    # By an operator, after the guard's pause had left letters pending.
    ("paused", "redrive.pause"): "paused",
    ("paused", "redrive.resume"): "running",
    ("running", "redrive.cancel"): "cancelled",
    ("paused", "redrive.cancel"): "cancelled",
    ("running", "redrive.finish"): "completed",
    ("paused", "redrive.finish"): "completed",
}


def check(evidence: Evidence) -> Iterator[str]:
    yield from _calls(evidence)
    yield from _rows_without_a_call(evidence)
    yield from _task_transitions(evidence)
    yield from _discards(evidence)


def _calls(evidence: Evidence) -> Iterator[str]:
    rows_by_call = grouped(evidence.stored.audit, lambda row: row.reason)
    in_doubt: set[tuple[str, ...]] = set()
    for asked in evidence.journals[Asked]:
        rows, answer = rows_by_call[asked.call], evidence.answers.get(asked.call)
        whole = len(asked.subjects) if asked.action == "dead_letter.retry" else 1
        change = (asked.action, *asked.subjects)
        if answer is None and asked.call in evidence.refused_calls:
            allowed = {0}
        elif answer is None:
            allowed = {0, whole}
            in_doubt.add(change)
        elif not answer.took_effect or (asked.action in _STEERING and change in in_doubt):
            # An earlier call that got no answer may have landed late, and left this one no work.
            allowed = {0, whole}
        else:
            allowed = {whole}
        if len(rows) not in allowed:
            yield f"{asked.call} ({asked.action}) has {len(rows)} rows, not {sorted(allowed)}"
        elif rows and not _rows_agree(asked, answer, rows):
            yield f"the rows of {asked.call} ({asked.action}) are not what was asked and answered"


def _rows_agree(asked: Asked, answer: Answered | None, rows: list[AuditRow]) -> bool:
    if any(row.action != asked.action or not row.identity.startswith("admin") for row in rows):
        return False
    if asked.action == "dead_letter.retry":
        retried = {row.subject for row in rows if row.detail["retried"]}
        same_ids = {row.subject for row in rows} == set(asked.subjects)
        return same_ids and (answer is None or retried == set(answer.retried))
    [row] = rows
    if answer is None:
        return True
    return answer.count == row.detail.get("count") and answer.task in ("", row.subject)


def _rows_without_a_call(evidence: Evidence) -> Iterator[str]:
    calls = {asked.call for asked in evidence.journals[Asked]}
    for row in evidence.stored.audit:
        own_doing = row.action == "token.create" or (
            row.identity == "supervisor" and row.action in ("redrive.pause", "redrive.finish")
        )
        if not own_doing and row.reason not in calls:
            yield f"nobody asked for {row}"


def _task_transitions(evidence: Evidence) -> Iterator[str]:
    """Replaying a task's rows must lead to its state, which covers calls that got no answer."""
    rows = evidence.task_rows
    states = {task.id: task.state for task in evidence.stored.tasks}
    for id in sorted(states.keys() | rows.keys()):
        state, actions = "absent", [row.action for row in rows[id]]
        for action in actions:
            state = _TRANSITIONS.get((state, action), "impossible")
        if state != states.get(id):
            yield f"task {id} is {states.get(id, 'missing')}, and its rows read {actions}"
    for answer in evidence.answers.values():
        if answer.task and answer.task not in states:
            yield f"{answer.call} was answered with task {answer.task}, which does not exist"


def _discards(evidence: Evidence) -> Iterator[str]:
    signs = {"dead_letter.discard": 1, "dead_letter.restore": -1}
    rows = (row for row in evidence.stored.audit if row.action in signs)
    audited = sum(signs[row.action] * row.detail["count"] for row in rows)
    discarded = sum(item.state == "discarded" for item in evidence.stored.items)
    if audited != discarded:
        yield f"{discarded} letters are discarded, and the rows come to {audited}"
