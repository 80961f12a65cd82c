"""Compares the stored counts with a recount, again and again, each time in one snapshot."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import func, select

from chaos.journal import Journal
from chaos.records import Recounted
from redrive.store.counts import finished
from redrive.store.db.database import Database, Transaction
from redrive.store.db.schema import ITEM_IS_FINISHED, items, queues, redrives
from redrive.store.db.sql import total
from redrive.store.errors import StoreError
from redrive.store.letters import counting
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.selection import Selection

_EVERY_SECONDS = 2
_LATEST_TASKS = select(redrives.c.selection).order_by(redrives.c.number.desc()).limit(5)


class Recounter:
    def __init__(self, journal: Journal, url: Callable[[], str]) -> None:
        self._journal = journal
        self._url = url
        self._stopped = threading.Event()
        self._writing = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        """Does not wait for the thread, whose database may be frozen."""
        with self._writing:
            self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(_EVERY_SECONDS):
            with suppress(StoreError), closing(Database(self._url())) as database:
                wrong = database.run(lambda tx: list(miscounts(tx)), write=False)
                with self._writing:
                    if not self._stopped.is_set():
                        self._journal.write(Recounted(wrong))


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
