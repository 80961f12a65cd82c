"""Finds blocked streams. A stream is told of once for each event that blocks it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, exists, select

from redrive.store.audit import only
from redrive.store.db.database import Transaction
from redrive.store.db.schema import known_blocks, stream_is, streams
from redrive.store.db.sql import among
from redrive.store.items.fingerprint import fingerprint, public_name
from redrive.store.notices.facts import MOST_IDS, Fact
from redrive.store.streams.filters import stream_scope
from redrive.store.values import NOTICES_SOURCE, Error, Micros, StreamState

_UNTOLD = (
    stream_is(StreamState.BLOCKED),
    # Its notice could block it again.
    streams.c.source != NOTICES_SOURCE,
    ~exists().where(
        known_blocks.c.stream == streams.c.number,
        known_blocks.c.epoch == streams.c.epoch,
        known_blocks.c.watermark == streams.c.watermark,
    ),
)
# The mark's stream has moved on, or is gone.
IS_OUTDATED = ~exists().where(
    streams.c.number == known_blocks.c.stream, streams.c.watermark == known_blocks.c.watermark
)
_ERROR = select(streams.c.error_type, streams.c.error_message, streams.c.error_trace)


def untold(tx: Transaction) -> Sequence[Any]:
    columns = ("number", "name", "queue", "source", "epoch", "watermark", "due_at")
    query = select(*(streams.c[name] for name in columns)).where(*_UNTOLD)
    return tx.execute(query.order_by(streams.c.name)).all()


def waiting_since(blocked: Sequence[Any]) -> dict[str, Micros]:
    latest_first = sorted(blocked, key=lambda stream: -stream.due_at)
    return {stream.queue: stream.due_at for stream in latest_first}


def facts_of(tx: Transaction, blocked: Sequence[Any]) -> list[Fact]:
    by_queue = defaultdict(list)
    for stream in blocked:
        by_queue[stream.queue].append(stream)
    found = []
    for queue, rows in by_queue.items():
        texts = tx.execute(_ERROR.where(streams.c.number == rows[0].number)).one()
        error = Error(*(text or "" for text in texts))
        found.append(
            Fact(
                stream_scope(queue, only({row.source for row in rows})),
                {"streams": len(rows)},
                {"streams": [row.name for row in rows[:MOST_IDS]]},
                public_name(error, fingerprint(error)),
            )
        )
    return found


def mark_told(tx: Transaction, blocked: Sequence[Any]) -> None:
    is_replaced = among(known_blocks.c.stream, [row.number for row in blocked])
    tx.execute(delete(known_blocks).where(is_replaced))
    rows = [{"stream": r.number, "epoch": r.epoch, "watermark": r.watermark} for r in blocked]
    tx.insert(known_blocks, rows)
