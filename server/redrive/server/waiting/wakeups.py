"""Wakes whoever waits for a commit, on this server and on the others.

Wake-ups only make things prompt. Every waiter also polls, so a lost one costs a moment.
"""

import asyncio
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from redrive.store import topics
from redrive.store.db.database import Database
from redrive.store.errors import StoreError

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.05
_RELISTEN_SECONDS = 1.0


class Wakeups:
    def __init__(self, database: Database, wake_task: Callable[[int], None]) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._wake_task = wake_task
        self._unsent: set[str] = set()
        self._has_unsent = threading.Condition()
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=work, name=f"redrive-{name}", daemon=True)
            for name, work in (("notify", self._notify_others), ("listen", self._listen))
        ]

    def start(self) -> None:
        self._database.on_change = self._committed
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        with self._has_unsent:
            self._stop.set()
            self._has_unsent.notify()
        for thread in self._threads:
            thread.join()

    @contextmanager
    def on(self, topic: str) -> Iterator[asyncio.Event]:
        event = asyncio.Event()
        self._waiters[topic].add(event)
        try:
            yield event
        finally:
            self._waiters[topic].discard(event)
            if not self._waiters[topic]:
                del self._waiters[topic]

    def wake_everyone(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self._set_events(list(self._waiters)))

    def _committed(self, changed: Collection[str]) -> None:
        self._wake_here(changed)
        with self._has_unsent:
            if not self._unsent:
                self._has_unsent.notify()
            self._unsent.update(changed)

    def _wake_here(self, changed: Collection[str]) -> None:
        for task in map(topics.task_to_step, changed):
            if task is not None:
                self._wake_task(task)
        # A waiter registers before its first read, so one that registers later sees the commit.
        if awaited := [topic for topic in changed if topic in self._waiters]:
            self._loop.call_soon_threadsafe(self._set_events, awaited)

    def _set_events(self, changed: Collection[str]) -> None:
        for topic in changed:
            for event in self._waiters.get(topic, ()):
                event.set()

    def _notify_others(self) -> None:
        while not self._stop.is_set():
            with self._has_unsent:
                self._has_unsent.wait_for(lambda: self._unsent or self._stop.is_set())
                changed, self._unsent = self._unsent, set()
            if changed:
                with suppress(StoreError), self._database.plain_errors():
                    self._database.backend.notify(changed)
            self._stop.wait(_GATHER_SECONDS)

    def _listen(self) -> None:
        last_trouble = ""
        while not self._stop.is_set():
            try:
                with self._database.plain_errors():
                    self._database.backend.listen(self._wake_here, self._stop)
            except StoreError as error:
                if str(error) != last_trouble:
                    last_trouble = str(error)
                    log.warning("polling until LISTEN is back", extra={"cause": last_trouble})
                self._stop.wait(_RELISTEN_SECONDS)


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Returns when the event is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
