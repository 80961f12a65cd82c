"""Does what no caller waits for: advances redrives, and ends leases and watches that ran out."""

import logging
import threading
import time
from collections.abc import Callable

from redrive.server.logs import where_it_failed
from redrive.store.db.database import Database
from redrive.store.errors import StoreError
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives import batches
from redrive.store.redrives.pace import Pace
from redrive.store.values import SECOND
from redrive.store.work import expiry

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_COMPLAIN_EVERY_SECONDS = 10


class Supervisor:
    """Every server runs one. They share the work through row locks, and need no leader."""

    def __init__(self, database: Database, pace: Pace, woken: threading.Event) -> None:
        self._database = database
        self._pace = pace
        self._woken = woken
        self._stopping = False
        self._next_sweep_at = 0.0
        self._next_complaint_at = 0.0
        self._thread = threading.Thread(target=self._run, name="redrive-supervisor", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            next_at = min(self._survive(self._sweep), self._survive(self._advance_tasks))
            if not self._stopping:
                self._woken.wait(max(next_at - time.monotonic(), 0))

    def _sweep(self) -> float:
        if time.monotonic() >= self._next_sweep_at:
            more = expiry.sweep(self._database) >= MAX_ENTRIES
            self._next_sweep_at = time.monotonic() + (0 if more else _TICK_SECONDS)
        return self._next_sweep_at

    def _advance_tasks(self) -> float:
        """Tasks take turns, one batch each, and one that keeps failing holds up no other."""
        numbers = batches.needing_a_step(self._database)
        due = [self._survive(self._step, number) for number in numbers]
        return min(due, default=time.monotonic() + _TICK_SECONDS)

    def _step(self, number: int) -> float:
        wait = batches.step(self._database, number, self._pace)
        return time.monotonic() + (_TICK_SECONDS if wait is None else wait / SECOND)

    def _survive(self, chore: Callable[..., float], *arguments: int) -> float:
        """Runs a chore, which returns when it is next due."""
        try:
            return chore(*arguments)
        except Exception as error:
            if time.monotonic() >= self._next_complaint_at:
                self._next_complaint_at = time.monotonic() + _COMPLAIN_EVERY_SECONDS
                known = isinstance(error, StoreError)
                facts = {"cause": str(error)} if known else where_it_failed(error)
                log.error("background work failed and will be tried again", extra=facts)
            return time.monotonic() + _TICK_SECONDS
