"""Claims that wait. Of those waiting for the same work only one looks, so idle workers are free."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeAlias
from weakref import WeakValueDictionary

from redrive.server.lanes import Lanes, Overloaded
from redrive.server.wakeups import Wakeups, wait_for
from redrive.store import queues, topics
from redrive.store.db.database import Database
from redrive.store.errors import StoreError
from redrive.store.limits import check_span
from redrive.store.values import MINUTE, SECOND, Caller, Kind, Micros
from redrive.store.work import claims, settlement
from redrive.store.work.claims import Claimed, ClaimRequest
from redrive.store.work.deliveries import Delivery, Released

MAX_WAIT = MINUTE
MOST_LONG_POLLS = 10_000
_POLL_SECONDS = 1.0
_RECHECK_SECONDS = 2.0

# A queue, and the kinds that a worker may take from it.
_Work: TypeAlias = tuple[str, tuple[Kind, ...]]


@dataclass(frozen=True, slots=True)
class _Poll:
    caller: Caller
    request: ClaimRequest
    work: _Work
    deadline: float
    check_still_allowed: Callable[[], Awaitable[None]]

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class LongPolls:
    def __init__(self, database: Database, lanes: Lanes, wakeups: Wakeups) -> None:
        self._database = database
        self._lane = lanes.work
        self._wakeups = wakeups
        self._fronts: WeakValueDictionary[_Work, asyncio.Lock] = WeakValueDictionary()
        self._full_claims: dict[_Work, int] = {}
        self._waiting = 0
        self._tidying: set[asyncio.Task[None]] = set()
        self.closing = False

    async def claim(
        self,
        caller: Caller,
        request: ClaimRequest,
        wait: Micros,
        check_still_allowed: Callable[[], Awaitable[None]],
    ) -> list[Delivery]:
        claims.check(request)
        check_span("wait", wait, 0, MAX_WAIT)
        work = (request.queue, queues.require_kinds(caller, request.queue))
        poll = _Poll(caller, request, work, time.monotonic() + wait / SECOND, check_still_allowed)
        with self._wakeups.on(topics.queue(request.queue)) as woken:
            claimed = await self._look(poll)
            if claimed.deliveries or not wait:
                return claimed.deliveries
            async with self._at_the_front(poll, woken):
                while not claimed.deliveries and poll.seconds_left > 0 and not self.closing:
                    due_in = (claimed.next_due_in or MINUTE) / SECOND
                    await wait_for(woken, min(poll.seconds_left, due_in, _POLL_SECONDS))
                    woken.clear()
                    await check_still_allowed()
                    claimed = await self._look(poll)
        return claimed.deliveries

    def forget_turns(self) -> None:
        self._full_claims.clear()

    async def finish(self) -> None:
        await asyncio.gather(*self._tidying)

    @asynccontextmanager
    async def _at_the_front(self, poll: _Poll, woken: asyncio.Event) -> AsyncIterator[None]:
        """Enters when the poll is first in line for its work, or when its time is up."""
        if self._waiting >= MOST_LONG_POLLS:
            raise Overloaded(f"{MOST_LONG_POLLS:,} claims are waiting; try again shortly")
        front = self._fronts.setdefault(poll.work, asyncio.Lock())
        if front.locked():
            woken.set()  # Whoever leaves the front may leave work behind.
        self._waiting += 1
        first = False
        try:
            while not first and poll.seconds_left > 0:
                await poll.check_still_allowed()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(poll.seconds_left, _RECHECK_SECONDS)):
                        first = await front.acquire()
            yield
        finally:
            self._waiting -= 1
            if first:
                front.release()

    async def _look(self, poll: _Poll) -> Claimed:
        full_claims = self._full_claims.get(poll.work, 0)
        look = asyncio.create_task(
            self._lane.run(claims.claim, self._database, poll.caller, poll.request, full_claims)
        )
        try:
            claimed = await asyncio.shield(look)
        except asyncio.CancelledError:
            tidying = asyncio.create_task(self._give_back(poll.caller, look))
            self._tidying.add(tidying)
            tidying.add_done_callback(self._tidying.discard)
            raise
        if claimed.full:
            self._full_claims[poll.work] = self._full_claims.get(poll.work, 0) + 1
        else:
            self._full_claims.pop(poll.work, None)
        return claimed

    async def _give_back(self, caller: Caller, look: Awaitable[Claimed]) -> None:
        """The caller hung up. What was claimed for it must not sit out a lease and be blamed."""
        with suppress(StoreError, Overloaded):
            unseen = [(delivery.receipt, Released()) for delivery in (await look).deliveries]
            if unseen:
                await self._lane.run(settlement.settle, self._database, caller, unseen)
