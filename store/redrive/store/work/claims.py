"""Hands out a queue's due work under a lease."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sqlalchemy import ColumnElement, bindparam, exists, false, select, true, update

from redrive.store import ids
from redrive.store.callers import Caller
from redrive.store.db import schema
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import contents, item_is, items, stream_is, streams
from redrive.store.db.sql import Address, among, at_addresses, constant, read_headers
from redrive.store.items.deliveries import DEFAULT_LEASE, Delivery, check_lease
from redrive.store.limits import MAX_ENTRIES, check_name, check_range
from redrive.store.queues import settings as queue_settings
from redrive.store.values import SECOND, ItemState, Kind, Micros, StreamState
from redrive.store.work import expiry, stream_claims
from redrive.store.work.claim_budget import ClaimBudget

# Of every eight claims in a row that leave work behind, one serves redriven letters first, and
# one the streams that have waited longest, whatever their priority.
FAIR_TURN = 8
_TURN_OF_REDRIVEN, _TURN_OF_LONGEST_WAITING = 6, 7
_ACTIVITY_RESOLUTION = SECOND


@dataclass(frozen=True, slots=True)
class ClaimRequest:
    queue: str
    max_deliveries: int = 1
    lease: Micros = DEFAULT_LEASE
    concurrent: bool = False
    """The caller may run other work beside this claim's."""


@dataclass(frozen=True, slots=True)
class Claimed:
    deliveries: list[Delivery]
    full: bool = False
    """Work may have been left behind."""
    next_due_in: Micros | None = None
    """When there are no deliveries: how long until known work comes due."""


class _ClaimSource(Enum):
    LIVE = auto()
    STREAMS = auto()
    REDRIVEN = auto()


def _pending_in(source: _ClaimSource) -> list[ColumnElement[bool]]:
    return [
        item_is(ItemState.PENDING),
        items.c.queue == bindparam("queue"),
        items.c.redriven == (true() if source is _ClaimSource.REDRIVEN else false()),
    ]


def _earliest(due_at: ColumnElement[int], *conditions: ColumnElement[bool]) -> ColumnElement[int]:
    return select(due_at).where(*conditions).order_by(due_at).limit(constant(1)).scalar_subquery()


def _earliest_stream(state: StreamState) -> ColumnElement[int]:
    return _earliest(streams.c.due_at, stream_is(state), streams.c.queue == bindparam("queue"))


# One look at the head of every index, so that the claim runs only the statements it needs.
_QUEUE_STATE = select(
    schema.queues.c.paused,
    schema.queues.c.last_claim_at,
    schema.queues.c.last_live_claim_at,
    _earliest(items.c.due_at, *_pending_in(_ClaimSource.LIVE)).label("live"),
    _earliest(items.c.due_at, *_pending_in(_ClaimSource.REDRIVEN)).label("redriven"),
    _earliest_stream(StreamState.READY).label("ready"),
    _earliest_stream(StreamState.BACKING_OFF).label("backing_off"),
    (exists().where(*expiry.EXPIRED_ITEM) | exists().where(*expiry.EXPIRED_STREAM)).label(
        "has_expired"
    ),
).where(schema.queues.c.name == bindparam("queue"))

_CANDIDATES = {
    source: select(items.c.number, items.c.size, items.c.isolated, items.c.id)
    .add_columns(items.c.kind, items.c.attempts, items.c.parked, Address(items.c.number))
    .where(*_pending_in(source), items.c.due_at <= bindparam("now"))
    .order_by(items.c.due_at, items.c.number)
    .limit(bindparam("room"))
    .with_for_update(skip_locked=True)
    for source in (_ClaimSource.LIVE, _ClaimSource.REDRIVEN)
}
_LEASE = (
    update(items)
    .where(at_addresses(items.c.number))
    .values(state=constant(ItemState.PROCESSING), attempts=items.c.attempts + 1)
)
_CONTENTS = select(
    *(contents.c.item, contents.c.name, contents.c.payload, contents.c.headers),
    *(contents.c.envelope, contents.c.stream, contents.c.position),
).where(among(contents.c.item))
# Skipped if a rival holds the row: it is recording the same thing, or changing the settings.
_NOTE_ACTIVITY = update(schema.queues).where(
    schema.queues.c.name.in_(
        select(schema.queues.c.name)
        .where(schema.queues.c.name == bindparam("queue"))
        .with_for_update(skip_locked=True)
    )
)


def check(request: ClaimRequest) -> None:
    check_name("queue", request.queue)
    check_range("max_deliveries", request.max_deliveries, 1, MAX_ENTRIES)
    check_lease(request.lease)


