"""The two sides that the checks compare, with the look-ups that several of them need."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from chaos.journal import Journals
from chaos.plan import MAX_ATTEMPTS
from chaos.records import (
    REPORTED,
    TIMEOUT,
    Acknowledged,
    Answered,
    Failed,
    Handled,
    Settled,
    TimedOut,
)
from chaos.stored import AuditRow, Failure, Item, Outcome, Stored, Task

K = TypeVar("K")
V = TypeVar("V")


def grouped(values: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def is_fatal(failure: Failure) -> bool:
    return (
        failure.type in (REPORTED, TIMEOUT, "NonRetryableError") or failure.attempt >= MAX_ATTEMPTS
    )


def deaths_of(item: Item) -> list[Failure]:
    """A hold makes a letter dead too, but leaves nothing in its history."""
    return [failure for failure in item.history if is_fatal(failure)]


def last_failure(item: Item, by: float) -> Failure | None:
    return next((each for each in reversed(item.history) if each.failed_at <= by), None)


def is_last_attempt(call: Handled) -> bool:
    """Whether this verdict, once accepted, kills the item or blocks the stream."""
    return call.verdict in ("fatal", "timeout") or (
        call.verdict == "retry" and call.attempt >= MAX_ATTEMPTS
    )


@dataclass
class Evidence:
    journals: Journals
    stored: Stored

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for item in self.stored.items}

    @cached_property
    def acknowledgements(self) -> defaultdict[str, list[Acknowledged]]:
        return grouped(self.journals[Acknowledged], lambda each: each.call)

    @cached_property
    def answers(self) -> dict[str, Answered]:
        return {answer.call: answer for answer in self.journals[Answered]}

    @cached_property
    def refused_calls(self) -> set[str]:
        """Calls that are known to have changed nothing."""
        failures = grouped(self.journals[Failed], lambda failure: failure.call)
        return {call for call, each in failures.items() if not any(f.ambiguous for f in each)}

    @cached_property
    def accepted(self) -> list[Handled]:
        """Handler calls whose verdict the server acknowledged. Any other may or may not count."""
        receipts = {receipt for each in self.journals[Settled] for receipt in each.receipts}
        # A freeze can time out a handler that does not hang.
        return [
            replace(call, verdict="timeout") if call.receipt in self.timed_out else call
            for call in self.journals[Handled]
            if call.receipt in receipts
        ]

    @cached_property
    def timed_out(self) -> set[str]:
        return {receipt for each in self.journals[TimedOut] for receipt in each.receipts}

    @cached_property
    def accepted_by_item(self) -> defaultdict[str, list[Handled]]:
        return grouped((call for call in self.accepted if not call.stream), lambda call: call.id)

    def lives(self, id: str) -> list[list[Handled]]:
        """An item's accepted handler calls, split wherever it must have been brought back."""
        lives: list[list[Handled]] = []
        for call in self.accepted_by_item.get(id, []):
            last = lives[-1][-1] if lives else None
            if last and last.verdict == "retry" and last.attempt < call.attempt <= MAX_ATTEMPTS:
                lives[-1].append(call)
            else:
                lives.append([call])
        return lives

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.id: task for task in self.stored.tasks}

    @cached_property
    def outcomes_by_item(self) -> defaultdict[str, list[Outcome]]:
        """In the order in which the tasks had the letter."""
        in_order = sorted(self.stored.outcomes, key=lambda outcome: outcome.decided_at)
        return grouped(in_order, lambda outcome: outcome.item)

    @cached_property
    def outcomes_by_task(self) -> defaultdict[str, list[Outcome]]:
        return grouped(self.stored.outcomes, lambda outcome: outcome.task)

    def during(self, outcome: Outcome, moment: float) -> bool:
        """Whether the letter was this task's then. From the start to the move it was dead."""
        return self.tasks[outcome.task].started_at < moment <= outcome.decided_at

    @cached_property
    def task_rows(self) -> defaultdict[str, list[AuditRow]]:
        rows = (row for row in self.stored.audit if row.action.startswith("redrive."))
        return grouped(rows, lambda row: row.subject)

    def resumes(self, task: str) -> list[float]:
        return [row.at for row in self.task_rows[task] if row.action == "redrive.resume"]

    @cached_property
    def retry_rows(self) -> defaultdict[str, list[AuditRow]]:
        """By letter, the retries that found it dead."""
        rows = (row for row in self.stored.audit if row.action == "dead_letter.retry")
        return grouped((row for row in rows if row.detail["retried"]), lambda row: row.subject)
