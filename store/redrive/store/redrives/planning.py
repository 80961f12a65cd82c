"""Sorts a guarded task's letters into the groups that its guard will judge."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Select, Subquery, func, literal, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items
from redrive.store.db.sql import Name, among, total
from redrive.store.letters import counting
from redrive.store.letters.counting import Sources
from redrive.store.letters.selection import Selection
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, new_group
from redrive.store.redrives.guard.window import CANARY
from redrive.store.values import ItemState

# A queue's other small groups are counted as one, so that a million causes need few rows.
SMALL_GROUPS_NAMED = 100


def causes_in(sources: Sources, selection: Selection) -> Subquery:
    """By the queue that they are delivered to, since that is what the guard judges."""
    counts, to_queue = sources.counts().c, selection.to_queue
    return (
        select(
            (counts.queue if to_queue is None else literal(to_queue, Name)).label("queue"),
            counts.fingerprint,
            total(counts.letters).label("size"),
            func.min(counts.first_death).label("first"),
        )
        .group_by(counts.fingerprint, *([] if to_queue else [counts.queue]))
        .subquery()
    )


def _named_causes(causes: Subquery) -> Select[*tuple[Any, ...]]:
    is_large = causes.c.size > CANARY
    by_size: dict[str, Any] = {"partition_by": (causes.c.queue, is_large)}
    ranked = select(
        *causes.c,
        func.row_number()
        .over(order_by=(causes.c.size.desc(), causes.c.first), **by_size)
        .label("rank"),
        func.sum(causes.c.size).over(**by_size).label("total"),
        func.min(causes.c.first).over(**by_size).label("first_of_all"),
    ).subquery()
    return select(ranked).where((ranked.c.size > CANARY) | (ranked.c.rank <= SMALL_GROUPS_NAMED))


def groups_of(tx: Transaction, selection: Selection) -> list[Group]:
    """Each queue's small groups come first, and then its large ones, largest first."""
    with counting.sources(tx, selection) as sources:
        found = tx.execute(_named_causes(causes_in(sources, selection))).all()
    rows = sorted(found, key=lambda row: (row.queue, row.size > CANARY, row.rank))
    samples = select(items.c.death, items.c.failure).where(
        item_is(ItemState.DEAD), among(items.c.death, [row.first for row in rows])
    )
    with tx.walking_indexes():
        failures = dict(tx.execute(samples.order_by(items.c.death)).all())

    groups: list[Group] = []
    named: dict[str, int] = defaultdict(int)
    for row in rows:
        group = new_group(len(groups), row.queue, row.fingerprint, row.size)
        group.cursor, group.sample = row.first - 1, failures.get(row.first)
        groups.append(group)
        if row.size <= CANARY:
            named[row.queue] += row.size
            if row.rank == SMALL_GROUPS_NAMED and (left := int(row.total) - named[row.queue]):
                others = new_group(len(groups), row.queue, OTHER_CAUSES, left)
                others.cursor = row.first_of_all - 1
                groups.append(others)
    return groups
