"""Sorts a guarded task's letters into the groups that its guard will judge."""

from collections import defaultdict
from typing import Any

from sqlalchemy import func, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items
from redrive.store.db.sql import among
from redrive.store.letters.selection import Selection
from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, new_group
from redrive.store.redrives.guard.window import CANARY
from redrive.store.values import ItemState

# A queue's other small groups are counted as one, so that a million causes need few rows.
SMALL_GROUPS_NAMED = 100


def groups_of(tx: Transaction, selection: Selection) -> list[Group]:
    """Each queue's small groups come first, and then its large ones, largest first."""
    size = func.count()
    causes = (
        select(
            *(selection.destination.label("queue"), items.c.fingerprint, size.label("size")),
            func.min(items.c.death).label("first"),
        )
        .where(*selection.conditions())
        .group_by(*selection.by_group)
        .subquery()
    )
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
    shown = select(ranked).where((ranked.c.size > CANARY) | (ranked.c.rank <= SMALL_GROUPS_NAMED))
    rows = sorted(tx.execute(shown), key=lambda row: (row.queue, row.size > CANARY, row.rank))
    samples = select(items.c.death, items.c.failure).where(
        item_is(ItemState.DEAD), among(items.c.death, [row.first for row in rows])
    )
    with tx.walking_indexes():
        failures = dict(tx.execute(samples).all())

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
