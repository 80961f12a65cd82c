"""A filter pinned to a moment, and the bounded batches in which its letters are taken."""

import hashlib
import json
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Update, exists, false, func, select

from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items, task_letters
from redrive.store.items.tries import TRIES
from redrive.store.letters import search
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.values import Micros

# However few letters match, one transaction looks at no more than this many.
_LOOK_AHEAD = 10_000
NO_CUTOFF = 2**62


@dataclass(frozen=True, slots=True)
class Selection:
    """Exactly the letters that matched in one snapshot, less those that have changed since."""

    filter: DeadLetterFilter
    limit: int | None
    include_parked: bool
    as_of: Micros
    """What `failed_within` counts back from."""
    cutoff: int
    """The last death number it covers. A letter that dies again gets a later one."""
    most: int | None
    """The limit, or the count that a preview showed."""
    unfinished_writers: Sequence[int] = ()
    """Transactions that may commit deaths below the cutoff, which the snapshot did not see."""
    include_held: bool = False
    discarded_by: Micros | None = None
    """For discarded letters, which keep their death numbers: when the last was discarded."""
    to_queue: str | None = None
    listed_for: int | None = None
    """The task whose list in `task_letters` takes the place of the filter's searches."""
    most_tries: int | None = None
    """For a rule's task: it leaves out letters that rules have tried this often."""
    apart_from: ColumnElement[bool] | None = field(default=None, compare=False)
    """More letters to leave out, for one transaction. It is not stored."""

    @classmethod
    def of(
        cls,
        tx: Transaction,
        filter: DeadLetterFilter,
        limit: int | None = None,
        *,
        include_parked: bool,
        include_held: bool,
    ) -> "Selection":
        """Call it in a read, so that all its parts come from one snapshot."""
        writers = list(tx.unfinished_writers())
        in_state = item_is(filter.state)
        latest = select(items.c.death).where(in_state).order_by(items.c.death.desc())
        with tx.walking_indexes():
            cutoff = tx.execute(latest.limit(1)).scalar() or 0
        last_discard = select(func.max(items.c.due_at)).where(in_state)
        discarded_by = tx.execute(last_discard).scalar() if filter.discarded else None
        return cls(
            filter,
            limit,
            include_parked,
            tx.now,
            cutoff,
            limit,
            writers,
            include_held,
            discarded_by,
        )

    @classmethod
    def to_read(cls, tx: Transaction, filter: DeadLetterFilter) -> "Selection":
        """All that this read sees. It is of no use in a later transaction."""
        found = search.run(tx, filter, tx.now)
        return cls(found, None, True, tx.now, NO_CUTOFF, None, include_held=True)

    def searched(self, tx: Transaction, *, as_previewed: bool = False) -> "Selection":
        """Its conditions need this first, if it searches payloads."""
        found = search.run(tx, self.filter, self.as_of, as_previewed=as_previewed)
        return replace(self, filter=found)

    @property
    def has_cutoff(self) -> bool:
        return self.cutoff != NO_CUTOFF

    @property
    def is_counted(self) -> bool:
        """Whether counting it needs no scan."""
        narrower = (self.listed_for, self.most_tries, self.apart_from)
        return self.filter.is_counted and all(each is None for each in narrower)

    @property
    def digest(self) -> str:
        """Equal for two requests that should share a task."""
        canonical = [self.filter.narrowing(), self.limit, self.include_parked]
        canonical += [self.most_tries] if self.most_tries else []
        return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()

    def with_searches_hidden(self) -> "Selection":
        return replace(self, filter=self.filter.with_searches_hidden())

    @property
    def scopes(self) -> list[Scope]:
        """Where its letters are, and where they go."""
        there = [self.filter.scope._replace(queue=self.to_queue)] if self.to_queue else []
        return [self.filter.scope, *there]

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*self.matching(), *([items.c.death <= self.cutoff] if self.has_cutoff else [])]

    def matching(self) -> list[ColumnElement[bool]]:
        """The conditions without the cutoff."""
        if self.listed_for is None:
            found = self.filter.conditions(self.as_of)
        else:
            its_row = (
                task_letters.c.redrive == self.listed_for,
                task_letters.c.death == items.c.death,
            )
            is_listed = exists().where(*its_row)
            found = [
                item_is(self.filter.state),
                *self.filter.apart_from_searches(self.as_of),
                is_listed,
            ]
        if not self.include_parked:
            found.append(items.c.parked == false())
        if not self.include_held:
            found.append(items.c.redrive.is_(None))
        if self.unfinished_writers:
            found.append(func.coalesce(items.c.writer, 0).not_in(self.unfinished_writers))
        if self.discarded_by is not None:
            found.append(items.c.due_at <= self.discarded_by)
        if self.most_tries is not None:
            found.append(self.most_tries > TRIES)
        if self.apart_from is not None:
            found.append(~self.apart_from)
        return found

    def cut_to_limit(self, tx: Transaction, taken: int = 0) -> "Selection":
        """Ends at the last letter within the limit, so that no later one can take a place."""
        if self.limit is None:
            return self
        in_order = select(items.c.death).where(*self.conditions()).order_by(items.c.death)
        beyond = tx.execute(in_order.offset(self.limit - taken).limit(1)).scalar()
        return self if beyond is None else replace(self, cutoff=beyond - 1)

    def room(self, taken: int, wanted: int) -> int:
        return wanted if self.most is None else min(wanted, self.most - taken)

    def to_json(self) -> dict[str, Any]:
        stored = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        writers = list(self.unfinished_writers)
        return stored | {"filter": self.filter.to_json(), "unfinished_writers": writers}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Selection":
        return cls(**{**stored, "filter": DeadLetterFilter.from_json(stored["filter"])})


