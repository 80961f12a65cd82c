"""What people have written about a cause."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import delete, select

from redrive.store import audit
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import notes
from redrive.store.errors import Contention
from redrive.store.limits import MAX_TEXT_BYTES, check_name, check_text
from redrive.store.queues import settings as queue_settings
from redrive.store.values import Micros


class Note(NamedTuple):
    fingerprint: str
    queue: str
    """Empty for all of them."""
    text: str
    identity: str
    noted_at: Micros


@writes
def put(
    tx: Transaction, caller: Caller, fingerprint: str, queue: str | None, text: str, reason: str
) -> Note | None:
    """Empty text clears it."""
    check_name("fingerprint", fingerprint)
    check_text("note", text, MAX_TEXT_BYTES)
    if queue is not None:
        check_name("queue", queue)
    caller.require(scope := Scope(queue))
    if queue is not None:
        queue_settings.require(tx, queue)
    note = Note(fingerprint, queue or "", text, caller.identity, tx.now)
    tx.execute(delete(notes).where(notes.c.fingerprint == fingerprint, notes.c.queue == note.queue))
    if text and not tx.insert_if_absent(notes, [note._asdict()]):
        raise Contention
    entry = audit.row(
        tx, caller, "group.note", reason, subject=fingerprint, scope=scope, detail={"note": text}
    )
    audit.record(tx, entry)
    return note if text else None


def latest(tx: Transaction, queues_by_cause: Mapping[str, Collection[str]]) -> dict[str, Note]:
    query = select(notes).where(notes.c.fingerprint.in_(queues_by_cause)).order_by(notes.c.noted_at)
    return {
        note.fingerprint: note
        for note in map(Note._make, tx.execute(query))
        if not note.queue or note.queue in queues_by_cause[note.fingerprint]
    }
