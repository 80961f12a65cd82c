"""Sources: append-only logs with gapless positions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import case, select, update

from redrive.store import topics
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import events, sources, stream_is, streams
from redrive.store.db.sql import among, constant
from redrive.store.errors import NotFound
from redrive.store.limits import (
    check_content,
    check_entries,
    check_name,
    check_range,
    check_source_to_append_to,
)
from redrive.store.streams import trimmed_keys
from redrive.store.values import NOTICES_SOURCE, Content, Kind, Micros, StreamState

MAX_POSITION = 2**62


class Source(NamedTuple):
    name: str
    head: int
    trimmed_through: int


@dataclass(frozen=True, slots=True)
class Event:
    source: str
    position: int
    content: Content
    appended_at: Micros
    scope: Scope
    """What let the caller see it: the source itself, or a stream over it."""


def source_scope(source: str) -> Scope:
    # Events are messages: that is how they are delivered and parked. Notices tell of every kind.
    return Scope(kind=None if source == NOTICES_SOURCE else Kind.MESSAGE, source=source)


def lock(tx: Transaction, names: Collection[str]) -> dict[str, Source]:
    """Creates the sources if need be. Take this lock before any stream's."""
    empty = [{"name": name, "head": 0, "trimmed_through": 0} for name in sorted(names)]
    tx.insert_if_absent(sources, empty)
    query = select(sources).where(sources.c.name.in_(names)).order_by(sources.c.name)
    return {row.name: Source(*row) for row in tx.execute(query.with_for_update())}


@writes
def append(tx: Transaction, caller: Caller, source: str, new: Sequence[Content]) -> int:
    """Returns the highest position among the events."""
    check_source_to_append_to(source)
    check_entries("events", new)
    sizes = [check_content(f"events[{index}]", event) for index, event in enumerate(new)]
    caller.require(source_scope(source))
    return add_events(tx, source, new, sizes)


def add_events(tx: Transaction, source: str, new: Sequence[Content], sizes: Sequence[int]) -> int:
    """Appends to one source take turns on its row, so positions commit in order and no reader can
    pass over a late one.
    """
    _, head, trimmed_through = lock(tx, [source])[source]
    keys = {event.idempotency_key for event in new} - {""}
    by_key = _positions_of(tx, source, keys)
    if trimmed_through:
        by_key |= trimmed_keys.positions_of(tx, source, keys)
    rows = []
    positions = []
    for event, size in zip(new, sizes, strict=True):
        key = event.idempotency_key or None
        if key is not None and key in by_key:
            positions.append(by_key[key])
            continue
        head += 1
        positions.append(head)
        if key is not None:
            by_key[key] = head
        rows.append(
            {
                "source": source,
                "position": head,
                "appended_at": tx.now,
                "size": size,
                "name": event.name,
                "idempotency_key": key,
                "headers": event.headers,
                "payload": event.payload,
            }
        )
    if rows:
        tx.insert(events, rows)
        tx.execute(update(sources).where(sources.c.name == source).values(head=head))
        _tell_streams(tx, source, head)
    return max(positions, default=head)


@reads
def get_event(tx: Transaction, caller: Caller, source: str, position: int) -> Event:
    check_name("source", source)
    check_range("position", position, 1, MAX_POSITION)
    query = select(events).where(events.c.source == source, events.c.position == position)
    event = tx.execute(query).first()
    scope = source_scope(source)
    if not caller.allows(scope):
        readers = tx.execute(select(streams.c.queue).where(streams.c.source == source).distinct())
        through_streams = [scope._replace(queue=queue) for queue in readers.scalars()]
        scope = next(filter(caller.allows, through_streams), scope)
    if event is None or not caller.may_touch(scope):
        raise NotFound("event", f"{source} at {position}")
    content = Content(event.payload, event.name, event.headers, event.idempotency_key or "")
    return Event(source, position, content, event.appended_at, scope)


def _positions_of(tx: Transaction, source: str, keys: Collection[str]) -> dict[str, int]:
    if not keys:
        return {}
    query = select(events.c.idempotency_key, events.c.position).where(
        events.c.source == source, events.c.idempotency_key.in_(keys)
    )
    return dict(tx.execute(query).all())


def _tell_streams(tx: Transaction, source: str, head: int) -> None:
    query = select(streams.c.number, streams.c.queue).where(streams.c.source == source)
    readers = tx.execute(query.order_by(streams.c.number).with_for_update()).all()
    if not readers:
        return
    was_idle = stream_is(StreamState.CAUGHT_UP)
    tx.execute(
        update(streams)
        .where(among(streams.c.number, [reader.number for reader in readers]))
        .values(
            head=head,
            state=case((was_idle, constant(StreamState.READY)), else_=streams.c.state),
            due_at=case((was_idle, tx.now), else_=streams.c.due_at),
        )
    )
    for queue in {reader.queue for reader in readers}:
        tx.wake(topics.queue(queue))
