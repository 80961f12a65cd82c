"""Progress streams. All the watchers of a task share one reading of it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from redrive.server.errors import Overloaded, ShuttingDown
from redrive.server.executors import Executors
from redrive.server.waiting.wakeups import Wakeups, wait_for
from redrive.server.wire import task_responses
from redrive.store import topics
from redrive.store.callers import SUPERVISOR, Caller
from redrive.store.db.database import Database
from redrive.store.errors import NotFound
from redrive.store.limits import check_name
from redrive.store.redrives import progress
from redrive.store.redrives.pace import Pace
from redrive.store.redrives.progress import TaskStatus
from redrive.store.values import RedriveState
from redrive.v1.redrives_pb2 import RedriveTask

MOST_WATCHERS = 5_000
HEARTBEAT_SECONDS = 5.0
_RECHECK_SECONDS = 2.0
_SHORTEST_REST = 0.1
_LONGEST_IDLE_REST = 1.0
_REST_PER_WATCHER = 0.001
_REST_PER_SECOND_READING = 30

_FINAL = (RedriveState.COMPLETED, RedriveState.CANCELLED)


@dataclass(frozen=True, slots=True)
class Reading:
    status: TaskStatus = field(compare=False)
    whole: RedriveTask
    """With nothing hidden. It tells whether the task has changed."""
    _others: dict[tuple[bool, bool], RedriveTask] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, status: TaskStatus) -> "Reading":
        return cls(status, task_responses.task(status, errors=True, searches=True))

    def message(self, *, errors: bool, searches: bool) -> RedriveTask:
        """Shared by all its watchers, so do not change it."""
        if errors and searches:
            return self.whole
        if (errors, searches) not in self._others:
            shown = task_responses.task(self.status, errors=errors, searches=searches)
            self._others[errors, searches] = shown
        return self._others[errors, searches]


@dataclass
class _Feed:
    """Holds only the latest reading, so a slow watcher skips ahead and costs nothing."""

    watchers: int = 0
    latest: Reading | Exception | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    next_read_done: asyncio.Event = field(default_factory=asyncio.Event)
    read_now: asyncio.Event = field(default_factory=asyncio.Event)
    reader: asyncio.Task[None] | None = None

    def current(self) -> Reading:
        if isinstance(self.latest, Reading):
            return self.latest
        raise (self.latest or ShuttingDown()).with_traceback(None)


class Watchers:
    def __init__(
        self, database: Database, executors: Executors, wakeups: Wakeups, pace: Pace
    ) -> None:
        self._database = database
        self._executor = executors.progress
        self._wakeups = wakeups
        self._pace = pace
        self._feeds: dict[str, _Feed] = {}
        self._open = 0
        self.closing = False

    def check_room(self) -> None:
        if self._open >= MOST_WATCHERS:
            raise Overloaded(f"{MOST_WATCHERS:,} progress streams are open; close some")

    @contextmanager
    def counting_one(self) -> Iterator[None]:
        """For a stream of another sort, which shares the limit."""
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    async def watch(
        self,
        caller: Caller,
        id: str,
        current_caller: Callable[[], Awaitable[Caller]],
        *,
        end_on_pause: bool,
    ) -> AsyncGenerator[Reading]:
        check_name("id", id)
        ending = (*_FINAL, RedriveState.PAUSED) if end_on_pause else _FINAL
        feed = self._feeds.setdefault(id, _Feed())
        feed.watchers += 1
        self._open += 1
        try:
            feed.reader = feed.reader or asyncio.create_task(self._keep_reading(id, feed))
            # A reading begun before this call might miss what the caller has just done.
            feed.read_now.set()
            await feed.next_read_done.wait()
            _check_rights(caller, id, feed)
            sent, sent_at, checked_at = None, 0.0, time.monotonic()
            while True:
                changed, reading, now = feed.changed, feed.current(), time.monotonic()
                if reading is not sent or now - sent_at >= HEARTBEAT_SECONDS:
                    sent, sent_at = reading, now
                    yield reading
                    if reading.status.task.state in ending:
                        return
                await wait_for(changed, _RECHECK_SECONDS)
                if time.monotonic() - checked_at >= _RECHECK_SECONDS:
                    checked_at = time.monotonic()
                    _check_rights(await current_caller(), id, feed)
        finally:
            self._open -= 1
            feed.watchers -= 1
            if not feed.watchers and feed.reader:
                del self._feeds[id]
                feed.reader.cancel()

    async def _keep_reading(self, id: str, feed: _Feed) -> None:
        idle_rest, quickly = _SHORTEST_REST, True
        with self._wakeups.on(topics.task(id)) as feed.read_now:
            while True:
                feed.read_now.clear()
                done, feed.next_read_done = feed.next_read_done, asyncio.Event()
                began = time.monotonic()
                reading = await self._try_reading(id, quickly)
                quickly = False
                idle_rest = min(idle_rest * 2, _LONGEST_IDLE_REST)
                if reading != feed.latest:
                    idle_rest = _SHORTEST_REST
                    changed, feed.changed, feed.latest = feed.changed, asyncio.Event(), reading
                    changed.set()
                done.set()
                # A slow count or many watchers make messages rarer, so the load stays bounded.
                cost = (time.monotonic() - began) * _REST_PER_SECOND_READING
                busy_rest = min(cost + feed.watchers * _REST_PER_WATCHER, HEARTBEAT_SECONDS)
                await wait_for(feed.read_now, max(idle_rest, busy_rest))

    async def _try_reading(self, id: str, quickly: bool) -> Reading | Exception:
        if self.closing:
            return ShuttingDown("the server is shutting down; the task goes on, so watch it again")
        try:
            return await self._executor.run(self._read, id, quickly)
        except Exception as error:
            return error

    def _read(self, id: str, quickly: bool) -> Reading:
        found = progress.get(self._database, SUPERVISOR, id, self._pace, quickly=quickly)
        return Reading.of(found)


def _check_rights(caller: Caller, id: str, feed: _Feed) -> None:
    if not caller.may_touch(feed.current().status.task.selection.filter.scope):
        raise NotFound("redrive", id)
