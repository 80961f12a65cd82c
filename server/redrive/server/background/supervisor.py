"""Does what no caller waits for: advances redrives, ends what ran out, and deletes what is old."""

import logging
import threading
import time
from collections.abc import Callable

from redrive.server.logs import where_it_failed
from redrive.server.settings import Settings
from redrive.store import retention
from redrive.store.db.database import Database
from redrive.store.errors import StoreError
from redrive.store.limits import MAX_ENTRIES
from redrive.store.redrives import runner
from redrive.store.values import SECOND, ItemState
from redrive.store.work import expiry

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_PAUSED_EVERY_SECONDS = 1
_LOG_ERRORS_EVERY_SECONDS = 10
_RETENTION_EVERY_SECONDS = 60


class Supervisor:
    """Every server runs one. They share the work through row locks, and need no leader."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        woken: threading.Event,
        tasks_changed: threading.Event,
    ) -> None:
        self._database = database
        self._settings = settings
        self._woken = woken
        self._tasks_changed = tasks_changed
        self._stopping = False
        self._next_sweep_at = 0.0
        self._next_retention_at = 0.0
        self._next_listing_at = 0.0
        self._next_look_at_paused = 0.0
        self._tasks: list[int] = []
        self._overdue: list[tuple[str, ItemState]] = []
        self._next_error_log_at = 0.0
        self._thread = threading.Thread(target=self._run, name="redrive-supervisor", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            next_at = min(
                map(self._run_logged, (self._sweep, self._advance_tasks, self._delete_old))
            )
            if not self._stopping:
                self._woken.wait(max(next_at - time.monotonic(), 0))

    def _sweep(self) -> float:
        if time.monotonic() >= self._next_sweep_at:
            more = expiry.sweep(self._database) >= MAX_ENTRIES
            self._next_sweep_at = time.monotonic() + (0 if more else _TICK_SECONDS)
        return self._next_sweep_at

    def _delete_old(self) -> float:
        """One batch at a time, resting as long as each took, so that other work goes on."""
        began, rules = time.monotonic(), self._settings.retention
        if began < self._next_retention_at:
            return self._next_retention_at
        self._overdue = self._overdue or retention.overdue(self._database, rules)
        if self._overdue and not retention.delete_batch(self._database, rules, *self._overdue[-1]):
            self._overdue.pop()
        rest = time.monotonic() - began if self._overdue else _RETENTION_EVERY_SECONDS
        self._next_retention_at = time.monotonic() + rest
        return self._next_retention_at

    def _advance_tasks(self) -> float:
        """Tasks take turns, one batch each, and one that keeps failing holds up no other."""
        now = time.monotonic()
        self._woken.clear()
        if self._tasks_changed.is_set() or now >= self._next_listing_at:
            self._tasks_changed.clear()
            self._next_listing_at = now + _TICK_SECONDS
            if paused_too := now >= self._next_look_at_paused:
                self._next_look_at_paused = now + _PAUSED_EVERY_SECONDS
            self._tasks = runner.needing_a_step(self._database, paused_too=paused_too)
        due = [self._run_logged(self._step, number) for number in self._tasks]
        return min([*due, self._next_listing_at])

    def _step(self, number: int) -> float:
        wait = runner.step(self._database, number, self._settings.pace)
        return time.monotonic() + (_TICK_SECONDS if wait is None else wait / SECOND)

    def _run_logged(self, job: Callable[..., float], *arguments: int) -> float:
        """Runs a job, which returns when it is next due."""
        try:
            return job(*arguments)
        except Exception as error:
            if time.monotonic() >= self._next_error_log_at:
                self._next_error_log_at = time.monotonic() + _LOG_ERRORS_EVERY_SECONDS
                known = isinstance(error, StoreError)
                facts = {"cause": str(error)} if known else where_it_failed(error)
                log.error("background work failed and will be tried again", extra=facts)
            return time.monotonic() + _TICK_SECONDS