@writes
def claim(tx: Transaction, caller: Caller, request: ClaimRequest, full_claims: int = 0) -> Claimed:
    """`full_claims` is how many claims in a row on this queue have come back `full`."""
    check(request)
    kinds = caller.require_kinds(request.queue)
    state = _queue_state(tx, request.queue)
    if state.paused:
        _note_activity(tx, request.queue, state, served_live=False)
        return Claimed([])

    turn = full_claims % FAIR_TURN
    budget = ClaimBudget(request.max_deliveries)
    picked: dict[_ClaimSource, list[Any]] = {_ClaimSource.LIVE: [], _ClaimSource.REDRIVEN: []}
    runs: list[stream_claims.Run] = []
    for source in _source_order(turn):
        if not budget.room:
            break
        if source is not _ClaimSource.STREAMS:
            if _is_due(tx, state.live if source is _ClaimSource.LIVE else state.redriven):
                picked[source] = _pick_items(tx, request.queue, source, kinds, budget)
        elif Kind.MESSAGE in kinds:
            if backoff_over := _is_due(tx, state.backing_off):
                stream_claims.end_backoffs(tx, request.queue)
            if backoff_over or state.ready is not None:
                by_wait = turn == _TURN_OF_LONGEST_WAITING
                runs = stream_claims.pick(tx, request.queue, budget, longest_waiting=by_wait)

    _note_activity(tx, request.queue, state, served_live=bool(picked[_ClaimSource.LIVE] or runs))
    if not budget.count:
        upcoming = (state.live, state.redriven, state.backing_off)
        waits = [due_at - tx.now for due_at in upcoming if due_at is not None and due_at > tx.now]
        return Claimed([], next_due_in=min(waits, default=None))
    times = {"claimed_at": tx.now, "due_at": tx.now + request.lease}
    lease = {"lease": ids.new_nonce(), "shared": request.concurrent or budget.count > 1, **times}
    deliveries = [
        *_lease_items(tx, picked[_ClaimSource.LIVE], lease),
        *stream_claims.lease(tx, runs, lease),
        *_lease_items(tx, picked[_ClaimSource.REDRIVEN], lease),
    ]
    if deliveries[0].isolated and _is_suspect(tx, deliveries[0]):
        deliveries = [deliveries[0]._replace(suspect=True)]
    return Claimed(deliveries, full=budget.may_have_left_work)


def _queue_state(tx: Transaction, queue: str) -> Any:
    parameters = {"queue": queue, "now": tx.now}
    state = tx.execute(_QUEUE_STATE, parameters).first()
    if state is None:
        queue_settings.ensure(tx, [queue])
    elif state.has_expired:
        expiry.expire_leases(tx)
    else:
        return state
    return tx.execute(_QUEUE_STATE, parameters).one()


def _is_suspect(tx: Transaction, delivery: Delivery) -> bool:
    """Asked apart, so that ordinary claims read nothing more."""
    receipt = ids.parse_receipt(delivery.receipt)
    assert receipt is not None
    if receipt.position is None:
        query = select(items.c.suspect).where(items.c.number == receipt.number)
    else:
        is_it = streams.c.suspect_position == receipt.position
        query = select(is_it).where(streams.c.number == receipt.number)
    return bool(tx.execute(query).scalar_one())


def _is_due(tx: Transaction, due_at: Micros | None) -> bool:
    return due_at is not None and due_at <= tx.now


def _source_order(turn: int) -> list[_ClaimSource]:
    """Live items and streams take turns to go first. Redriven letters get the room that is left."""
    live = (
        [_ClaimSource.LIVE, _ClaimSource.STREAMS]
        if turn % 2 == 0
        else [_ClaimSource.STREAMS, _ClaimSource.LIVE]
    )
    return (
        [_ClaimSource.REDRIVEN, *live]
        if turn == _TURN_OF_REDRIVEN
        else [*live, _ClaimSource.REDRIVEN]
    )


def _pick_items(
    tx: Transaction, queue: str, source: _ClaimSource, kinds: Sequence[Kind], budget: ClaimBudget
) -> list[Any]:
    query = _CANDIDATES[source]
    if len(kinds) < len(Kind):
        query = query.where(items.c.kind.in_(kinds))
    candidates = tx.tuples(query, {"queue": queue, "now": tx.now, "room": budget.room})
    return [each for each in candidates if budget.admit(size=each[1], isolated=each[2])]


def _lease_items(tx: Transaction, picked: Sequence[Any], lease: dict[str, Any]) -> list[Delivery]:
    if not picked:
        return []
    numbers = [candidate[0] for candidate in picked]
    tx.execute(_LEASE, {"addresses": [candidate[-1] for candidate in picked], **lease})
    stored = {row[0]: row for row in tx.tuples(_CONTENTS, {"numbers": numbers})}
    deliveries = []
    for candidate, receipt in zip(picked, ids.item_receipts(numbers, lease["lease"]), strict=True):
        number, _, isolated, id, kind, used, parked, _ = candidate
        _, name, payload, headers, envelope, stream, position = stored[number]
        content = name.decode(), payload, read_headers(headers), envelope
        whole = (id, receipt, kind, *content, used + 1, stream, position, parked, isolated, False)
        deliveries.append(tuple.__new__(Delivery, whole))  # Twice as fast as the constructor.
    return deliveries


def _note_activity(tx: Transaction, queue: str, state: Any, *, served_live: bool) -> None:
    """Lets a redrive on any server tell whether the queue has workers, and live traffic."""
    columns = ("last_claim_at", "last_live_claim_at") if served_live else ("last_claim_at",)
    if any((getattr(state, name) or 0) < tx.now - _ACTIVITY_RESOLUTION for name in columns):
        tx.execute(_NOTE_ACTIVITY, {"queue": queue, **dict.fromkeys(columns, tx.now)})
