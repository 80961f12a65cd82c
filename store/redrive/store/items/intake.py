"""New items, and the idempotency keys that keep them from arriving twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import contents, item_keys, items
from redrive.store.errors import Contention
from redrive.store.values import Content, Kind


@dataclass(slots=True)
class Draft:
    """An item that has its number and id, and is not stored yet."""

    number: int
    id: str
    queue: str
    kind: Kind
    content: Content
    size: int
    stream: str | None = None
    position: int | None = None


def claim_keys(
    tx: Transaction, queue: str, wanted: Sequence[tuple[str, int, str]], *, reported: bool
) -> list[str | None]:
    """For each (key, item number, item id): the id that had the key before it, if any."""
    first_use = {key: index for index, (key, _, _) in reversed(list(enumerate(wanted))) if key}
    rows = [
        {"key": key, "queue": queue, "reported": reported, "item": number, "item_id": id}
        # In key order, so that two calls with overlapping keys cannot deadlock.
        for key, number, id in sorted(wanted[index] for index in first_use.values())
    ]
    won = tx.insert_if_absent(item_keys, rows)
    if len(won) == len(wanted):
        return [None] * len(wanted)
    owners = {key: wanted[first_use[key]][2] for key in won}
    if lost := first_use.keys() - won:
        query = select(item_keys.c.key, item_keys.c.item_id).where(
            item_keys.c.key.in_(lost), item_keys.c.queue == queue, item_keys.c.reported == reported
        )
        owners.update(dict(tx.execute(query).all()))
        if len(owners) < len(first_use):
            raise Contention  # Retention removed a key between the two statements.
    return [
        None if not key or (key in won and first_use[key] == index) else owners[key]
        for index, (key, _, _) in enumerate(wanted)
    ]


def insert_items(tx: Transaction, new: Sequence[tuple[Draft, Mapping[str, Any]]]) -> None:
    """Stores each draft, with the columns that give it its first state."""
    tx.insert(
        items,
        [
            {
                "number": draft.number,
                "id": draft.id,
                "queue": draft.queue,
                "kind": draft.kind,
                "size": draft.size,
                "parked": draft.stream is not None,
                "redriven": False,
                "isolated": False,
                "shared": False,
                **state,
            }
            for draft, state in new
        ],
    )
    tx.insert(
        contents,
        [
            {
                "item": draft.number,
                "name": draft.content.name,
                "idempotency_key": draft.content.idempotency_key,
                "stream": draft.stream,
                "position": draft.position,
                "headers": draft.content.headers,
                "envelope": draft.content.envelope,
                "payload": draft.content.payload,
            }
            for draft, _ in new
        ],
    )
