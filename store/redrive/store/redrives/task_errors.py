"""What a task's letters failed with. The task keeps no error text, so it is read from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select, union_all

from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_RESERVED, OUTCOME_IS_FAILURE, failures, items, outcomes
from redrive.store.db.sql import among
from redrive.store.items.results import FAILED_IN_ITS_TASK
from redrive.store.redrives.guard.window import Window
from redrive.store.redrives.tasks import Task
from redrive.store.values import Error


@dataclass(frozen=True, slots=True)
class TaskErrors:
    leading: Error | None = None
    leading_count: int = 0
    headlines: dict[str, str] = field(default_factory=dict)
    """By the public names that the task's details use."""

    def spelled_out(self, detail: str) -> str:
        for public, headline in self.headlines.items():
            detail = detail.replace(public, headline)
        return detail


def read(tx: Transaction, task: Task, windows: Iterable[Window]) -> TaskErrors:
    if not task.failed_again and not task.held:
        return TaskErrors()
    if task.leading_failure:
        count, failure, type = task.leading_failure
        message = select(failures.c.error_message).where(failures.c.number == failure)
        return TaskErrors(Error(type, tx.execute(message).scalar() or ""), count)
    named = {
        each.recent_errors[0][1]: each.recent_errors[0][0] for each in windows if each.recent_errors
    }
    decided = (outcomes.c.redrive == task.number, OUTCOME_IS_FAILURE)
    failed = union_all(
        select(outcomes.c.fingerprint, outcomes.c.failure).where(*decided),
        select(items.c.fingerprint, items.c.failure).where(
            items.c.redrive == task.number, ITEM_IS_RESERVED, FAILED_IN_ITS_TASK
        ),
    ).subquery()
    cause = failed.c.fingerprint
    by_cause = select(cause, func.count(), func.max(failed.c.failure)).group_by(cause)
    with tx.walking_indexes():
        causes = tx.execute(by_cause.order_by(func.count().desc(), cause).limit(1)).all()
        if not causes:
            return TaskErrors()
        leading, count, _ = causes[0]
        if others := set(named.values()) - {leading}:
            causes = [*causes, *tx.execute(by_cause.where(cause.in_(others)))]
        latest = {failure: fingerprint for fingerprint, _, failure in causes if failure}
        texts = select(failures.c.number, failures.c.error_type, failures.c.error_message)
        samples = {
            latest[number]: Error(type, message)
            for number, type, message in tx.execute(
                texts.where(among(failures.c.number, list(latest)))
            )
        }
        headlines = {
            name: samples[each].headline for name, each in named.items() if each in samples
        }
        if leading not in samples:
            kept = select(outcomes.c.error_type).where(*decided, outcomes.c.fingerprint == leading)
            samples[leading] = Error(tx.execute(kept.limit(1)).scalar_one())
    return TaskErrors(samples[leading], count, headlines)


def leading_failure(tx: Transaction, task: int) -> list[Any] | None:
    """What `read` needs in place of an ended task's outcomes: a count, a failure and its type."""
    failed, cause = (outcomes.c.redrive == task, OUTCOME_IS_FAILURE), outcomes.c.fingerprint
    by_cause = select(cause, func.count(), func.max(outcomes.c.failure)).where(*failed)
    commonest = by_cause.group_by(cause).order_by(func.count().desc(), cause)
    if (found := tx.execute(commonest.limit(1)).first()) is None:
        return None
    leading, count, failure = found
    types = select(outcomes.c.error_type).where(*failed, cause == leading)
    latest = types.order_by(outcomes.c.failure.desc().nulls_last()).limit(1)
    return [count, failure, tx.execute(latest).scalar_one()]
