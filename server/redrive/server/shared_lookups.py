"""Lets calls that ask the same question share one answer, whether it is awaited or just given."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class SharedLookups(Generic[T]):
    def __init__(self, remember_seconds: float) -> None:
        self._remember_seconds = remember_seconds
        self._lookups: dict[Hashable, asyncio.Future[T]] = {}

    async def get(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        lookup = self._lookups.get(key)
        if lookup is None:
            lookup = self._lookups[key] = asyncio.ensure_future(look_up())
            lookup.add_done_callback(lambda done: self._forget_later(key, done))
        return await asyncio.shield(lookup)

    def forget(self) -> None:
        self._lookups.clear()

    def _forget_later(self, key: Hashable, lookup: asyncio.Future[T]) -> None:
        if lookup.cancelled() or lookup.exception():
            self._lookups.pop(key, None)
        else:
            lookup.get_loop().call_later(self._remember_seconds, self._lookups.pop, key, None)
