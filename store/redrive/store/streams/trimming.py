"""Deletes a source's oldest events."""

from dataclasses import dataclass

from sqlalchemy import delete, select, update

from redrive.store import audit
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, Transactions, writes
from redrive.store.db.schema import events, sources, streams
from redrive.store.errors import NotFound
from redrive.store.limits import MAX_ENTRIES, check_name, check_range
from redrive.store.streams import trimmed_keys
from redrive.store.streams.sources import MAX_POSITION, Source, source_scope


@dataclass(frozen=True, slots=True)
class Trimmed:
    count: int
    through: int


def trim(database: Transactions, caller: Caller, source: str, through: int, reason: str) -> Trimmed:
    """Deletes a source's oldest events in bounded batches, never past a stream's watermark."""
    check_name("source", source)
    check_range("through_position", through, 1, MAX_POSITION)
    total, audit_row = Trimmed(0, 0), None
    while True:
        before = total.count
        total, audit_row = _trim_batch(database, caller, source, through, reason, before, audit_row)
        if total.count - before < MAX_ENTRIES:
            return total


@writes
def _trim_batch(
    tx: Transaction,
    caller: Caller,
    name: str,
    through: int,
    reason: str,
    deleted: int,
    audit_row: int | None,
) -> tuple[Trimmed, int]:
    row = tx.execute(select(sources).where(sources.c.name == name).with_for_update()).first()
    if row is None or not caller.may_touch(source_scope(name)):
        raise NotFound("source", name)
    last = delete_events(tx, Source(*row), through)
    total = Trimmed(deleted + last - row.trimmed_through, last)
    detail = {"count": total.count, "trimmed_through": last}
    entry = audit.row(
        tx, caller, "source.trim", reason, subject=name, scope=source_scope(name), detail=detail
    )
    return total, audit.record_progress(tx, audit_row, entry)


def delete_events(tx: Transaction, source: Source, through: int) -> int:
    """One batch of a locked source. Returns the position that it is now trimmed through."""
    # Locked, so that no reset can rewind into what is about to go.
    readers = (
        select(streams.c.watermark)
        .where(streams.c.source == source.name)
        .order_by(streams.c.number)
    )
    watermarks = tx.execute(readers.with_for_update()).scalars()
    last = min(through, source.head, source.trimmed_through + MAX_ENTRIES, *watermarks)
    last = max(last, source.trimmed_through)
    doomed = events.c.position.between(source.trimmed_through + 1, last)
    trimmed_keys.remember(tx, source.name, doomed)
    tx.execute(delete(events).where(events.c.source == source.name, doomed))
    tx.execute(update(sources).where(sources.c.name == source.name).values(trimmed_through=last))
    return last
