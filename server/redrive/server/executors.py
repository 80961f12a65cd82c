"""Thread pools for the synchronous store. Each sort of call has its own, so that a flood of one
sort cannot keep out another, and no call keeps a shared thread while it waits for a locked row."""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

from redrive.server.errors import Overloaded
from redrive.store.db.waits import BRIEF_LOCK_WAIT, LONGEST_LOCK_WAIT, PATIENT_LOCK_WAIT, Waits
from redrive.store.errors import NeedsSearchThread, RowLocked
from redrive.store.limits import MIB
from redrive.store.values import SECOND

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Runs on the thread. Returns what the work is about, such as a queue, and the work.
Prepare: TypeAlias = Callable[[], tuple[Hashable, Callable[[], T]]]


@dataclass(slots=True)
class Limit:
    most: int
    used: int = 0

    @contextmanager
    def taking(self, amount: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes more."""
        taken = 0

        def take(more: int) -> None:
            nonlocal taken
            if self.used + more > self.most:
                raise Overloaded("the server has too many calls waiting; try again shortly")
            self.used += more
            taken += more

        take(amount)
        try:
            yield take
        finally:
            self.used -= taken


class Threads:
    """Calls wait on the event loop, so one whose caller leaves is gone at once, with its memory."""

    def __init__(self, name: str, count: int, searches: "Threads | None" = None) -> None:
        """Work that turns out to be a long search starts over on `searches`."""
        self._searches = searches
        self._pool = ThreadPoolExecutor(count, f"redrive-{name}")
        self._free = asyncio.Semaphore(count)
        self.calls = Limit(2_000)
        self.bytes = Limit(128 * MIB)

    async def run(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await self.run_with(Waits(), partial(work, *arguments))

    async def run_with(
        self, waits: Waits, work: Callable[[], T], start_by: float | None = None
    ) -> T:
        waits.may_search = self._searches is None
        with suppress(NeedsSearchThread):
            return await self._run_here(waits, work, start_by)
        assert self._searches is not None
        waits.for_lock = LONGEST_LOCK_WAIT  # Starting over would repeat the search.
        return await self._searches.run_with(waits, work)

    async def _run_here(self, waits: Waits, work: Callable[[], T], start_by: float | None) -> T:
        loop = asyncio.get_running_loop()

        def on_thread() -> T:
            try:
                with waits.in_force():
                    return work()
            finally:
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(self._free.release)

        with self.calls.taking(1):
            await (self._free.acquire() if start_by is None else _acquire(self._free, start_by))
            running = self._pool.submit(on_thread)
            try:
                return await asyncio.wrap_future(running)
            except asyncio.CancelledError:
                waits.caller_left = True
                if running.cancel():
                    self._free.release()
                raise
            finally:
                del running  # It holds any error, which holds this frame.

    def close(self, *, wait: bool = True) -> None:
        self._pool.shutdown(wait, cancel_futures=True)


class WritingThreads(Threads):
    """Work that meets a locked row starts over on other threads, one try at a time for each
    subject. New work on that subject follows it there, until a try gets through."""

    def __init__(
        self, name: str, count: int, for_locked: int, searches: Threads | None = None
    ) -> None:
        super().__init__(name, count, searches)
        self._for_locked = Threads(f"{name}-locked", for_locked, searches)
        self._locked_calls, self._locked_bytes = Limit(500), Limit(32 * MIB)
        self._lines: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def write(self, prepare: Prepare[T], size: int = 0) -> T:
        subject: Hashable = None

        def first_try() -> T:
            nonlocal subject
            subject, work = prepare()
            if subject in self._lines:
                raise RowLocked
            return work()

        locked_since = None
        while True:
            waits = Waits(BRIEF_LOCK_WAIT)
            with _unless_it_can_start_over(waits):
                return await self.run_with(waits, first_try)
            locked_since = locked_since or time.monotonic()
            with self._locked_calls.taking(1), self._locked_bytes.taking(size):
                if results := await self._try_in_line(
                    subject, lambda: prepare()[1](), locked_since
                ):
                    return results[0]

    async def _try_in_line(self, subject: Hashable, work: Callable[[], T], since: float) -> list[T]:
        """The result, or nothing if another call on the subject got through first."""
        line = self._lines.setdefault(subject, asyncio.Lock())
        give_up_at = since + LONGEST_LOCK_WAIT / SECOND
        while True:
            await _acquire(line, give_up_at)
            try:
                if self._lines.get(subject) is not line:
                    return []
                # Every subject's turn should come round within a second or so.
                share = max(PATIENT_LOCK_WAIT // len(self._lines), BRIEF_LOCK_WAIT)
                waits = Waits(share, waited=int((time.monotonic() - since) * SECOND))
                with _unless_it_can_start_over(waits):
                    result = await self._for_locked.run_with(waits, work, give_up_at)
                    self._lines.pop(subject, None)
                    return [result]
            finally:
                line.release()

    def close(self, *, wait: bool = True) -> None:
        super().close(wait=wait)
        self._for_locked.close(wait=wait)


@contextmanager
def _unless_it_can_start_over(waits: Waits) -> Iterator[None]:
    try:
        yield
    except RowLocked:
        if waits.has_committed:
            raise


async def _acquire(line: asyncio.Lock | asyncio.Semaphore, give_up_at: float) -> None:
    if (left := give_up_at - time.monotonic()) > 0:
        with suppress(TimeoutError):
            async with asyncio.timeout(left):
                await line.acquire()
                return
    raise RowLocked


class Executors:
    """With the server's own eight threads, these stay within the database's 32 connections."""

    def __init__(self) -> None:
        self.searches = Threads("searches", 2)
        self.work = WritingThreads("work", 6, for_locked=2)
        self.changes = WritingThreads("changes", 2, for_locked=1, searches=self.searches)
        self.control = WritingThreads("control", 2, for_locked=1)
        self.reads = Threads("reads", 4, self.searches)
        self.progress = Threads("progress", 2)
        self.rights = Threads("rights", 2)
        # The identity hook needs no connection.
        self.hook_for_tokens = Threads("hook-for-tokens", 4)
        self.hook_for_others = Threads("hook", 16)
        self._rendering = ThreadPoolExecutor(2, "redrive-rendering")

    async def render(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Makes an answer's JSON or HTML. It is never refused, since the call has happened."""
        return await asyncio.wrap_future(self._rendering.submit(work, *arguments))

    def close(self) -> None:
        for each in (
            self.work,
            self.changes,
            self.control,
            self.reads,
            self.progress,
            self.rights,
            self.searches,
        ):
            each.close()
        for each in (self.hook_for_tokens, self.hook_for_others):
            each.close(wait=False)  # Nothing can interrupt a hook.
        self._rendering.shutdown(cancel_futures=True)
