"""A throwaway real server, for the tests of programs that use Redrive."""

import asyncio
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from redrive.server.access import Identity, Kind, Role, admin_token
from redrive.server.app import Server
from redrive.server.settings import Settings
from redrive.store import throwaway, tokens
from redrive.store.callers import Caller
from redrive.store.db.database import Database
from redrive.store.work import expiry

__all__ = ["ThrowawayServer"]

_DRAIN_POLL_SECONDS = 0.02


class ThrowawayServer:
    """Runs on a background thread and a free loopback port, for the length of a `with`.

    It uses a temporary SQLite file, or an empty database at `database_url`. Other keywords are
    fields of `Settings`, such as `policy`. Connect with `address` and the admin `token`.
    """

    address: str
    token: str

    def __init__(self, database_url: str | None = None, **settings: Any) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="redrive-")
        defaults: dict[str, Any] = {"home": Path(self._home.name), "listen": "127.0.0.1:0"}
        self.settings = Settings(database_url=database_url, **(defaults | settings))
        self._thread: threading.Thread | None = None
        self._clock_offset = 0

    def __enter__(self) -> Self:
        try:
            self.start()
            if throwaway.holds_data(self.database):
                raise ValueError("the database holds Redrive data, which reset() would erase")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._home.cleanup()

    @property
    def database(self) -> Database:
        return self.server.parts.database

    def start(self) -> None:
        """After `stop`, comes back on the same port with the same data."""
        if self._thread is not None:
            return
        started: Future[Server] = Future()
        thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(started)), name="redrive-server", daemon=True
        )
        thread.start()
        self.server = started.result()
        self._thread = thread
        self.address = self.server.address
        self.token = admin_token.read(self.settings.admin_token_path)
        self.settings = replace(self.server.parts.settings, listen=self.address)

    def stop(self) -> None:
        if self._thread is not None:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
            self._thread = None

    def create_token(
        self,
        name: str,
        role: Role | str,
        queues: Iterable[str] = (),
        sources: Iterable[str] = (),
        kinds: Iterable[Kind | str] = (),
        *,
        see_errors: bool = False,
    ) -> str:
        if any(isinstance(limit, str) for limit in (queues, sources, kinds)):
            raise TypeError("queues, sources and kinds are lists, not single strings")
        as_kinds = tuple(Kind[kind.upper()] if isinstance(kind, str) else kind for kind in kinds)
        identity = Identity(name, Role(role), tuple(queues), tuple(sources), as_kinds, see_errors)
        return tokens.create(self.database, Caller("test"), identity)

    def advance(self, span: timedelta) -> None:
        """Moves the server's clock on, so that delays, leases and watches run out."""
        self._clock_offset += span // timedelta(microseconds=1)
        self.database.clock_offset = self._clock_offset
        while expiry.sweep(self.database):
            pass
        self._loop.call_soon_threadsafe(self.server.parts.authenticator.forget)
        self.server.wakeups.wake_everyone()
        self.server.supervisor.wake_all()

    def drain(self, timeout: float = 30) -> None:
        """Waits until workers have nothing left to do, skipping every delay and backoff.

        Dead letters, blocked streams, and paused queues and redrives wait for an operator, and
        do not count. Nor does a probe or a redrive that a rule has yet to start.
        """
        deadline = time.monotonic() + timeout
        while unfinished := throwaway.unfinished_work(self.database):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"still busy after {timeout} s: {', '.join(unfinished)}")
            throwaway.skip_waits(self.database)
            time.sleep(_DRAIN_POLL_SECONDS)

    def reset(self) -> None:
        """Erases everything but the admin token, and puts the clock back."""
        throwaway.erase_everything(self.database, tokens.digest_of(self.token))
        self.server.parts.long_polls.reset_fairness()
        self.advance(timedelta(microseconds=-self._clock_offset))

    async def _serve(self, started: Future[Server]) -> None:
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with Server(self.settings, clock_offset=self._clock_offset) as server:
                started.set_result(server)
                await self._stopping.wait()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)
