"""Finds out whether the database can do its job."""

import os

from sqlalchemy import delete, select

from redrive.store.db.database import Database, Transaction, reads, writes
from redrive.store.db.schema import contents, installation
from redrive.store.limits import MAX_PAYLOAD_BYTES

# No item has this number.
_TEST_ITEM = 0


def probe(database: Database) -> None:
    """Raises the trouble, if there is any.

    A full or read-only database still answers reads and may take small writes. So once a write has
    failed, only storing a payload of the largest size counts as being well again.
    """
    _read(database)
    if database.writes_in_doubt:
        _write_test_payload(database)
        _delete_test_payload(database)
        database.writes_in_doubt = False


@reads
def _read(tx: Transaction) -> None:
    tx.execute(select(installation.c.numbers_taken)).one()


@writes
def _write_test_payload(tx: Transaction) -> None:
    blank = {"name": "", "idempotency_key": "", "envelope": b""}
    incompressible = os.urandom(MAX_PAYLOAD_BYTES)
    tx.insert_if_absent(contents, [{"item": _TEST_ITEM, "payload": incompressible, **blank}])


@writes
def _delete_test_payload(tx: Transaction) -> None:
    tx.execute(delete(contents).where(contents.c.item == _TEST_ITEM))
