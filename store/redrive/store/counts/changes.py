"""Notes which counts a write puts out of date. It only adds rows, so nobody waits for it."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Insert, insert, select

from redrive.store.counts import blocks
from redrive.store.db.database import Transaction
from redrive.store.db.schema import changed_blocks, items
from redrive.store.db.sql import among, constant
from redrive.store.values import ItemState

_COLUMNS = ("block", "fingerprint", "queue")


def noting(*which: ColumnElement[bool]) -> Insert:
    """Run it before dead letters change, and again after, if they are dead then."""
    places = select(items.c.death // constant(blocks.SIZE), items.c.fingerprint, items.c.queue)
    return insert(changed_blocks).from_select(_COLUMNS, places.where(*which).distinct())


# Adding 0 to a column keeps the planner on the primary key.
_NOTE = noting(among(items.c.number), items.c.state + constant(0) == constant(ItemState.DEAD))


def note(tx: Transaction, numbers: Sequence[int]) -> None:
    """For those of the locked items that are dead."""
    if numbers:
        tx.execute(_NOTE, {"numbers": list(numbers)})


def note_deaths(tx: Transaction, deaths: Iterable[tuple[int, str, str]]) -> None:
    """Cheaper, for whoever knows each new death's number, fingerprint and queue."""
    places = {(death // blocks.SIZE, fingerprint, queue) for death, fingerprint, queue in deaths}
    tx.insert(changed_blocks, [dict(zip(_COLUMNS, place, strict=True)) for place in places])
