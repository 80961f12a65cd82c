"""Compares the stored counts with a recount, in one snapshot."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from sqlalchemy import func, select

from chaos.records import Recounted
from redrive.store.counts import finished
from redrive.store.db.database import Database, Transaction
from redrive.store.db.schema import ITEM_IS_FINISHED, items, queues, redrives
from redrive.store.db.sql import total
from redrive.store.letters import counting
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.selection import Selection

_LATEST_TASKS = select(redrives.c.selection).order_by(redrives.c.number.desc()).limit(5)


def recount(url: str) -> Recounted:
    with closing(Database(url)) as database:
        return Recounted(database.run(lambda tx: list(miscounts(tx)), write=False))


def miscounts(tx: Transaction) -> Iterator[str]:
    """Among all dead letters, those of the latest tasks, and finished items."""
    yield from miscounts_in(tx, Selection.to_read(tx, DeadLetterFilter()))
    for selection in map(Selection.from_json, tx.execute(_LATEST_TASKS).scalars().all()):
        if selection.is_counted:
            yield from miscounts_in(tx, selection)
    sort = (items.c.queue, items.c.kind, items.c.state)
    recounted = tx.execute(select(*sort, func.count()).where(ITEM_IS_FINISHED).group_by(*sort))
    counted = finished.read(tx, tx.execute(select(queues.c.name)).scalars().all())
    yield from _differences("finished items", [row for row in counted if row[-1]], recounted)


def miscounts_in(tx: Transaction, selection: Selection, after: int = 0) -> Iterator[str]:
    sort = (items.c.fingerprint, items.c.queue, items.c.kind)
    ends = (end(at) for at in (items.c.death, items.c.failed_at) for end in (func.min, func.max))
    recount = select(*sort, func.count(), *ends).where(
        *selection.conditions(), items.c.death > after
    )
    recounted = tx.execute(recount.group_by(*sort)).all()
    with counting.sources(tx, selection, after) as sources:
        each = sources.counts().c
        query = select(each.fingerprint, each.queue, each.kind).add_columns(
            total(each.letters),
            *(func.min(each.first_death), func.max(each.last_death)),
            *(func.min(each.first_failed_at), func.max(each.last_failed_at)),
        )
        counted = tx.execute(query.group_by(each.fingerprint, each.queue, each.kind)).all()
    yield from _differences(f"letters of {selection}", counted, recounted)


def _differences(what: str, counted: Any, recounted: Any) -> Iterator[str]:
    said, true = set(map(tuple, counted)), set(map(tuple, recounted))
    if said != true:
        yield f"{what} were counted as {sorted(said - true)}, and are {sorted(true - said)}"
