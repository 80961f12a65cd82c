"""Blocking calls over pika's event loop, which runs only while one of them waits.

pika's BlockingConnection is deprecated, and its successor does not say why a channel was closed.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import pika
from pika.adapters.select_connection import IOLoop

_CLOSE_SECONDS = 5


class Connection:
    def __init__(self, loop: IOLoop, parameters: pika.URLParameters) -> None:
        self._loop = loop
        self._ended_by: BaseException | None = None
        self.raw = pika.SelectConnection(
            parameters,
            on_open_callback=lambda _: self.wake(),
            on_open_error_callback=self._on_end,
            on_close_callback=self._on_end,
            custom_ioloop=loop,
        )
        self.wait(lambda: self.raw.is_open)

    def wait(self, done: Callable[[], object], seconds: float | None = None) -> None:
        """Whatever makes `done` true must call `wake`. Raises what ended the connection."""
        timed_out = False

        def time_out() -> None:
            nonlocal timed_out
            timed_out = True
            self.wake()

        timer = None if seconds is None else self._loop.call_later(seconds, time_out)
        try:
            while not done() and not timed_out:
                if self._ended_by is not None:
                    raise self._ended_by
                self._loop.start()
        finally:
            if timer is not None:
                self._loop.remove_timeout(timer)

    def wake(self) -> None:
        self._loop.stop()

    def exchange_data(self) -> None:
        """Sends what is waiting, heartbeats included, and reads what has come."""
        self.wait(lambda: False, 0)
        if self._ended_by is not None:
            raise self._ended_by

    def close(self) -> None:
        if self.raw.is_open:
            self.raw.close()
            self.wait(lambda: self._ended_by, _CLOSE_SECONDS)

    def _on_end(self, _: object, reason: BaseException) -> None:
        self._ended_by = reason
        self.wake()


class Channel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._answers: deque[Any] = deque()
        self._closed_by: BaseException | None = None
        self.raw = connection.raw.channel(on_open_callback=self.answer)
        self.raw.add_on_close_callback(self._on_close)
        self.next_answer()

    def call(self, method: Callable[..., object], *arguments: Any, **options: Any) -> Any:
        """Calls a method of `raw`, and waits for the broker's reply."""
        method(*arguments, **options, callback=self.answer)
        return self.next_answer()

    def answer(self, value: object) -> None:
        self._answers.append(value)
        self._connection.wake()

    def next_answer(self) -> Any:
        # No time limit: a broker under an alarm takes a message late, so a resend would copy it.
        self._connection.wait(lambda: self._answers or self._closed_by)
        if not self._answers:
            self.raise_if_closed()
        return self._answers.popleft()

    def raise_if_closed(self) -> None:
        if self._closed_by is not None:
            raise self._closed_by

    def _on_close(self, _: object, reason: BaseException) -> None:
        self._closed_by = reason
        self._connection.wake()
