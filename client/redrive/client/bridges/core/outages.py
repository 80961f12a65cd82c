"""Waiting for the broker or Redrive to come back."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal, log
from redrive.client.calls.retries import Backoff, Retry, when_to_retry
from redrive.client.errors import RedriveError

Connection = TypeVar("Connection")
Result = TypeVar("Result")


class Stopped(Exception):
    """The bridge was told to stop while it waited for Redrive."""


class Outage:
    """Spaces out the tries at one thing, and logs only when its state changes."""

    def __init__(self, what: str, stopping: threading.Event) -> None:
        self._what = what
        self._stopping = stopping
        self._cause: str | None = None
        self._backoff = Backoff(first=0.1, longest=10.0)

    def wait(self, cause: str) -> None:
        if cause != self._cause:
            log.warning("%s failed with %r; will keep trying", self._what, cause)
            self._cause = cause
        self._stopping.wait(self._backoff.next_pause())

    def end(self) -> None:
        if self._cause is not None:
            log.info("%s works again", self._what)
            self._cause = None
            self._backoff.reset()


def call_redrive(
    what: str,
    call: Callable[[], Result],
    stopping: threading.Event,
    meanwhile: Callable[[], None] = lambda: None,
) -> Result:
    """Repeats the call until Redrive answers it. It is made once even if the bridge is stopping."""
    outage = Outage(what, stopping)
    while True:
        try:
            result = call()
        except RedriveError as error:
            if when_to_retry(error) is Retry.NEVER:
                raise
            if stopping.is_set():
                raise Stopped from error
            outage.wait(error.code)
            meanwhile()
        else:
            outage.end()
            return result


def keep_connected(
    what: str,
    connect: Callable[[], AbstractContextManager[Connection]],
    step: Callable[[Connection], None],
    stopping: threading.Event,
) -> None:
    """Repeats the step until the bridge stops, with a new connection after each broker outage."""
    outage = Outage(what, stopping)
    ever_connected = False
    while not stopping.is_set():
        try:
            with connect() as connection:
                ever_connected = True
                while not stopping.is_set():
                    step(connection)
                    outage.end()
        except BrokerOutage as error:
            if isinstance(error, BrokerRefusal) and not ever_connected:
                raise
            outage.wait(str(error))
