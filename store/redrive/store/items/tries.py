"""The tries that rules have spent on a letter. All rules share one count."""

from collections.abc import Sequence

from sqlalchemy import func, update

from redrive.store.db.database import Transaction
from redrive.store.db.schema import items
from redrive.store.db.sql import among
from redrive.store.items.locking import Item

TRIES = func.coalesce(items.c.rule_tries, 0)
SPEND = {"rule_tries": TRIES + 1}


def give_back(tx: Transaction, pending: Sequence[Item]) -> None:
    """For locked letters that a rule moved and takes back. One that a worker saw stays tried."""
    # A release gives the attempt back too, and makes the item due from the epoch.
    if unseen := [item.number for item in pending if not item.attempts and item.due_at]:
        tx.execute(update(items).where(among(items.c.number, unseen)).values(rule_tries=TRIES - 1))
