"""Counts finished items. Each write adds its own rows, and the supervisor adds those up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from sqlalchemy import delete, func, select

from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import finished_counts
from redrive.store.db.sql import total
from redrive.store.limits import MAX_ENTRIES
from redrive.store.values import ItemState

# A queue, a kind and a state.
Sort: TypeAlias = tuple[str, int, int]

_MOST_ROWS_FOR_A_QUEUE = 50
_MOST_ROWS_AT_ONCE = 5_000

_c = finished_counts.c
_SORT = (_c.queue, _c.kind, _c.state)


def change(tx: Transaction, before: Iterable[Sort], state: ItemState | None) -> None:
    """Items of these sorts enter the state, or with None are deleted."""
    changes: Counter[Sort] = Counter()
    for (queue, kind, was), count in Counter(before).items():
        changes[queue, kind, was] -= count
        changes[queue, kind, state or 0] += count
    add(tx, changes)


def read(tx: Transaction, queues: Sequence[str]) -> Sequence[Any]:
    """Rows of a sort and its count."""
    query = select(*_SORT, total(_c["count"])).where(_c.queue.in_(queues))
    return tx.execute(query.group_by(*_SORT)).all()


def add_up(database: Transactions) -> bool:
    """Returns whether more rows are known to wait."""
    crowded = _crowded_queues(database)
    return bool(crowded) and _add_up(database, crowded)


@reads
def _crowded_queues(tx: Transaction) -> Sequence[str]:
    crowded = select(_c.queue).group_by(_c.queue).having(func.count() > _MOST_ROWS_FOR_A_QUEUE)
    return tx.execute(crowded.limit(MAX_ENTRIES)).scalars().all()


@writes
def _add_up(tx: Transaction, queues: Sequence[str]) -> bool:
    some = select(_c.number).where(_c.queue.in_(queues)).limit(_MOST_ROWS_AT_ONCE)
    take = delete(finished_counts).where(_c.number.in_(some.with_for_update(skip_locked=True)))
    rows = tx.execute(take.returning(*_SORT, _c["count"])).all()
    sums: Counter[Sort] = Counter()
    for queue, kind, state, count in rows:
        sums[queue, kind, state] += count
    add(tx, sums)
    return len(rows) >= _MOST_ROWS_AT_ONCE


def add(tx: Transaction, changes: Mapping[Sort, int]) -> None:
    rows = [
        {"queue": queue, "kind": kind, "state": state, "count": count}
        for (queue, kind, state), count in changes.items()
        if count and state >= ItemState.DONE
    ]
    tx.insert(finished_counts, rows)
