"""Keeps open tabs from loading the server: tabs that would see the same share one reading."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass

_SHORTEST_REST = 3.0
# All refreshes together take about one part in this many of the server's time.
_REST_PER_SECOND_SPENT = 30
_FORGOTTEN_AFTER = 20.0
_MOST_VIEWS = 200


@dataclass(frozen=True, slots=True)
class Reading:
    html: str
    at: float
    """When it began, in seconds since the epoch."""
    freshness: str


@dataclass(slots=True)
class _View:
    reading: Reading | None = None
    seconds_spent: float = 0
    read_at: float = -math.inf
    asked_at: float = 0
    is_being_read: bool = False


class Readings:
    def __init__(self) -> None:
        self._views: dict[Hashable, _View] = {}

    def note(self, key: Hashable, reading: Reading, seconds_spent: float) -> None:
        """A page that was just loaded need not be read again at once."""
        view = self._view(key)
        view.reading, view.seconds_spent, view.read_at = reading, seconds_spent, time.monotonic()

    async def latest(self, key: Hashable, read: Callable[[], Awaitable[Reading]]) -> Reading | None:
        view = self._view(key)
        # Each view gets an equal share, so a costly one does not hold up the others.
        rest = max(view.seconds_spent * len(self._views) * _REST_PER_SECOND_SPENT, _SHORTEST_REST)
        if not view.is_being_read and time.monotonic() - view.read_at >= rest:
            view.is_being_read, began = True, time.monotonic()
            try:
                self.note(key, await read(), time.monotonic() - began)
            finally:
                view.is_being_read = False
        return view.reading

    def _view(self, key: Hashable) -> _View:
        now = time.monotonic()
        view = self._views.pop(key, None) or _View()
        view.asked_at = now
        self._views[key] = view
        if len(self._views) > _MOST_VIEWS:
            del self._views[next(iter(self._views))]
        asyncio.get_running_loop().call_later(_FORGOTTEN_AFTER, self._forget, key, now)
        return view

    def _forget(self, key: Hashable, asked_at: float) -> None:
        if key in self._views and self._views[key].asked_at == asked_at:
            del self._views[key]
