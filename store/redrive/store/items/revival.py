"""Brings dead letters back. This is the only place where an item goes from DEAD to PENDING."""

from sqlalchemy import Update, func, update

from redrive.store.db.schema import items
from redrive.store.db.sql import constant
from redrive.store.values import ItemState, Micros

# For when `redriven` and `queue` will not tell that it was dead, and where.
REMEMBER_QUEUE = {"revived_in": func.coalesce(items.c.revived_in, items.c.queue)}


def revival(now: Micros, *, redriven: bool) -> Update:
    """Makes dead letters due now, with no attempts used and their history kept."""
    return update(items).values(
        state=constant(ItemState.PENDING),
        due_at=now,
        attempts=0,
        isolated=False,
        held=False,
        death=None,
        writer=None,
        redriven=redriven,
    )
