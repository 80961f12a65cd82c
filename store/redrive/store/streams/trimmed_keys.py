"""Keeps an outbox's keys past a trim, since its relay may yet send those rows again."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, delete, select

from redrive.limits import is_outbox_key
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import events, trimmed_keys
from redrive.store.limits import MAX_ENTRIES
from redrive.store.values import Micros

_c = trimmed_keys.c


def remember(tx: Transaction, source: str, doomed: ColumnElement[bool]) -> None:
    query = select(events.c.idempotency_key, events.c.position)
    rows = [
        {"key": key, "source": source, "position": position, "trimmed_at": tx.now}
        for key, position in tx.execute(query.where(events.c.source == source, doomed))
        if key and is_outbox_key(key)
    ]
    tx.insert_if_absent(trimmed_keys, rows)


def positions_of(tx: Transaction, source: str, keys: Iterable[str]) -> dict[str, int]:
    if not (wanted := [key for key in keys if is_outbox_key(key)]):
        return {}
    query = select(_c.key, _c.position).where(_c.key.in_(wanted), _c.source == source)
    return dict(tx.execute(query).all())


def forget_some(database: Transactions, keep: Micros) -> bool:
    """Returns whether it found anything to delete."""
    if keys := _overdue(database, keep):
        _delete(database, keys, keep)
    return bool(keys)


@reads
def _overdue(tx: Transaction, keep: Micros) -> list[str]:
    old = select(_c.key).where(_c.trimmed_at < tx.now - keep).order_by(_c.trimmed_at)
    return list(tx.execute(old.limit(MAX_ENTRIES)).scalars())


@writes
def _delete(tx: Transaction, keys: list[str], keep: Micros) -> None:
    tx.execute(delete(trimmed_keys).where(_c.key.in_(keys), _c.trimmed_at < tx.now - keep))
