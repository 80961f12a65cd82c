"""Thread pools for the synchronous store. Each sort of caller has its own, so that a flood of one
sort cannot keep out another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from redrive.server.errors import Overloaded

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_MOST_WAITING = 2_000
_MOST_BYTES_WAITING = 128 * 1024 * 1024


class BoundedExecutor:
    def __init__(self, name: str, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, f"redrive-{name}")
        self._waiting = 0
        self._bytes_waiting = 0

    async def run(
        self, work: Callable[[*Arguments], T], *arguments: *Arguments, size: int = 0
    ) -> T:
        if self._waiting >= _MOST_WAITING or self._bytes_waiting + size > _MOST_BYTES_WAITING:
            raise Overloaded("the server has too many calls waiting; try again shortly")
        self._waiting += 1
        self._bytes_waiting += size
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
        finally:
            self._waiting -= 1
            self._bytes_waiting -= size

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Executors:
    """With the server's own threads, these stay within the database's 20 connections."""

    def __init__(self) -> None:
        self.work = BoundedExecutor("work", 6)
        self.operator = BoundedExecutor("operator", 4)
        self.progress = BoundedExecutor("progress", 2)
        self.identity = BoundedExecutor("identity", 2)

    def close(self) -> None:
        for executor in (self.work, self.operator, self.progress, self.identity):
            executor.close()
