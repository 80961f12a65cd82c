"""Changes to many streams at once: unblock, reset, prioritize and unsubscribe."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Delete, Update, case, delete, select, update

from redrive.store import audit, ids, topics
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, Transactions, reads
from redrive.store.db.schema import sources, streams
from redrive.store.db.sql import among, constant
from redrive.store.errors import FailedPrecondition, InvalidArgument, quoted
from redrive.store.limits import MAX_ENTRIES, check_range
from redrive.store.streams.filters import StreamChoice, matching, stream_scope
from redrive.store.streams.sources import MAX_POSITION
from redrive.store.values import Micros, StreamState

NAMES_SHOWN = 100
_PER_STATEMENT = 10_000

_FRESH_START: dict[str, Any] = {
    "attempt": 0,
    "lease": None,
    "left_alone": None,
    **dict.fromkeys(("error_type", "error_message", "error_trace")),
}


@dataclass(frozen=True, slots=True)
class StreamChange:
    choice: StreamChoice
    reason: str = ""
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Changed:
    count: int
    first_names: list[str]
    events_to_replay: int = 0


class _Target(NamedTuple):
    number: int
    name: str
    queue: str
    source: str
    watermark: int
    state: int


@dataclass(frozen=True, slots=True)
class _Plan:
    statement: Update | Delete
    detail: dict[str, int]


def unblocking(now: Micros) -> Update:
    return update(streams).values(state=constant(StreamState.READY), due_at=now, **_FRESH_START)


def unblock(database: Transactions, caller: Caller, change: StreamChange) -> Changed:
    def plan(tx: Transaction, targets: Sequence[_Target]) -> _Plan:
        return _Plan(unblocking(tx.now), {})

    return _change(database, caller, "stream.unblock", change, plan, only_blocked=True)


def reset(
    database: Transactions, caller: Caller, change: StreamChange, to_position: int
) -> Changed:
    check_range("to_position", to_position, 0, MAX_POSITION)
    # `blocked: false` is what a script sends when it writes out every default.
    if change.choice.filter is not None and not any(change.choice.filter.given().values()):
        raise InvalidArgument("filter", "is empty; narrow it, or set `all` to reset every stream")

    def plan(tx: Transaction, targets: Sequence[_Target]) -> _Plan:
        _check_rewind(tx, targets, to_position)
        state: ColumnElement[int] = case(
            (streams.c.head > to_position, constant(StreamState.READY)),
            else_=constant(StreamState.CAUGHT_UP),
        )
        rewind = update(streams).values(
            watermark=to_position,
            state=state,
            due_at=tx.now,
            isolated_through=0,
            rule_position=None,
            # A different new value for each stream, without a statement for each.
            epoch=(streams.c.epoch + ids.new_nonce()) % 2**60,
            **_FRESH_START,
        )
        replayed = sum(target.watermark - to_position for target in targets)
        return _Plan(rewind, {"to_position": to_position, "events_to_replay": replayed})

    return _change(database, caller, "stream.reset", change, plan)


def prioritize(
    database: Transactions, caller: Caller, change: StreamChange, priority: int
) -> Changed:
    plan = _Plan(update(streams).values(priority=priority), {"priority": priority})
    return _change(database, caller, "stream.prioritize", change, lambda tx, targets: plan)


def unsubscribe(database: Transactions, caller: Caller, names: Sequence[str], reason: str) -> int:
    change = StreamChange(StreamChoice(names), reason)
    plan = _Plan(delete(streams), {})
    return _change(database, caller, "stream.unsubscribe", change, lambda tx, targets: plan).count


def _change(
    database: Transactions,
    caller: Caller,
    action: str,
    change: StreamChange,
    make_plan: Callable[[Transaction, Sequence[_Target]], _Plan],
    *,
    only_blocked: bool = False,
) -> Changed:
    # Patterns are matched before the write begins, so a slow one holds no lock.
    numbers = _find(database, caller, change.choice, only_blocked)
    filter = change.choice.filter
    blocked = True if only_blocked else filter and filter.blocked

    def apply(tx: Transaction) -> Changed:
        targets = [
            target
            for target in _targets(tx, numbers, lock=not change.dry_run)
            if blocked is None or (target.state == StreamState.BLOCKED) == blocked
        ]
        plan = make_plan(tx, targets)
        names = heapq.nsmallest(NAMES_SHOWN, (target.name for target in targets))
        changed = Changed(len(targets), names, plan.detail.get("events_to_replay", 0))
        entry = _audit_row(tx, caller, action, change, targets, names, plan)
        if not change.dry_run:
            for chunk in _chunks([target.number for target in targets], _PER_STATEMENT):
                tx.execute(plan.statement.where(among(streams.c.number, chunk)))
            for queue in {target.queue for target in targets}:
                tx.wake(topics.queue(queue))
            audit.record(tx, entry)
        return changed

    return database.run(apply, write=not change.dry_run)


@reads
def _find(tx: Transaction, caller: Caller, choice: StreamChoice, only_blocked: bool) -> list[int]:
    return sorted(row[0] for row in matching(tx, caller, choice, only_blocked=only_blocked))


def _targets(tx: Transaction, numbers: Sequence[int], *, lock: bool) -> Iterator[_Target]:
    query = select(*(streams.c[name] for name in _Target._fields)).where(among(streams.c.number))
    if lock:
        query = query.order_by(streams.c.number).with_for_update()
    for chunk in _chunks(numbers, _PER_STATEMENT):
        yield from map(_Target._make, tx.execute(query, {"numbers": chunk}).all())


def _check_rewind(tx: Transaction, targets: Sequence[_Target], to_position: int) -> None:
    for target in targets:
        if target.watermark < to_position:
            raise FailedPrecondition(
                "RESET_WOULD_SKIP",
                f"stream {quoted(target.name)} is at {target.watermark}, and a reset never moves"
                f" forward; give a to_position of at most {target.watermark}",
            )
    for names in _chunks(list({target.source for target in targets}), MAX_ENTRIES):
        query = select(sources).where(
            sources.c.name.in_(names), sources.c.trimmed_through > to_position
        )
        if source := tx.execute(query).first():
            raise FailedPrecondition(
                "SOURCE_TRIMMED",
                f"source {quoted(source.name)} was trimmed through {source.trimmed_through};"
                " give a to_position of at least that",
            )


def _audit_row(
    tx: Transaction,
    caller: Caller,
    action: str,
    change: StreamChange,
    targets: Sequence[_Target],
    names: list[str],
    plan: _Plan,
) -> dict[str, Any]:
    filter = change.choice.filter
    queue = audit.only({target.queue for target in targets}) or (filter.queue if filter else None)
    source = audit.only({target.source for target in targets}) or (
        filter.source if filter else None
    )
    return audit.row(
        tx,
        caller,
        action,
        change.reason,
        subject=audit.only(set(change.choice.names or names)) or "",
        scope=stream_scope(queue, source),
        filter=filter.given() if filter else None,
        detail={"count": len(targets), "names": names, **plan.detail},
    )


def _chunks(values: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (values[start : start + size] for start in range(0, len(values), size))
