"""Claims that wait. Of those waiting for the same work only one polls, so idle workers are free."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias
from weakref import WeakValueDictionary

from redrive.server.errors import Overloaded
from redrive.server.executors import Executors
from redrive.server.waiting.wakeups import Wakeups, wait_for
from redrive.store import topics
from redrive.store.callers import Caller
from redrive.store.db.database import Database
from redrive.store.errors import StoreError
from redrive.store.items.deliveries import Delivery, Released
from redrive.store.limits import check_span
from redrive.store.values import MINUTE, SECOND, Kind, Micros
from redrive.store.work import claims, settlement
from redrive.store.work.claims import Claimed, ClaimRequest

MAX_WAIT = MINUTE
MOST_LONG_POLLS = 10_000
_POLL_SECONDS = 1.0
_RECHECK_SECONDS = 2.0

# A queue, and the kinds that a worker may take from it.
_Work: TypeAlias = tuple[str, tuple[Kind, ...]]


@dataclass(slots=True)
class _Poll:
    caller: Caller
    request: ClaimRequest
    work: _Work
    deadline: float
    current_caller: Callable[[], Awaitable[Caller]]

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    async def has_same_rights(self) -> bool:
        """Raises if none are left. Other kinds wait in another line, so the poll must end."""
        self.caller = await self.current_caller()
        return self.caller.require_kinds(self.request.queue) == self.work[1]


class LongPolls:
    def __init__(self, database: Database, executors: Executors, wakeups: Wakeups) -> None:
        self._database = database
        self._executor = executors.work
        self._wakeups = wakeups
        self._locks: WeakValueDictionary[_Work, asyncio.Lock] = WeakValueDictionary()
        self._full_claims: dict[_Work, int] = {}
        self._waiting = 0
        self._giving_back: set[asyncio.Task[None]] = set()
        self.closing = False

    async def claim(
        self,
        caller: Caller,
        request: ClaimRequest,
        wait: Micros,
        current_caller: Callable[[], Awaitable[Caller]],
    ) -> list[Delivery]:
        claims.check(request)
        check_span("wait", wait, 0, MAX_WAIT)
        work = (request.queue, caller.require_kinds(request.queue))
        poll = _Poll(caller, request, work, time.monotonic() + wait / SECOND, current_caller)
        with self._wakeups.on(topics.queue(request.queue)) as woken:
            claimed = await self._try_claim(poll)
            if claimed.deliveries or not wait:
                return claimed.deliveries
            async with self._first_in_line(poll, woken):
                while not claimed.deliveries and poll.seconds_left > 0 and not self.closing:
                    due_in = (claimed.next_due_in or MINUTE) / SECOND
                    await wait_for(woken, min(poll.seconds_left, due_in, _POLL_SECONDS))
                    woken.clear()
                    if not await poll.has_same_rights():
                        break
                    claimed = await self._try_claim(poll)
        return claimed.deliveries

    def reset_fairness(self) -> None:
        self._full_claims.clear()

    async def finish(self) -> None:
        await asyncio.gather(*self._giving_back)

    @asynccontextmanager
    async def _first_in_line(self, poll: _Poll, woken: asyncio.Event) -> AsyncIterator[None]:
        """Enters when the poll is first in line for its work, or when it must end."""
        if self._waiting >= MOST_LONG_POLLS:
            raise Overloaded(f"{MOST_LONG_POLLS:,} claims are waiting; try again shortly")
        line = self._locks.setdefault(poll.work, asyncio.Lock())
        if line.locked():
            woken.set()  # The claim ahead may leave work behind.
        self._waiting += 1
        first = False
        try:
            while not first and poll.seconds_left > 0 and await poll.has_same_rights():
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(poll.seconds_left, _RECHECK_SECONDS)):
                        first = await line.acquire()
            yield
        finally:
            self._waiting -= 1
            if first:
                line.release()

    async def _try_claim(self, poll: _Poll) -> Claimed:
        full_claims = self._full_claims.get(poll.work, 0)
        claim = partial(claims.claim, self._database, poll.caller, poll.request, full_claims)
        attempt = asyncio.create_task(self._executor.write(lambda: (poll.work, claim)))
        try:
            claimed = await asyncio.shield(attempt)
        except asyncio.CancelledError:
            giving_back = asyncio.create_task(self._give_back(poll.caller, attempt))
            self._giving_back.add(giving_back)
            giving_back.add_done_callback(self._giving_back.discard)
            raise
        if claimed.full:
            self._full_claims[poll.work] = self._full_claims.get(poll.work, 0) + 1
        else:
            self._full_claims.pop(poll.work, None)
        return claimed

    async def _give_back(self, caller: Caller, attempt: Awaitable[Claimed]) -> None:
        """The caller hung up. Releases what was claimed for it, which would lose an attempt."""
        with suppress(StoreError, Overloaded):
            unseen = [(delivery.receipt, Released()) for delivery in (await attempt).deliveries]
            if unseen:
                release = partial(settlement.settle, self._database, caller, unseen)
                await self._executor.write(lambda: (unseen[0][0], release))
