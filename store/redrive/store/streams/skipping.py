"""Sets aside the event that a stream is failing on, so that the stream goes on."""

from redrive.store import audit
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import streams
from redrive.store.errors import FailedPrecondition, NotFound, quoted
from redrive.store.limits import check_name, check_range
from redrive.store.streams import cursors
from redrive.store.streams.filters import stream_scope
from redrive.store.streams.sources import MAX_POSITION


@writes
def skip(tx: Transaction, caller: Caller, name: str, position: int, reason: str) -> str:
    """Returns the id of the dead letter that now holds the event."""
    check_name("name", name)
    check_range("position", position, 1, MAX_POSITION)
    row = tx.execute(cursors.SELECT_CURSORS.where(streams.c.name == name).with_for_update()).first()
    if row is None or not caller.may_touch(scope := stream_scope(row.queue, row.source)):
        raise NotFound("stream", name)
    cursor = cursors.Cursor(*row)
    if cursor.error is None or cursor.watermark + 1 != position:
        failing = "not failing" if cursor.error is None else f"failing at {cursor.watermark + 1}"
        raise FailedPrecondition(
            "NOT_FAILING_THERE",
            f"stream {quoted(name)} is {failing}, so event {position} was not skipped;"
            " only the event that a stream is failing on can be",
            watermark=str(cursor.watermark),
        )
    updates = cursors.CursorUpdates(tx)
    id = updates.park(cursor, cursor.error)
    updates.save()
    detail = {"position": position, "dead_letter_id": id}
    audit.record(
        tx, audit.row(tx, caller, "stream.skip", reason, subject=name, scope=scope, detail=detail)
    )
    return id
