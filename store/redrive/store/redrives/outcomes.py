"""Lists what became of each letter that a task moved, and deletes that once it is old."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, delete, exists, select, true, update

from redrive.store.callers import Caller, Scope
from redrive.store.db import schema
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import TASK_HAS_OUTCOMES, failures, outcomes, redrives, tallies
from redrive.store.errors import FailedPrecondition
from redrive.store.items import passes
from redrive.store.limits import error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.redrives import found_letters, in_flight, off_limits, task_errors, tasks
from redrive.store.retention import Retention
from redrive.store.values import Error, Micros, OutcomesState, RedriveResult

_DELETED_AT_ONCE = 5_000
_PASSES_DELETED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    result: RedriveResult
    decided_at: Micros | None = None
    error: Error | None = None
    fingerprint: str = ""


@reads
def list_outcomes(
    tx: Transaction, caller: Caller, id: str, result: RedriveResult | None, page: PageRequest
) -> tuple[Page[Outcome], list[Scope]]:
    """In item order, so a letter whose result is decided between two pages is listed once.

    The scopes are those that its errors come from.
    """
    pager = Pager("outcomes", page, start=0)
    found_task = tasks.find(tx, caller, id)
    if found_task.outcomes_state >= OutcomesState.BEING_DELETED and found_task.moved:
        raise FailedPrecondition(
            "OUTCOMES_DELETED",
            f"the outcomes of redrive {id} were deleted, as they were older than the server keeps"
            " them (--keep-outcomes); its counts and its receipt remain",
            task_id=id,
        )
    task = found_task.number
    found: dict[int, Outcome] = {}
    if result in (None, RedriveResult.IN_FLIGHT) and found_task.in_flight:
        for number, item_id in in_flight.after(tx, found_task, pager.after, pager.size + 1):
            found[number] = Outcome(item_id, RedriveResult.IN_FLIGHT)
    if result in (None, RedriveResult.RECOVERED, RedriveResult.FORWARDED):
        for each in passes.after(tx, task, result, pager.after, pager.size + 1):
            found[each.item] = Outcome(each.id, each.result, each.decided_at)
    if result is not RedriveResult.IN_FLIGHT:
        decided = (
            select(outcomes, failures.c.error_message)
            .outerjoin(failures, failures.c.number == outcomes.c.failure)
            .where(outcomes.c.redrive == task, outcomes.c.item > pager.after)
        )
        if result is not None:
            decided = decided.where(outcomes.c.result == result)
        for row in tx.execute(decided.order_by(outcomes.c.item).limit(pager.size + 1)):
            error = (
                None if row.error_type is None else Error(row.error_type, row.error_message or "")
            )
            found[row.item] = Outcome(
                row.item_id, RedriveResult(row.result), row.decided_at, error, row.fingerprint or ""
            )
    fitting = pager.fill(sorted(found.items()), _size)
    return fitting, found_task.selection.scopes


def delete_some(database: Transactions, retention: Retention) -> bool:
    """Returns whether it found anything to delete."""
    overdue = _overdue(database, retention)
    return overdue is not None and _delete_batch(database, *overdue)


@reads
def _overdue(tx: Transaction, retention: Retention) -> tuple[int, list[Any] | None] | None:
    """A task, and what its receipt takes from its outcomes."""
    is_settled = (
        in_flight.TASK_HAS_NONE,
        ~exists().where(tallies.c.redrive == redrives.c.number),
    )
    for state, keep in (
        (OutcomesState.BEING_DELETED, 0),
        (OutcomesState.KEPT, retention.outcomes),
        (OutcomesState.FROM_BEFORE_RETENTION, retention.old_outcomes),
    ):
        if keep is None:
            continue
        old = select(redrives.c.number).where(
            TASK_HAS_OUTCOMES,
            redrives.c.outcomes_state == state,
            redrives.c.finished_at <= tx.now - keep,
            *is_settled,
        )
        with tx.walking_indexes():
            task = tx.execute(old.order_by(redrives.c.finished_at).limit(1)).scalar()
        if task is not None:
            has_begun = state is OutcomesState.BEING_DELETED
            return task, None if has_begun else task_errors.leading_failure(tx, task)
    return None


@writes
def _delete_batch(tx: Transaction, task: int, leading_failure: list[Any] | None) -> bool:
    its_row = redrives.c.number == task
    columns = (redrives.c.outcomes_state, redrives.c.rule, redrives.c.keeps_rules_off)
    free = select(*columns).where(its_row).with_for_update(skip_locked=True)
    if (row := tx.execute(free).first()) is None:
        return False
    if row.keeps_rules_off:  # Until it is marked, only its outcomes say which letters failed in it.
        off_limits.mark_failed(tx, task, 0, _DELETED_AT_ONCE)
    elif row.rule and found_letters.forget_some(tx, task):
        return True
    more = _delete_first(tx, task, outcomes.c.item, _DELETED_AT_ONCE)
    more |= _delete_first(tx, task, schema.passes.c.first_item, _PASSES_DELETED_AT_ONCE)
    change = update(redrives).where(its_row)
    if row.outcomes_state < OutcomesState.BEING_DELETED:
        change = change.values(leading_failure=leading_failure)
    reached = OutcomesState.BEING_DELETED if more else OutcomesState.DELETED
    tx.execute(change.values(outcomes_state=reached))
    return True


def _delete_first(tx: Transaction, task: int, key: Column[int], most: int) -> bool:
    """Returns whether the task has more rows in the key's table."""
    its_own = key.table.c.redrive == task
    beyond = tx.execute(select(key).where(its_own).order_by(key).offset(most).limit(1)).scalar()
    tx.execute(delete(key.table).where(its_own, key < beyond if beyond else true()))
    return beyond is not None


def _size(outcome: Outcome) -> int:
    return error_size(outcome.error or Error()) + len(outcome.fingerprint.encode())