@dataclass(frozen=True, slots=True)
class Batch:
    """A span of death numbers, so that its letters can change without being fetched.

    Unlike a claim, it waits for a locked row: the lock's holder may roll back, and the cursor
    never comes back for a letter that it passed.
    """

    conditions: list[ColumnElement[bool]]
    size: int
    cursor: int
    """Every matching letter up to this death number is in this batch or an earlier one."""
    more: bool
    """Another matching letter was seen. If not, look on until `cursor` reaches the cutoff."""

    def run(self, tx: Transaction, change: Update) -> int:
        """Returns how many letters changed."""
        return tx.execute(change.where(*self.conditions)).rowcount if self.size else 0

    def lock(self, tx: Transaction) -> Sequence[int]:
        """Returns the letters' numbers, oldest death first."""
        in_order = select(items.c.number).where(*self.conditions).order_by(items.c.death)
        return tx.execute(in_order.with_for_update()).scalars().all()


def next_batch(tx: Transaction, selection: Selection, cursor: int, size: int) -> Batch:
    """Up to `size` letters after `cursor`, oldest death first. A size of 0 only looks ahead."""
    horizon = selection.cutoff if selection.filter.is_indexed else look_ahead(tx, selection, cursor)
    if (found := selection.filter.found) is not None:
        near = found[bisect(found, cursor) : bisect(found, horizon)]
        selection = replace(selection, filter=replace(selection.filter, found=near))
    ahead = [*selection.matching(), items.c.death > cursor]
    in_order = select(items.c.death).where(*ahead, items.c.death <= horizon)
    beyond = tx.execute(in_order.order_by(items.c.death).offset(size).limit(1)).scalar()
    reached = horizon if beyond is None else beyond - 1
    return Batch([*ahead, items.c.death <= reached], size, reached, more=beyond is not None)


def first_queue(tx: Transaction, selection: Selection) -> str | None:
    in_order = select(items.c.queue).where(*selection.conditions()).order_by(items.c.death)
    return selection.to_queue or selection.filter.queue or tx.execute(in_order.limit(1)).scalar()


def look_ahead(tx: Transaction, selection: Selection, cursor: int) -> int:
    """The death number up to which one transaction may search for matches."""
    ahead = select(items.c.death).where(
        *selection.filter.indexed_conditions(), items.c.death > cursor
    )
    last = tx.execute(ahead.order_by(items.c.death).offset(_LOOK_AHEAD).limit(1)).scalar()
    return min(last or selection.cutoff, selection.cutoff)
