"""Streams of notices. While nothing is new, all of them share one small read."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial

from redrive.server.errors import ShuttingDown
from redrive.server.executors import Executors
from redrive.server.shared_lookups import SharedLookups
from redrive.server.waiting.wakeups import Wakeups, wait_for
from redrive.server.waiting.watching import HEARTBEAT_SECONDS, Watchers
from redrive.store import topics
from redrive.store.callers import Caller
from redrive.store.db.database import Database
from redrive.store.notices import reading
from redrive.store.notices.reading import Batch

_POLL_SECONDS = 2.0


class NoticeStreams:
    def __init__(
        self, database: Database, executors: Executors, wakeups: Wakeups, watchers: Watchers
    ) -> None:
        self._database = database
        self._run = executors.progress.run
        self._wakeups = wakeups
        self._watchers = watchers
        self._heads: SharedLookups[int] = SharedLookups(_POLL_SECONDS / 2)

    async def follow(
        self,
        current_caller: Callable[[], Awaitable[Caller]],
        after: int | None,
        latest: int,
        *,
        end_when_caught_up: bool,
    ) -> AsyncGenerator[Batch]:
        """The caller is named anew before each message, so a revoked token gets no more."""
        self._watchers.check_room()
        with self._watchers.counting_one(), self._wakeups.on(topics.NOTICES) as appended:
            while True:
                appended.clear()
                caller = await current_caller()
                if after is None:
                    batch = await self._run(partial(reading.latest, self._database, caller, latest))
                else:
                    batch = await self._run(partial(reading.after, self._database, caller, after))
                yield batch
                after = batch.through
                if after < batch.head:
                    continue
                if end_when_caught_up:
                    return
                heartbeat_at = time.monotonic() + HEARTBEAT_SECONDS
                while not appended.is_set() and time.monotonic() < heartbeat_at:
                    await wait_for(appended, _POLL_SECONDS)
                    if self._watchers.closing:
                        raise ShuttingDown("the server is shutting down; watch again with `after`")
                    if await self._heads.get("head", self._read_head) > after:
                        break

    def _read_head(self) -> Awaitable[int]:
        return self._run(partial(reading.head, self._database))
