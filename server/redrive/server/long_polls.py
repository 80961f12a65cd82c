"""Claims that wait. Of those waiting for the same work only one looks, so idle workers are free."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from redrive.server.lanes import Lanes, Overloaded
from redrive.server.wakeups import Wakeups, wait_for
from redrive.store import queues, topics
from redrive.store.db.database import Database
from redrive.store.errors import StoreError
from redrive.store.limits import check_span
from redrive.store.values import MINUTE, SECOND, Caller, Micros
from redrive.store.work import claims, settlement
from redrive.store.work.claims import Claimed, ClaimRequest
from redrive.store.work.deliveries import Delivery, Released

MAX_WAIT = MINUTE
MOST_LONG_POLLS = 10_000
_POLL_SECONDS = 1.0


@dataclass
class _Line:
    front: asyncio.Lock = field(default_factory=asyncio.Lock)


class LongPolls:
    def __init__(self, database: Database, lanes: Lanes, wakeups: Wakeups) -> None:
        self._database = database
        self._lane = lanes.work
        self._wakeups = wakeups
        self._lines: WeakValueDictionary[Hashable, _Line] = WeakValueDictionary()
        self._full_claims: dict[str, int] = {}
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
        deadline = time.monotonic() + wait / SECOND
        kinds = queues.require_kinds(caller, request.queue)
        with self._wakeups.on(topics.queue(request.queue)) as woken:
            claimed = await self._look(caller, request)
            if claimed.deliveries or not wait:
                return claimed.deliveries
            if self._waiting >= MOST_LONG_POLLS:
                raise Overloaded(f"{MOST_LONG_POLLS:,} claims are waiting; try again shortly")
            line = self._lines.setdefault((request.queue, kinds), _Line())
            self._waiting += 1
            try:
                if line.front.locked():
                    woken.set()  # Whoever leaves the front may leave work behind.
                while not await _acquire(line.front, min(deadline - time.monotonic(), 2)):
                    await check_still_allowed()
                    if time.monotonic() >= deadline:
                        return []
                try:
                    while not claimed.deliveries and (left := deadline - time.monotonic()) > 0:
                        if self.closing:
                            break
                        due_in = (claimed.next_due_in or MINUTE) / SECOND
                        await wait_for(woken, min(left, due_in, _POLL_SECONDS))
                        woken.clear()
                        await check_still_allowed()
                        claimed = await self._look(caller, request)
                    return claimed.deliveries
                finally:
                    line.front.release()
            finally:
                self._waiting -= 1

    async def _look(self, caller: Caller, request: ClaimRequest) -> Claimed:
        full_claims = self._full_claims.get(request.queue, 0)
        look = asyncio.create_task(
            self._lane.run(claims.claim, self._database, caller, request, full_claims)
        )
        try:
            claimed = await asyncio.shield(look)
        except asyncio.CancelledError:
            tidying = asyncio.create_task(self._give_back(caller, look))
            self._tidying.add(tidying)
            tidying.add_done_callback(self._tidying.discard)
            raise
        if claimed.full:
            self._full_claims[request.queue] = self._full_claims.get(request.queue, 0) + 1
        else:
            self._full_claims.pop(request.queue, None)
        return claimed

    async def _give_back(self, caller: Caller, look: Awaitable[Claimed]) -> None:
        """The caller hung up. What was claimed for it must not sit out a lease and be blamed."""
        with suppress(StoreError, Overloaded):
            unseen = [(delivery.receipt, Released()) for delivery in (await look).deliveries]
            if unseen:
                await self._lane.run(settlement.settle, self._database, caller, unseen)

    def forget_turns(self) -> None:
        self._full_claims.clear()

    async def finish(self) -> None:
        await asyncio.gather(*self._tidying)


async def _acquire(lock: asyncio.Lock, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await lock.acquire()
    return False
