"""What happens when time runs out: on a lease, or on the watch over a forwarded letter."""

from sqlalchemy import bindparam, case, exists, select, update

from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import ITEM_IS_WATCHED, item_is, items, stream_is, streams
from redrive.store.db.sql import among
from redrive.store.items import deaths
from redrive.store.items.locking import SELECT_ITEMS, Item
from redrive.store.items.results import Results
from redrive.store.limits import MAX_ENTRIES
from redrive.store.queues.retry_policy import LEASE_EXPIRED
from redrive.store.streams import cursors
from redrive.store.values import ItemState, StreamState
from redrive.store.work import watches
from redrive.store.work.settlement import release_items

EXPIRED_ITEM = (item_is(ItemState.PROCESSING), items.c.due_at <= bindparam("now"))
EXPIRED_STREAM = (stream_is(StreamState.LEASED), streams.c.due_at <= bindparam("now"))
_EXPIRED_WATCH = (ITEM_IS_WATCHED, items.c.due_at <= bindparam("now"))

_OLDEST_ITEMS = SELECT_ITEMS.order_by(items.c.due_at).limit(MAX_ENTRIES)
_OLDEST_STREAMS = cursors.SELECT_CURSORS.order_by(streams.c.due_at).limit(MAX_ENTRIES)
_ANYTHING_EXPIRED = select(
    exists().where(*EXPIRED_ITEM)
    | exists().where(*EXPIRED_STREAM)
    | exists().where(*_EXPIRED_WATCH)
)
_MARK_ITEMS = update(items).where(among(items.c.number)).values(suspect=items.c.isolated)
_MARK_STREAMS = (
    update(streams)
    .where(among(streams.c.number))
    .values(
        suspect_position=case(
            (streams.c.watermark < streams.c.isolated_through, streams.c.watermark + 1)
        )
    )
)


def sweep(database: Transactions) -> int:
    """Handles one bounded batch of whatever has expired, and returns its size."""
    return _sweep(database) if _anything_expired(database) else 0


@reads
def _anything_expired(tx: Transaction) -> bool:
    return bool(tx.execute(_ANYTHING_EXPIRED, {"now": tx.now}).scalar_one())


@writes
def _sweep(tx: Transaction) -> int:
    return expire_leases(tx) + _end_watches(tx)


def expire_leases(tx: Transaction) -> int:
    """Only work that ran alone loses an attempt. The rest is isolated, or if it was, suspect."""
    now = {"now": tx.now}
    query = _OLDEST_ITEMS.where(*EXPIRED_ITEM).with_for_update(skip_locked=True)
    expired = list(map(Item._make, tx.execute(query, now)))
    results = Results(tx)
    if shared := [item for item in expired if item.shared]:
        tx.execute(_MARK_ITEMS, {"numbers": [item.number for item in shared]})
        release_items(tx, shared, results, isolate=True)
    to_blame = [(item, LEASE_EXPIRED, item.due_at) for item in expired if not item.shared]
    deaths.fail_attempts(tx, to_blame, results)
    results.save()

    query = _OLDEST_STREAMS.where(*EXPIRED_STREAM).with_for_update(skip_locked=True)
    expired_streams = [cursors.Cursor(*row) for row in tx.execute(query, now)]
    if numbers := [cursor.number for cursor in expired_streams if cursor.shared]:
        tx.execute(_MARK_STREAMS, {"numbers": numbers})
    updates = cursors.CursorUpdates(tx)
    for cursor in expired_streams:
        updates.expire(cursor)
    updates.save()
    return len(expired) + len(expired_streams)


def _end_watches(tx: Transaction) -> int:
    query = _OLDEST_ITEMS.where(*_EXPIRED_WATCH).with_for_update(skip_locked=True)
    unreported = list(map(Item._make, tx.execute(query, {"now": tx.now})))
    watches.end(tx, unreported)
    return len(unreported)
