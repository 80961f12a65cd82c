"""New items, and the idempotency keys that keep them from arriving twice."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import contents, item_keys, items
from redrive.store.db.sql import Columns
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


def insert_items(tx: Transaction, drafts: Sequence[Draft], first_state: Columns) -> None:
    never = [False] * len(drafts)
    numbers, sent = [each.number for each in drafts], [each.content for each in drafts]
    tx.insert_columns(
        items,
        {
            "number": numbers,
            "id": [each.id for each in drafts],
            "queue": [each.queue for each in drafts],
            "kind": [each.kind for each in drafts],
            "size": [each.size for each in drafts],
            "parked": [each.stream is not None for each in drafts],
            **dict.fromkeys(("redriven", "isolated", "shared"), never),
            **first_state,
        },
    )
    tx.insert_columns(
        contents,
        {
            "item": numbers,
            "name": [each.name for each in sent],
            "idempotency_key": [each.idempotency_key for each in sent],
            "stream": [each.stream for each in drafts],
            "position": [each.position for each in drafts],
            "headers": [each.headers for each in sent],
            "envelope": [each.envelope for each in sent],
            "payload": [each.payload for each in sent],
        },
    )
