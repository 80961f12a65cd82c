"""Removes the queue that `redrive-server doctor` makes for its round trip."""

from sqlalchemy import delete

from redrive.store.db import schema
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import contents, finished_counts, item_is, items, queues
from redrive.store.values import ItemState


@writes
def remove_queue(tx: Transaction, name: str) -> None:
    """For a queue whose items had no keys, failures or streams."""
    for state in (
        item_is(ItemState.PENDING),
        item_is(ItemState.PROCESSING),
        schema.ITEM_IS_FINISHED,
    ):
        erase = delete(items).where(items.c.queue == name, state).returning(items.c.number)
        tx.execute(delete(contents).where(contents.c.item.in_(tx.execute(erase).scalars().all())))
    tx.execute(delete(finished_counts).where(finished_counts.c.queue == name))
    tx.execute(delete(queues).where(queues.c.name == name))
