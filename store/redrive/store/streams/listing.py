"""Shows streams as operators see them."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import case

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import streams
from redrive.store.items.fingerprint import fingerprint
from redrive.store.limits import MAX_NAME_BYTES, error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.streams.filters import StreamChoice, StreamFilter, matching
from redrive.store.values import Error, Micros, StreamState

_SHOWN = ("watermark", "head", "priority", "attempt", "state", "due_at", "error_type")


@dataclass(frozen=True, slots=True)
class Stream:
    name: str
    source: str
    queue: str
    watermark: int
    waiting: int
    priority: int
    attempt: int
    next_attempt_at: Micros | None
    blocked_at: Micros | None
    error: Error | None
    fingerprint: str
    claimed_at: Micros | None


@reads
def list_streams(
    tx: Transaction, caller: Caller, filter: StreamFilter, page: PageRequest, *, only_blocked: bool
) -> Page[Stream]:
    pager = Pager("streams", page, start="")
    with_trace = filter.stream is not None
    # An error with no message is grouped by its trace.
    trace = (
        streams.c.error_trace
        if with_trace
        else case((streams.c.error_message == "", streams.c.error_trace))
    )
    rows = matching(
        tx,
        caller,
        StreamChoice(filter=filter),
        *(streams.c[name] for name in (*_SHOWN, "error_message", "claimed_at")),
        trace.label("error_trace"),
        only_blocked=only_blocked,
        after=pager.after,
        fetch=pager.size + 1,
    )
    return pager.fill(
        ((row.name, _stream(tx, row, with_trace)) for row in rows),
        lambda stream: 3 * MAX_NAME_BYTES + error_size(stream.error or Error()),
    )


def _stream(tx: Transaction, row: Any, with_trace: bool) -> Stream:
    backing_off = row.state == StreamState.BACKING_OFF and row.due_at > tx.now
    error = None
    if row.error_type is not None:
        error = Error(row.error_type, row.error_message, row.error_trace or "")
    return Stream(
        name=row.name,
        source=row.source,
        queue=row.queue,
        watermark=row.watermark,
        waiting=row.head - row.watermark,
        priority=row.priority,
        attempt=row.attempt,
        next_attempt_at=row.due_at if backing_off else None,
        blocked_at=row.due_at if row.state == StreamState.BLOCKED else None,
        error=error if with_trace or not error else replace(error, trace=""),
        fingerprint=fingerprint(error) if error else "",
        claimed_at=row.claimed_at if row.state == StreamState.LEASED else None,
    )
