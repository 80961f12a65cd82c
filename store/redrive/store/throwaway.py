"""What `ThrowawayServer` does to its database: erase it, skip waits, and see what is left."""

from sqlalchemy import delete, exists, select, update

from redrive.store import topics
from redrive.store.db import schema
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import item_is, items, queues, stream_is, streams
from redrive.store.values import ItemState, StreamState


@reads
def holds_data(tx: Transaction) -> bool:
    tables = (queues, schema.sources)
    return any(tx.execute(select(table).limit(1)).first() for table in tables)


@writes
def erase_everything(tx: Transaction, keep_token_digest: str) -> None:
    # Rules and tasks first: that waits for a batch under way, and leaves none to start another.
    tx.execute(delete(schema.rules))
    tx.execute(delete(schema.redrives))
    tx.execute(delete(schema.notice_memory))  # Likewise for a notice or a recount under way.
    tx.execute(update(schema.installation).values(recounts=schema.installation.c.recounts + 1))
    for table in schema.metadata.sorted_tables:
        if table is schema.tokens:
            tx.execute(delete(table).where(table.c.digest != keep_token_digest))
        elif table is not schema.installation:
            tx.execute(delete(table))


@writes
def skip_waits(tx: Transaction) -> None:
    """Ends every delay and backoff."""
    for table, waiting in (
        (items, item_is(ItemState.PENDING)),
        (streams, stream_is(StreamState.BACKING_OFF)),
    ):
        hurry = update(table).where(waiting, table.c.due_at > tx.now).values(due_at=tx.now)
        for queue in tx.execute(hurry.returning(table.c.queue)).scalars():
            tx.wake(topics.queue(queue))


@reads
def unfinished_work(tx: Transaction) -> list[str]:
    """Names what is still to be done, apart from what waits for an operator."""
    busy_item = items.c.state.in_([ItemState.PENDING, ItemState.PROCESSING])
    busy_stream = streams.c.state.not_in([StreamState.CAUGHT_UP, StreamState.BLOCKED])
    busy_queues = select(queues.c.name).where(
        ~queues.c.paused,
        exists().where(items.c.queue == queues.c.name, busy_item)
        | exists().where(streams.c.queue == queues.c.name, busy_stream),
    )
    running = select(schema.redrives.c.id).where(schema.TASK_IS_RUNNING)
    return [
        *(f"queue {name!r}" for name in tx.execute(busy_queues).scalars()),
        *(f"redrive {id}" for id in tx.execute(running).scalars()),
    ]
