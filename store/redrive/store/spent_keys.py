"""Remembers letters that are gone for good, so that importing an old file cannot bring them back.

Only digests are kept, because a key can be as private as a payload.
"""

import hashlib
from collections.abc import Iterable

from sqlalchemy import ColumnElement, select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import item_keys, items, spent_keys


def remember(
    tx: Transaction, with_keys: ColumnElement[bool], with_ids: ColumnElement[bool]
) -> None:
    """The conditions choose items, and are read before their keys are deleted."""
    keys = select(item_keys.c.queue, item_keys.c.key, items.c.id).join_from(
        items, item_keys, item_keys.c.item == items.c.number
    )
    moved = items.c.revived_in != items.c.queue
    named = [
        *tx.execute(keys.where(with_keys, item_keys.c.reported)),
        *tx.execute(select(items.c.queue, items.c.id, items.c.id).where(with_ids)),
        *tx.execute(select(items.c.revived_in, items.c.id, items.c.id).where(with_ids, moved)),
    ]
    rows = {_digest(queue, name): id for queue, name, id in named}
    tx.insert_if_absent(spent_keys, [{"digest": key, "item_id": rows[key]} for key in sorted(rows)])


def owners(tx: Transaction, queue: str, names: Iterable[str]) -> dict[str, str]:
    """For each key or id that is spent, the id of the letter that had it."""
    wanted = [name for name in names if name]
    if not wanted or tx.execute(select(spent_keys.c.digest).limit(1)).first() is None:
        return {}
    by_digest = {_digest(queue, name): name for name in wanted}
    found = tx.execute(select(spent_keys).where(spent_keys.c.digest.in_(by_digest)))
    return {by_digest[digest]: id for digest, id in found}


def _digest(queue: str, name: str) -> str:
    return hashlib.sha256(f"{queue}\n{name}".encode()).hexdigest()[:32]
