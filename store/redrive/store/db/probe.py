"""Finds out whether the database can do its job."""

from sqlalchemy import select

from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import installation


@reads
def probe(tx: Transaction) -> None:
    tx.execute(select(installation.c.last_number)).one()
