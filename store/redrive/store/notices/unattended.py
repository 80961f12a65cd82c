"""Finds queues whose work no worker takes. A queue is told of once, until it is claimed from."""

from sqlalchemy import bindparam, exists, false, func, select

from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_is, items, queues, stream_is, streams
from redrive.store.notices.facts import Fact
from redrive.store.notices.memory import Memory
from redrive.store.values import MINUTE, NOTICES_SOURCE, SECOND, ItemState, Micros, StreamState

AFTER = 5 * MINUTE
# After an outage of the servers every queue looks unattended, until its workers have reconnected.
_GRACE = 30 * SECOND

_LONG_AGO = bindparam("long_ago", type_=queues.c.last_claim_at.type)
_LAST_CLAIM = func.coalesce(queues.c.last_claim_at, 0)
# Letters that a redrive moved are left out: it pauses by itself, and says so.
_ITEM_WAITS = exists().where(
    item_is(ItemState.PENDING),
    items.c.queue == queues.c.name,
    items.c.redriven == false(),
    items.c.due_at < _LONG_AGO,
)
_READY_WAITS, _BACKED_OFF_WAITS = (
    exists().where(
        stream_is(state),
        streams.c.queue == queues.c.name,
        streams.c.due_at < _LONG_AGO,
        streams.c.source != NOTICES_SOURCE,
    )
    for state in (StreamState.READY, StreamState.BACKING_OFF)
)
_UNATTENDED = select(queues.c.name, _LAST_CLAIM).where(
    ~queues.c.paused,
    _LAST_CLAIM < _LONG_AGO,
    _ITEM_WAITS | _READY_WAITS | _BACKED_OFF_WAITS,
    # A worker that is busy with slow work does not claim, but it does hold leases.
    queues.c.name.not_in(select(items.c.queue).where(item_is(ItemState.PROCESSING))),
    queues.c.name.not_in(select(streams.c.queue).where(stream_is(StreamState.LEASED))),
)


def waiting_since(tx: Transaction, memory: Memory) -> dict[str, Micros]:
    """Brings `memory` up to date, and returns the queues that have yet to be told of."""
    before, memory.unattended = memory.unattended, {}
    for queue, last_claim in tx.execute(_UNATTENDED, {"long_ago": tx.now - AFTER}):
        is_known = queue in before and before[queue][0] == last_claim
        memory.unattended[queue] = before[queue] if is_known else (last_claim, tx.now + _GRACE)
    return {
        queue: since
        for queue, (_, since) in memory.unattended.items()
        if since is not None and since <= tx.now
    }


def take(memory: Memory, names: list[str]) -> list[Fact]:
    for queue in names:
        memory.unattended[queue] = (memory.unattended[queue][0], None)
    return [Fact(Scope(queue), {"queues": 1}) for queue in names]
