"""The letters that rules must leave alone, because they belong to somebody's task.

They are found by the task's own selection. An ended task would add a condition for good, so its
letters are marked in the background, and then the marks stand in for it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, exists, func, or_, select, true, union, update

from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import (
    OUTCOME_IS_FAILURE,
    TASK_KEEPS_RULES_OFF,
    items,
    outcomes,
    redrives,
    rules,
    task_letters,
)
from redrive.store.db.sql import among
from redrive.store.letters.selection import Selection, next_batch
from redrive.store.redrives.in_flight import TASK_HAS_NONE
from redrive.store.values import RedriveState

# Any more tasks than this keep rules off their whole queues, so that a statement stays small.
_MOST_CONDITIONS = 50
_MARKED_AT_ONCE = 2_000

MARK = update(items).values(left_alone=items.c.failure)
_IS_MARKED = func.coalesce(items.c.left_alone, 0) == items.c.failure
_TASKS = select(
    *(redrives.c[name] for name in ("number", "state", "rule", "keeps_rules_off")),
    *(redrives.c.selection, redrives.c.unguarded, redrives.c.moved, redrives.c.searched_through),
)
_OF_CONCERN = _TASKS.where(
    redrives.c.number.in_(
        union(
            select(redrives.c.number).where(redrives.c.active_digest.is_not(None)),
            select(redrives.c.number).where(TASK_KEEPS_RULES_OFF),
        )
    )
).order_by(redrives.c.number)


class Marking(NamedTuple):
    """How far the marking of one task has got: by death number, and then by failed item."""

    task: int
    selection: Selection
    death: int = 0
    item: int = 0


def stopped(tx: Transaction, queue: str | None) -> ColumnElement[bool]:
    """The letters of tasks that a person paused or cancelled."""
    return _letters_of(tx, [row for row in _tasks_in(tx, queue) if row.keeps_rules_off])


def taken(
    tx: Transaction, queue: str, *, by_rules_too: bool = True, lock: bool = False
) -> ColumnElement[bool]:
    """Also those of running tasks. With `lock`, a pause waits until this transaction has ended."""
    found = _tasks_in(tx, queue)
    held = [r.number for r in found if r.state == RedriveState.PAUSED and not r.keeps_rules_off]
    if lock and held:
        by_guard = select(redrives.c.number).where(among(redrives.c.number, held))
        tx.execute(by_guard.order_by(redrives.c.number).with_for_update(read=True)).all()
        found = _tasks_in(tx, queue)
    running = {r.number for r in found if r.state == RedriveState.RUNNING}
    running -= set() if by_rules_too else {row.number for row in found if row.rule}
    return _letters_of(tx, [row for row in found if row.keeps_rules_off or row.number in running])


def mark_some(database: Transactions, marking: Marking | None) -> Marking | None:
    """Call it again with what it returns. None says that nothing is left to mark."""
    if marking is not None and (further := _mark_batch(database, marking)):
        return further
    return _next_to_mark(database)


def mark_failed(tx: Transaction, task: int, after: int, most: int) -> int | None:
    """The next letters that failed in the task. Returns the number of the last one."""
    failed = select(outcomes.c.item, outcomes.c.failure).where(
        *_failed_in(task), outcomes.c.item > after
    )
    if not (some := tx.execute(failed.order_by(outcomes.c.item).limit(most)).all()):
        return None
    numbers, failures = [row.item for row in some], [row.failure or 0 for row in some]
    tx.execute(MARK.where(among(items.c.number, numbers), among(items.c.failure, failures)))
    return int(numbers[-1])


def mark_taken_back(tx: Transaction, selection: Selection) -> None:
    """For a task that has let its letters go, which gave them death numbers beyond its cutoff."""
    since = items.c.death > selection.cutoff, items.c.failure <= selection.cutoff
    tx.execute(MARK.where(*_without_searches(selection).matching(), *since))


def _tasks_in(tx: Transaction, queue: str | None) -> list[Any]:
    return [row for row in tx.execute(_OF_CONCERN) if not queue or _queue(row) in (None, queue)]


def _queue(row: Any) -> str | None:
    return row.selection["filter"].get("queue")  # type: ignore[no-any-return]


def _selection(tx: Transaction, row: Any) -> Selection:
    selection = Selection.from_json(row.selection)
    if row.searched_through is not None:  # Any of them may yet be found to match.
        return _without_searches(selection)
    if selection.listed_for and row.state == RedriveState.CANCELLED:
        has_list = exists().where(task_letters.c.redrive == row.number)
        if not tx.execute(select(has_list)).scalar():
            # It began under 0.1.0, so what it searched for is forgotten: it may have been any.
            return _without_searches(selection)
    return selection.cut_to_limit(tx, taken=row.moved) if row.unguarded else selection


def _without_searches(selection: Selection) -> Selection:
    return replace(selection, filter=selection.filter.without_searches(), listed_for=None)


def _failed_in(*tasks: int) -> list[ColumnElement[bool]]:
    return [outcomes.c.redrive.in_(tasks), OUTCOME_IS_FAILURE]


def _letters_of(tx: Transaction, tasks: list[Any]) -> ColumnElement[bool]:
    exact, others = tasks[:_MOST_CONDITIONS], set(map(_queue, tasks[_MOST_CONDITIONS:]))
    found = [_IS_MARKED, *(and_(*_selection(tx, row).conditions()) for row in exact)]
    if exact:
        is_its_last = outcomes.c.item == items.c.number, outcomes.c.failure == items.c.failure
        found.append(exists().where(*_failed_in(*(row.number for row in exact)), *is_its_last))
    if others:
        found.append(true() if None in others else items.c.queue.in_(others))
    return or_(*found)


@reads
def _next_to_mark(tx: Transaction) -> Marking | None:
    settled = _TASKS.where(
        TASK_KEEPS_RULES_OFF,
        redrives.c.finished_at.is_not(None),
        redrives.c.searched_through.is_(None),
        TASK_HAS_NONE,
        select(rules.c.name).exists(),
    )
    row = tx.execute(settled.order_by(redrives.c.number).limit(1)).first()
    return None if row is None else Marking(row.number, _selection(tx, row))


@writes
def _mark_batch(tx: Transaction, marking: Marking) -> Marking | None:
    if marking.death < marking.selection.cutoff:
        batch = next_batch(tx, marking.selection, marking.death, _MARKED_AT_ONCE)
        batch.run(tx, MARK)
        return marking._replace(death=batch.cursor)
    if last := mark_failed(tx, marking.task, marking.item, _MARKED_AT_ONCE):
        return marking._replace(item=last)
    its_row = redrives.c.number == marking.task
    tx.execute(update(redrives).where(its_row).values(keeps_rules_off=False))
    return None
