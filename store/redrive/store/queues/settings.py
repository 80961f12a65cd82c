"""Creates queues, and reads and changes their settings."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import bindparam, select, update

from redrive.store import audit, topics
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import queues
from redrive.store.errors import InvalidArgument, NotFound
from redrive.store.limits import check_name, check_range, check_span, seconds_text
from redrive.store.queues.retry_policy import RetryPolicy, StreamFailure
from redrive.store.values import DAY, Micros

_MAX_ATTEMPTS = 1_000_000
_DEFAULTS = {**asdict(RetryPolicy()), "paused": False}
_KNOWN = select(queues.c.name).where(queues.c.name.in_(bindparam("names", expanding=True)))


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
    known = tx.execute(_KNOWN, {"names": list(names)}).scalars()
    missing = sorted(set(names).difference(known))
    tx.insert_if_absent(queues, [{"name": name, **_DEFAULTS} for name in missing])


def mark_ordered(tx: Transaction, name: str) -> None:
    tx.execute(update(queues).where(queues.c.name == name, ~queues.c.ordered).values(ordered=True))


def require(tx: Transaction, name: str) -> None:
    if tx.execute(select(queues.c.name).where(queues.c.name == name)).first() is None:
        raise NotFound("queue", name)


def policies(tx: Transaction, names: Collection[str]) -> dict[str, RetryPolicy]:
    if not names:
        return {}
    rows = tx.execute(select(queues).where(queues.c.name.in_(names)))
    return {row.name: policy_of(row) for row in rows}


@writes
def change(tx: Transaction, caller: Caller, name: str, wanted: QueueChange, reason: str) -> None:
    check_name("name", name)
    caller.require(Scope(name))
    ensure(tx, [name])
    its_row = queues.c.name == name
    row = tx.execute(select(queues).where(its_row).with_for_update()).one()
    given = {field: value for field, value in asdict(wanted).items() if value is not None}
    _check(replace(policy_of(row), **{key: given[key] for key in given if key != "paused"}))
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


def policy_of(row: Any) -> RetryPolicy:
    policy = RetryPolicy(*(getattr(row, field.name) for field in fields(RetryPolicy)))
    return replace(policy, stream_failure=StreamFailure(policy.stream_failure))
