"""The audit trail: one row for each operator change, in that change's own transaction."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import insert, select, update

from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import audit_events
from redrive.store.errors import InvalidArgument
from redrive.store.limits import MAX_TEXT_BYTES, check_name, check_text
from redrive.store.paging import Page, Pager, PageRequest, newest_first
from redrive.store.values import Kind, Micros

T = TypeVar("T")

_ALL = Scope()


@dataclass(frozen=True, slots=True)
class AuditEvent:
    action: str
    identity: str
    subject: str
    scope: Scope
    filter: str
    detail: str
    reason: str
    occurred_at: Micros


@dataclass(frozen=True, slots=True)
class AuditFilter:
    action: str | None = None
    identity: str | None = None
    subject: str | None = None
    occurred_after: Micros | None = None
    occurred_before: Micros | None = None


def row(
    tx: Transaction,
    caller: Caller,
    action: str,
    reason: str = "",
    *,
    subject: str = "",
    scope: Scope = _ALL,
    filter: Mapping[str, Any] | None = None,
    detail: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    check_text("reason", reason, MAX_TEXT_BYTES)
    return {
        "occurred_at": tx.now,
        "action": action,
        "identity": caller.identity,
        "subject": subject,
        **scope._asdict(),
        "filter": _json(filter),
        "detail": _json(detail),
        "reason": reason,
    }


def only(values: set[T]) -> T | None:
    """The queue, kind or name that a change was confined to, if there was just one."""
    return next(iter(values)) if len(values) == 1 else None


def record(tx: Transaction, entry: Mapping[str, Any]) -> int:
    """Writes one `row` and returns its number."""
    statement = insert(audit_events).returning(audit_events.c.number)
    return int(tx.execute(statement, entry).scalar_one())


def record_progress(tx: Transaction, number: int | None, entry: Mapping[str, Any]) -> int:
    """For a change made in batches: the first writes the row, and each later one updates it."""
    if number is None:
        return record(tx, entry)
    its_row = audit_events.c.number == number
    tx.execute(update(audit_events).where(its_row).values(detail=entry["detail"]))
    return number


@reads
def list_events(
    tx: Transaction, caller: Caller, filter: AuditFilter, page: PageRequest
) -> Page[AuditEvent]:
    pager = Pager("audit", page, start=2**63 - 1)
    query = select(audit_events)
    for field in ("action", "identity", "subject"):
        if (value := getattr(filter, field)) is not None:
            check_name(field, value)
            query = query.where(audit_events.c[field] == value)
    after, before = filter.occurred_after, filter.occurred_before
    if after is not None and before is not None and after >= before:
        raise InvalidArgument("occurred_before", "must be later than occurred_after")
    if after is not None:
        query = query.where(audit_events.c.occurred_at >= after)
    if before is not None:
        query = query.where(audit_events.c.occurred_at < before)

    rows = caller.visible(newest_first(tx, query, audit_events.c.number, pager), _scope)
    return pager.fill(((found.number, _event(found)) for found in rows), _size)


def _scope(found: Any) -> Scope:
    return Scope(found.queue, found.kind and Kind(found.kind), found.source)


def _event(found: Any) -> AuditEvent:
    return AuditEvent(
        found.action,
        found.identity,
        found.subject,
        _scope(found),
        found.filter,
        found.detail,
        found.reason,
        found.occurred_at,
    )


def _size(event: AuditEvent) -> int:
    texts = (event.identity, event.subject, event.filter, event.detail, event.reason)
    return sum(len(text.encode()) for text in texts)


def _json(value: Mapping[str, Any] | None) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
