"""Lists what became of each letter that a task moved."""

from dataclasses import dataclass

from sqlalchemy import select

from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import failures, items, outcomes
from redrive.store.limits import error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.redrives import tasks
from redrive.store.values import Error, Micros, RedriveResult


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
    task = found_task.number
    found: dict[int, Outcome] = {}
    if result in (None, RedriveResult.IN_FLIGHT):
        in_flight = select(items.c.number, items.c.id).where(
            items.c.redrive == task, items.c.number > pager.after
        )
        for number, item_id in tx.execute(in_flight.order_by(items.c.number).limit(pager.size + 1)):
            found[number] = Outcome(item_id, RedriveResult.IN_FLIGHT)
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


def _size(outcome: Outcome) -> int:
    return error_size(outcome.error or Error()) + len(outcome.fingerprint.encode())
