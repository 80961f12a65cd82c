"""What a rule does with dead letters.

A probe is one letter, moved with no task. In place of a task's number it has a negative one, so it
is watched like any redriven letter if a bridge forwards it. It is `held`, so it gets one attempt.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, case, delete, exists, false, func, or_, select, update

from redrive.store import topics
from redrive.store.counts import changes
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import (
    ITEM_IS_RESERVED,
    failures,
    item_is,
    items,
    outcomes,
    queues,
    tallies,
)
from redrive.store.db.sql import among
from redrive.store.items import deaths, locking, tries
from redrive.store.items.fingerprint import public_name
from redrive.store.items.results import Results
from redrive.store.items.revival import revival
from redrive.store.items.tries import SPEND, TRIES
from redrive.store.letters import search
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import LetterRequest
from redrive.store.redrives import lifecycle, off_limits
from redrive.store.rules.state import MOST_CAUSES, Cause, Count, ProbeResult, Rule, Verdict
from redrive.store.values import DAY, Error, ItemState

_IS_FREE = (item_is(ItemState.DEAD), items.c.parked == false(), items.c.redrive.is_(None))
# Poison often dies in a run, so probes must not take neighbours one after another.
_SCATTERED = items.c.number % 65_521 * 40_503 % 65_521
_ERRORS = select(failures.c.number, failures.c.error_type, failures.c.error_message)
_RECALLED_PROBES = select(items.c.number).where(ITEM_IS_RESERVED, items.c.redrive < 0)


@dataclass(frozen=True, slots=True)
class Letters:
    rule: Rule
    filter: DeadLetterFilter

    def count(self, tx: Transaction) -> list[Count]:
        rule, is_stopped = self.rule, off_limits.stopped(tx, self.filter.queue)
        sort = case((rule.max_tries <= TRIES, "given_up"), (is_stopped, "alone"), else_="to_try")
        wait = case((rule.max_tries - 1 > TRIES, rule.every), else_=DAY)
        each = select(
            *(items.c.queue, items.c.fingerprint, items.c.due_at, items.c.failure),
            *(sort.label("sort"), (items.c.due_at + wait).label("ready_at")),
        )
        found = each.where(*self._matching(tx)).subquery().c
        to_try, given_up = found.sort == "to_try", found.sort == "given_up"
        ready_at = func.min(found.ready_at).filter(to_try)
        untold = func.min(found.due_at).filter(given_up, found.due_at > rule.told_through)
        causes = select(
            *(found.queue, found.fingerprint),
            *(func.count().filter(which) for which in (to_try, given_up, found.sort == "alone")),
            *(ready_at, func.min(found.due_at).filter(to_try), untold, func.max(found.failure)),
        ).group_by(found.queue, found.fingerprint)
        urgency = case((ready_at <= tx.now, 0), (untold.is_not(None), 1), else_=2)
        first = causes.order_by(urgency, func.count().desc(), found.fingerprint).limit(MOST_CAUSES)
        counted = tx.execute(first).all()
        latest = _ERRORS.where(among(failures.c.number, [row[-1] for row in counted]))
        errors = {number: Error(*texts) for number, *texts in tx.execute(latest)}
        return [
            replace(Count(*row[:-1]), error=public_name(errors[row[-1]], row.fingerprint))
            for row in counted
        ]

    def untold(self, tx: Transaction) -> Sequence[Any]:
        query = select(
            items.c.queue, items.c.fingerprint, items.c.id.label("name"), items.c.due_at
        ).where(self.rule.max_tries <= TRIES, items.c.due_at > self.rule.told_through)
        return tx.execute(query.where(*self._matching(tx))).all()

    def choose(self, tx: Transaction, cause: Cause) -> Any:
        rule = self.rule
        is_ready = or_(
            (rule.max_tries - 1 > TRIES) & (items.c.due_at <= tx.now - rule.every),
            items.c.due_at <= max(tx.now - DAY, cause.passed_at),
        )
        is_ordered = tx.execute(select(queues.c.ordered).where(queues.c.name == cause.queue))
        in_order = is_ordered.scalar() and not cause.is_second_probe
        query = select(items.c.number, items.c.death).where(*self._to_try(tx, cause), is_ready)
        query = query.order_by(TRIES, items.c.death if in_order else _SCATTERED)
        return tx.execute(query.limit(1)).first()

    def send(self, tx: Transaction, cause: Cause, chosen: Any) -> dict[str, Any] | None:
        is_taken = off_limits.taken(tx, cause.queue, lock=True)
        its_row = items.c.number == chosen.number
        unchanged = select(items.c.id, items.c.failure).where(
            its_row, items.c.death == chosen.death, *_IS_FREE, ~is_taken
        )
        if not (row := tx.execute(unchanged.with_for_update(of=items, skip_locked=True)).first()):
            return None
        changes.note(tx, [chosen.number])
        mark = -tx.take_numbers(1)[0]
        probe = revival(tx.now, redriven=True).values(redrive=mark, task_group=None, **SPEND)
        tx.execute(probe.values(held=True).where(its_row))
        tx.wake(topics.queue(cause.queue))
        return {"name": row.id, "item": chosen.number, "mark": mark, "failure": row.failure}

    def verdict(self, tx: Transaction, cause: Cause) -> Verdict:
        columns = (items.c.state, items.c.redrive, items.c.failure, items.c.fingerprint)
        row = tx.execute(select(*columns).where(items.c.number == cause.probe["item"])).first()
        if row is None or row.failure is None:
            return Verdict(ProbeResult.UNKNOWN)
        if row.failure != cause.probe["failure"]:
            return Verdict(ProbeResult.FAILED, row.fingerprint)
        if row.redrive == cause.probe["mark"] and row.state != ItemState.DEAD:
            return Verdict(ProbeResult.UNDER_WAY)
        has_passed = row.state in (ItemState.DONE, ItemState.FORWARDED) and row.redrive is None
        return Verdict(ProbeResult.PASSED if has_passed else ProbeResult.UNKNOWN)

    def recover(self, database: Transactions, cause: Cause) -> str | None:
        """Returns the id of the task, if one is needed."""

        def has_more(tx: Transaction) -> bool:
            return bool(tx.execute(select(exists().where(*self._to_try(tx, cause)))).scalar())

        if not database.run(has_more, write=False):
            return None
        letters = LetterRequest(self._narrowed(cause), most_tries=self.rule.max_tries)
        request = lifecycle.StartRequest(letters, reason="A probe passed.", rule=self.rule.name)
        return lifecycle.start(database, self.rule.caller, request).id

    def _narrowed(self, cause: Cause) -> DeadLetterFilter:
        return replace(self.filter, queue=cause.queue, fingerprint=cause.fingerprint, all=False)

    def _matching(self, tx: Transaction, cause: Cause | None = None) -> list[ColumnElement[bool]]:
        filter = self._narrowed(cause) if cause else self.filter
        return [*search.run(tx, filter, tx.now).conditions(tx.now), *_IS_FREE]

    def _to_try(self, tx: Transaction, cause: Cause) -> list[ColumnElement[bool]]:
        is_taken = off_limits.taken(tx, cause.queue)
        return [*self._matching(tx, cause), self.rule.max_tries > TRIES, ~is_taken]


def take_back(tx: Transaction, probing: Sequence[Cause]) -> None:
    """Probes that no worker has yet are dead again."""
    marks = {cause.probe["item"]: cause.probe["mark"] for cause in probing}
    waiting = locking.SELECT_ITEMS.where(
        among(items.c.number, list(marks)),
        item_is(ItemState.PENDING),
        items.c.redriven,  # Not what a person retried.
    )
    found = map(locking.Item._make, tx.execute(waiting.with_for_update(skip_locked=True)))
    pending = [item for item in found if item.redrive == marks[item.number]]
    tries.give_back(tx, pending)
    deaths.recall(tx, pending, Results(tx))
    _free(tx, [item.number for item in pending])


def tidy(database: Transactions) -> None:
    """Clears what workers left for a probe as they would for a task, even once its rule is gone."""
    if _is_untidy(database):
        _tidy(database)


@reads
def _is_untidy(tx: Transaction) -> bool:
    return bool(tx.execute(select(exists().where(tallies.c.redrive < 0))).scalar())


@writes
def _tidy(tx: Transaction) -> None:
    # The tallies go first: whatever commits after that leaves one, and so brings another call.
    for table in (tallies, outcomes):
        tx.execute(delete(table).where(table.c.redrive < 0))
    _free(tx, tx.execute(_RECALLED_PROBES.with_for_update()).scalars().all())


def _free(tx: Transaction, numbers: Sequence[int]) -> None:
    if numbers:
        # A new death number keeps them out of the tasks and previews that passed them over.
        deaths.reinstate(tx, numbers)
        unreserve = update(items).values(redrive=None, held=False)
        tx.execute(unreserve.where(among(items.c.number, numbers)))
