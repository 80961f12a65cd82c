"""Finds the letters of one queue that the guard's allowance lets move."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_RESERVED, items, task_groups
from redrive.store.db.sql import among
from redrive.store.items.results import FAILED_IN_ITS_TASK
from redrive.store.letters.selection import Selection, look_ahead
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives.guard.allowance import Allowance
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, QueueGuard
from redrive.store.values import ItemState

_SOURCES = ("untried", "unmoved", "to_retry")
# Each search reads a bounded number of rows, so this bounds a step.
_MOST_SEARCHES = 5


@dataclass(slots=True)
class Pick:
    """What one search found. Move it before asking for the next."""

    source: str
    counts: Counter[Group]
    conditions: list[ColumnElement[bool]]
    """They find exactly these letters, unless another transaction has taken some."""
    reached: int | None
    """The place up to which the search looked, or None if it looked at all there is."""
    passed_over: dict[Group, int] = field(default_factory=dict)
    """For each group that ran out of room, the place of its first letter that stays."""
    exhausted: set[Group] = field(default_factory=set)
    """The groups that have no more in this source."""


@dataclass(frozen=True, slots=True)
class Picker:
    tx: Transaction
    task: int
    selection: Selection
    """Narrowed to the letters that go to the queue."""
    queue: QueueGuard
    allowance: Allowance

    def picks(self, groups: Sequence[Group], *, ordered: bool) -> Iterator[Pick]:
        """Canaries go first, so that a large group cannot put off another's verdict."""
        going = [group for group in groups if not group.stopped]
        probing = [group for group in going if not self.queue.is_flowing(group)]
        flowing = [group for group in going if self.queue.is_flowing(group)]
        yield from self._picks(probing, in_step=False)
        yield from self._picks(flowing, in_step=ordered)

    def _picks(self, groups: list[Group], *, in_step: bool) -> Iterator[Pick]:
        """With `in_step`, a group that is out of room holds up the later letters of the others."""
        for source in _SOURCES:
            for _ in range(_MOST_SEARCHES):
                due = [group for group in groups if _next_source(group) == source]
                if not (with_room := list(filter(self.allowance.room, due))):
                    break
                wanted = due if in_step else with_room
                if source == "unmoved":
                    pick = self._search_unmoved(wanted, in_step)
                else:
                    pick = self._search_held(source, wanted, in_step)
                yield pick
                if in_step and pick.passed_over:
                    return
            if in_step and any(_next_source(group) == source for group in groups):
                return

    def _search_unmoved(self, wanted: list[Group], in_step: bool) -> Pick:
        by_cause = {group.fingerprint: group for group in wanted}
        after, horizon = min(group.cursor for group in wanted), self.selection.cutoff
        # Indexes hold a queue's letters in order, and a cause's. Other searches pass over letters.
        whole_queue = len(wanted) == self.queue.active_groups and not self.queue.stopped_groups
        one_cause = len(wanted) == 1 and OTHER_CAUSES not in by_cause
        by_cause_index = one_cause and self.selection.filter.queue is not None
        if not (self.selection.filter.is_indexed and (whole_queue or by_cause_index)):
            horizon = look_ahead(self.tx, self.selection, after)
        ahead = [*self.selection.matching(), items.c.death > after]
        if one_cause or not whole_queue:
            of_them: ColumnElement[bool] = items.c.fingerprint.in_(by_cause)
            if OTHER_CAUSES in by_cause:
                of_them |= ~exists().where(
                    task_groups.c.redrive == self.task,
                    task_groups.c.queue == self.queue.queue,
                    task_groups.c.fingerprint == items.c.fingerprint,
                )
            ahead.append(of_them)

        def owner(fingerprint: str) -> Group:
            return by_cause.get(fingerprint) or by_cause[OTHER_CAUSES]

        pick = self._whole_span(ahead, horizon, wanted, owner)
        if pick is None:
            query = select(items.c.number, items.c.fingerprint, items.c.death)
            query = query.where(*ahead, items.c.death <= horizon).order_by(items.c.death)
            pick = self._one_by_one("unmoved", query, owner, in_step)
            # Adding 0 to a column keeps the planner on the primary key.
            pick.conditions.append(items.c.death + 0 <= horizon)
        for group in wanted:
            stays = pick.passed_over.get(group)
            looked_at = horizon if pick.reached is None else pick.reached
            group.cursor = max(group.cursor, looked_at if stays is None else stays - 1)
        pick.exhausted = {group for group in wanted if group.cursor >= self.selection.cutoff}
        return pick

    def _search_held(self, source: str, wanted: list[Group], in_step: bool) -> Pick:
        by_number = {group.number: group for group in wanted}
        # Holding a letter gave it a new death number, so its last failure gives its place.
        query = select(items.c.number, items.c.task_group, items.c.failure).where(
            *(ITEM_IS_RESERVED, items.c.redrive == self.task, items.c.held),
            items.c.task_group.in_(by_number),
            FAILED_IN_ITS_TASK if source == "to_retry" else ~FAILED_IN_ITS_TASK,
        )
        pick = self._one_by_one(
            source, query.order_by(items.c.failure), by_number.__getitem__, in_step
        )
        pick.conditions += [items.c.redrive + 0 == self.task, items.c.held]
        if pick.reached is None:
            pick.exhausted = set(wanted).difference(pick.passed_over)
        return pick

    def _whole_span(
        self,
        ahead: list[ColumnElement[bool]],
        horizon: int,
        wanted: list[Group],
        owner: Callable[[Any], Group],
    ) -> Pick | None:
        """The next letters without fetching them, if every group has room for its share."""
        most = self.allowance.room(wanted[0]) if len(wanted) == 1 else self.allowance.left
        span = select(items.c.fingerprint, items.c.death).where(*ahead, items.c.death <= horizon)
        first = span.order_by(items.c.death).limit(most).subquery()
        by_cause = select(first.c.fingerprint, func.count(), func.max(first.c.death))
        rows = self.tx.execute(by_cause.group_by(first.c.fingerprint)).all()
        counts: Counter[Group] = Counter()
        for fingerprint, count, _ in rows:
            counts[owner(fingerprint)] += count
        if not self.allowance.take_all(counts):
            return None
        last = max(row[2] for row in rows) if counts.total() == most else horizon
        return Pick("unmoved", counts, [*ahead, items.c.death <= last], last)

    def _one_by_one(
        self, source: str, query: Any, owner: Callable[[Any], Group], in_step: bool
    ) -> Pick:
        """`query` gives each letter's number, a key for `owner`, and its place, in order."""
        most = max(self.allowance.left, MAX_ENTRIES)
        rows = self.tx.execute(query.limit(most)).all()
        pick = Pick(source, Counter(), [], rows[-1][2] if len(rows) == most else None)
        numbers = []
        for number, key, place in rows:
            group = owner(key)
            if self.allowance.room(group):
                self.allowance.take(group)
                pick.counts[group] += 1
                numbers.append(number)
                continue
            pick.passed_over.setdefault(group, place)
            if in_step or not self.allowance.left:
                pick.reached = place - 1
                break
        pick.conditions = [among(items.c.number, numbers), items.c.state + 0 == ItemState.DEAD]
        return pick


def _next_source(group: Group) -> str | None:
    return next((source for source in _SOURCES if getattr(group, source)), None)
