"""Finds the letters of one queue that the guard's allowance lets move."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_RESERVED, items, task_groups
from redrive.store.items.results import FAILED_IN_ITS_TASK
from redrive.store.letters.selection import Selection, look_ahead
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives.guard.allowance import Allowance
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, QueueGuard

_SOURCES = ("untried", "unmoved", "to_retry")
# Each search reads a bounded number of rows, so this bounds a step.
_MOST_SEARCHES = 5


@dataclass(slots=True)
class Pick:
    """What one search found. Move it before asking for the next."""

    source: str
    numbers: dict[Group, list[int]]
    exhausted: set[Group] = field(default_factory=set)
    """The groups that have no more in this source."""


@dataclass(frozen=True, slots=True)
class Picker:
    tx: Transaction
    task: int
    selection: Selection
    """Narrowed to the queue."""
    queue: QueueGuard
    ordered: bool

    def picks(self, groups: Sequence[Group], most: int) -> Iterator[Pick]:
        """Canaries go first, so that a large group cannot put off another's verdict."""
        allowance = Allowance(self.queue, groups, most)
        going = [group for group in groups if not group.stopped]
        probing = [group for group in going if not self.queue.is_flowing(group)]
        flowing = [group for group in going if self.queue.is_flowing(group)]
        yield from self._picks(probing, allowance, in_step=False)
        yield from self._picks(flowing, allowance, in_step=self.ordered)

    def _picks(self, groups: list[Group], allowance: Allowance, *, in_step: bool) -> Iterator[Pick]:
        """With `in_step`, a group that is out of room holds up the later letters of the others."""
        for source in _SOURCES:
            for _ in range(_MOST_SEARCHES):
                due = [group for group in groups if _next_source(group) == source]
                if not any(map(allowance.room, due)):
                    break
                wanted = due if in_step else [group for group in due if allowance.room(group)]
                search = self._search_unmoved if source == "unmoved" else self._search_held
                pick, held_up = search(source, wanted, allowance, in_step)
                yield pick
                if held_up:
                    return
            if in_step and any(_next_source(group) == source for group in groups):
                return

    def _search_unmoved(
        self, source: str, wanted: list[Group], allowance: Allowance, in_step: bool
    ) -> tuple[Pick, bool]:
        by_cause = {group.fingerprint: group for group in wanted}
        others = by_cause.pop(OTHER_CAUSES, None)
        of_them: ColumnElement[bool] = items.c.fingerprint.in_(by_cause)
        if others:
            of_them |= ~exists().where(
                task_groups.c.redrive == self.task,
                task_groups.c.queue == items.c.queue,
                task_groups.c.fingerprint == items.c.fingerprint,
            )
        after, horizon = min(group.cursor for group in wanted), self.selection.cutoff
        # Indexes hold a queue's letters in order, and a cause's. Other searches pass over letters.
        whole_queue = len(wanted) == self.queue.active_groups and not self.queue.stopped_groups
        one_cause = len(wanted) == len(by_cause) == 1
        if not (self.selection.filter.is_indexed and (whole_queue or one_cause)):
            horizon = look_ahead(self.tx, self.selection, after)
        query = select(items.c.number, items.c.fingerprint, items.c.death).where(
            *self.selection.matching(), of_them, items.c.death > after, items.c.death <= horizon
        )
        rows, is_all = self._first(query.order_by(items.c.death), wanted, allowance)
        pick = Pick(source, {group: [] for group in wanted})
        passed_over = _take(
            pick, rows, [by_cause.get(r[1], others) for r in rows], allowance, in_step
        )
        held_up = in_step and bool(passed_over)
        reached = horizon if is_all else rows[-1].death
        if held_up:
            reached = min(row.death for row in passed_over.values()) - 1
        for group in wanted:
            left = passed_over.get(group)
            group.cursor = max(group.cursor, reached if left is None else left.death - 1)
            if group.cursor >= self.selection.cutoff:
                pick.exhausted.add(group)
        return pick, held_up

    def _search_held(
        self, source: str, wanted: list[Group], allowance: Allowance, in_step: bool
    ) -> tuple[Pick, bool]:
        by_number = {group.number: group for group in wanted}
        query = select(items.c.number, items.c.task_group).where(
            *(ITEM_IS_RESERVED, items.c.redrive == self.task, items.c.held),
            items.c.task_group.in_(by_number),
            FAILED_IN_ITS_TASK if source == "to_retry" else ~FAILED_IN_ITS_TASK,
        )
        # Holding a letter gave it a new death number, so its last failure gives its place.
        rows, is_all = self._first(query.order_by(items.c.failure), wanted, allowance)
        pick = Pick(source, {group: [] for group in wanted})
        passed_over = _take(pick, rows, [by_number[row[1]] for row in rows], allowance, in_step)
        held_up = in_step and bool(passed_over)
        if is_all and not held_up:
            pick.exhausted = set(wanted).difference(passed_over)
        return pick, held_up

    def _first(
        self, query: Select[*tuple[Any, ...]], wanted: list[Group], allowance: Allowance
    ) -> tuple[Sequence[Any], bool]:
        """Some rows, and whether they are all. It reads extra if some may be passed over."""
        most = min(map(allowance.room, wanted))
        if len(wanted) > 1 and most < allowance.left:
            most = max(allowance.left, MAX_ENTRIES)
        rows = self.tx.execute(query.limit(most)).all()
        return rows, len(rows) < most


def _next_source(group: Group) -> str | None:
    return next((source for source in _SOURCES if getattr(group, source)), None)


def _take(
    pick: Pick, rows: Sequence[Any], owners: Sequence[Any], allowance: Allowance, in_step: bool
) -> dict[Group, Any]:
    """Adds the rows that there is room for. Returns each group's first row that was left."""
    passed_over: dict[Group, Any] = {}
    if len(rows) <= allowance.left and not in_step:
        # The groups do not compete for room, so each can be served in one go.
        by_group = defaultdict(list)
        for row, group in zip(rows, owners, strict=True):
            by_group[group].append(row)
        for group, its_rows in by_group.items():
            room = allowance.room(group)
            pick.numbers[group] = [row[0] for row in its_rows[:room]]
            allowance.take(group, len(pick.numbers[group]))
            if len(its_rows) > room:
                passed_over[group] = its_rows[room]
        return passed_over
    for row, group in zip(rows, owners, strict=True):
        if group in passed_over:
            continue
        if allowance.room(group):
            allowance.take(group)
            pick.numbers[group].append(row[0])
        else:
            passed_over[group] = row
            if in_step:
                break
    return passed_over
