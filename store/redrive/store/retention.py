"""Deletes finished and discarded items once they are old. Never a dead letter or an audit row."""

from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, and_, delete, exists, select

from redrive.store import spent_keys
from redrive.store.counts import finished
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import (
    ITEM_IS_FINISHED,
    contents,
    edits,
    failures,
    item_is,
    item_keys,
    items,
)
from redrive.store.db.schema import queues as queue_table
from redrive.store.db.sql import among
from redrive.store.limits import MAX_ENTRIES, MIB, check_span
from redrive.store.values import DAY, SECOND, ItemState, Micros

_MOST_BYTES_IN_A_BATCH = 16 * MIB
_WAS_DEAD = items.c.redriven | items.c.revived_in.is_not(None)


@dataclass(frozen=True, slots=True)
class Retention:
    finished: Micros = 7 * DAY
    discarded: Micros = 30 * DAY
    outcomes: Micros = 30 * DAY
    old_outcomes: Micros | None = None
    """Of tasks from before outcomes had a retention. None keeps them for good."""
    notices: Micros = 30 * DAY

    def check(self) -> None:
        for name, span in asdict(self).items():
            if span is not None:
                check_span(f"keep-{name.replace('_', '-')}", span, SECOND, 100 * 365 * DAY)

    @property
    def by_state(self) -> dict[ItemState, Micros]:
        finished = dict.fromkeys((ItemState.DONE, ItemState.FORWARDED), self.finished)
        return {
            **finished,
            **dict.fromkeys((ItemState.DISCARDED, ItemState.ERASED), self.discarded),
        }


@reads
def overdue(tx: Transaction, retention: Retention) -> list[tuple[str, ItemState]]:
    """The queues and states that have something to delete."""
    found = []
    for state in retention.by_state:
        any_old = exists().where(items.c.queue == queue_table.c.name, *_old(tx, retention, state))
        names = tx.execute(select(queue_table.c.name).where(any_old)).scalars()
        found += [(name, state) for name in names]
    return found


@writes
def delete_batch(tx: Transaction, retention: Retention, queue: str, state: ItemState) -> int:
    oldest = (
        select(items.c.number, items.c.size, items.c.kind)
        .where(items.c.queue == queue, *_old(tx, retention, state))
        .order_by(items.c.due_at)
        .limit(MAX_ENTRIES)
        .with_for_update(skip_locked=True)
    )
    room = _MOST_BYTES_IN_A_BATCH
    rows = [row for row in tx.execute(oldest).all() if (room := room - row.size) >= 0]
    numbers = [row.number for row in rows]
    finished.change(tx, ((queue, row.kind, state) for row in rows), None)
    if state in (ItemState.DONE, ItemState.FORWARDED):
        # An export of a letter that was discarded may be meant to bring it back.
        chosen = among(items.c.number, numbers)
        spent_keys.remember(tx, chosen, with_ids=and_(chosen, _WAS_DEAD))
    for column in (
        item_keys.c.item,
        edits.c.item,
        failures.c.item,
        contents.c.item,
        items.c.number,
    ):
        tx.execute(delete(column.table).where(among(column, numbers)))
    return len(numbers)


def _old(tx: Transaction, retention: Retention, state: ItemState) -> list[ColumnElement[bool]]:
    return [
        ITEM_IS_FINISHED,
        item_is(state),
        items.c.due_at < tx.now - retention.by_state[state],
        # A task may still be waiting to hear what became of a forwarded letter.
        items.c.redrive.is_(None),
    ]
