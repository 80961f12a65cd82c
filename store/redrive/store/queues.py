"""Queues: their settings and their counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import func, select, update

from redrive.store import audit, topics
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import ITEM_IS_FINISHED, item_is, items, queues, stream_is, streams
from redrive.store.errors import InvalidArgument, NotFound
from redrive.store.limits import check_name, check_range, check_span, seconds_text
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.values import DAY, Caller, Forbidden, ItemState, Kind, Micros, Scope, StreamState
from redrive.store.work.retry_policy import RetryPolicy, StreamFailure

_MAX_ATTEMPTS = 1_000_000


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    policy: RetryPolicy
    paused: bool
    last_claim_at: Micros | None
    counts: Counter[ItemState]
    blocked_streams: int


@dataclass(frozen=True, slots=True)
class QueueChange:
    max_attempts: int | None = None
    backoff_initial: Micros | None = None
    backoff_max: Micros | None = None
    stream_failure: StreamFailure | None = None
    paused: bool | None = None


def ensure(tx: Transaction, names: Collection[str]) -> None:
    """A queue exists from its first use."""
    # Looking first spares an insert that would wait on any rival's update of the row.
    known = tx.execute(select(queues.c.name).where(queues.c.name.in_(names))).scalars()
    defaults = {**asdict(RetryPolicy()), "paused": False}
    missing = sorted(set(names).difference(known))
    tx.insert_if_absent(queues, [{"name": name, **defaults} for name in missing])


def require(tx: Transaction, name: str) -> None:
    if tx.execute(select(queues.c.name).where(queues.c.name == name)).first() is None:
        raise NotFound("queue", name)


def policies(tx: Transaction, names: Collection[str]) -> dict[str, RetryPolicy]:
    if not names:
        return {}
    rows = tx.execute(select(queues).where(queues.c.name.in_(names)))
    return {row.name: _policy(row) for row in rows}


@reads
def get(tx: Transaction, caller: Caller, name: str) -> Queue:
    check_name("name", name)
    row = tx.execute(select(queues).where(queues.c.name == name)).first()
    if row is None or not (visible_kinds(caller, name) or caller.may_touch(Scope(name))):
        raise NotFound("queue", name)
    return _with_counts(tx, caller, [row])[0]


@reads
def list_queues(tx: Transaction, caller: Caller, page: PageRequest) -> Page[Queue]:
    pager = Pager("queues", page, start="")
    rows = tx.execute(select(queues).where(queues.c.name > pager.after).order_by(queues.c.name))
    with rows:
        found = pager.fill((row.name, row) for row in rows if visible_kinds(caller, row.name))
    return Page(_with_counts(tx, caller, found.entries), found.next_token)


@writes
def change(tx: Transaction, caller: Caller, name: str, wanted: QueueChange, reason: str) -> None:
    check_name("name", name)
    caller.require(Scope(name))
    ensure(tx, [name])
    its_row = queues.c.name == name
    row = tx.execute(select(queues).where(its_row).with_for_update()).one()
    given = {field: value for field, value in asdict(wanted).items() if value is not None}
    _check(replace(_policy(row), **{key: given[key] for key in given if key != "paused"}))
    if given:
        tx.execute(update(queues).where(its_row).values(given))
    detail = {field: _readable(field, value) for field, value in given.items()}
    audit.record(
        tx,
        audit.row(
            tx, caller, "queue.update", reason, subject=name, scope=Scope(name), detail=detail
        ),
    )
    tx.wake(topics.queue(name))


def visible_kinds(caller: Caller, queue: str) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if caller.allows(Scope(queue, kind)))


def require_kinds(caller: Caller, queue: str) -> tuple[Kind, ...]:
    """The caller's kinds in this queue, of which there must be at least one."""
    if kinds := visible_kinds(caller, queue):
        return kinds
    raise Forbidden(Scope(queue))


def _check(policy: RetryPolicy) -> None:
    check_range("max_attempts", policy.max_attempts, 1, _MAX_ATTEMPTS)
    check_span("backoff.initial", policy.backoff_initial, 0, DAY)
    check_span("backoff.max", policy.backoff_max, 0, DAY)
    if policy.backoff_initial > policy.backoff_max:
        raise InvalidArgument(
            "backoff.initial",
            f"would be {seconds_text(policy.backoff_initial)}, above a backoff.max of"
            f" {seconds_text(policy.backoff_max)}; set both",
        )


def _readable(field: str, value: Any) -> object:
    if isinstance(value, StreamFailure):
        return value.name.lower()
    return seconds_text(value) if field.startswith("backoff") else value


def _policy(row: Any) -> RetryPolicy:
    policy = RetryPolicy(*(getattr(row, field.name) for field in fields(RetryPolicy)))
    return replace(policy, stream_failure=StreamFailure(policy.stream_failure))


def _with_counts(tx: Transaction, caller: Caller, rows: Sequence[Any]) -> list[Queue]:
    by_kinds: dict[tuple[Kind, ...], list[str]] = defaultdict(list)
    for row in rows:
        by_kinds[visible_kinds(caller, row.name)].append(row.name)
    counts: dict[str, Counter[ItemState]] = defaultdict(Counter)
    blocked: Counter[str] = Counter()
    for kinds, names in by_kinds.items():
        _count_items(tx, names, kinds, counts)
        if Kind.MESSAGE in kinds:
            query = (
                select(streams.c.queue, func.count())
                .where(stream_is(StreamState.BLOCKED), streams.c.queue.in_(names))
                .group_by(streams.c.queue)
            )
            blocked.update(dict(tx.execute(query).all()))
    return [
        Queue(r.name, _policy(r), r.paused, r.last_claim_at, counts[r.name], blocked[r.name])
        for r in rows
    ]


def _count_items(
    tx: Transaction, names: list[str], kinds: tuple[Kind, ...], into: dict[str, Counter[ItemState]]
) -> None:
    chosen = [items.c.queue.in_(names)]
    if len(kinds) < len(Kind):
        chosen.append(items.c.kind.in_(kinds))
    # One query for each partial index.
    for state in (ItemState.PENDING, ItemState.PROCESSING, ItemState.DEAD):
        unfinished = select(items.c.queue, func.count()).where(item_is(state), *chosen)
        for queue, count in tx.execute(unfinished.group_by(items.c.queue)):
            into[queue][state] = count
    finished = select(items.c.queue, items.c.state, func.count()).where(ITEM_IS_FINISHED, *chosen)
    for queue, state, count in tx.execute(finished.group_by(items.c.queue, items.c.state)):
        into[queue][ItemState(state)] = count
