"""Puts a server together, starts it and stops it."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Self

from redrive.server.access import admin_token
from redrive.server.access.authentication import Authenticator
from redrive.server.access.reach import Reach
from redrive.server.api.calls import Parts
from redrive.server.background.supervisor import Supervisor
from redrive.server.executors import Executors
from redrive.server.grpc.health import Health
from redrive.server.grpc.listener import listening
from redrive.server.metrics import Metrics
from redrive.server.settings import GRACE_SECONDS, Settings
from redrive.server.waiting.long_polls import LongPolls
from redrive.server.waiting.notices import NoticeStreams
from redrive.server.waiting.wakeups import Wakeups
from redrive.server.waiting.watching import Watchers
from redrive.store.db import migrate


class Server:
    """Serves for the length of an `async with`. A `passive` one changes nothing by itself."""

    address: str
    metrics_address: str | None = None
    parts: Parts
    wakeups: Wakeups
    supervisor: Supervisor

    def __init__(self, settings: Settings, *, passive: bool = False, clock_offset: int = 0) -> None:
        settings.check()
        self._clock_offset = clock_offset
        self._settings = settings
        self._passive = passive
        self._begin_closing_http: Callable[[], None] = lambda: None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as undo:
            await self._start(undo)
            self._undo = undo.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        interrupt = self.parts.database.backend.interrupt
        timer = asyncio.get_running_loop().call_later(GRACE_SECONDS, interrupt)
        await self._undo.aclose()
        timer.cancel()

    async def _start(self, undo: AsyncExitStack) -> None:
        settings = self._settings
        if settings.http_listen:
            # Imported only here, so that a server without HTTP starts sooner.
            from redrive.server.console.routes import routes as console_routes
            from redrive.server.http import listener as http
            from redrive.server.http.health import routes as health_routes
            from redrive.server.http.routes import routes as api_routes

            http_port = undo.enter_context(http.bind(settings.http_listen))
            settings = settings.serving_http_at(http_port.getsockname()[1])
        database = settings.open_database()
        database.clock_offset = self._clock_offset
        undo.callback(database.close)
        if not self._passive:
            await asyncio.to_thread(migrate.upgrade, database)
            await asyncio.to_thread(admin_token.ensure, database, settings.admin_token_path)

        self.supervisor = Supervisor(database, settings)
        self.wakeups = Wakeups(database, self.supervisor.wake)
        self.wakeups.start()
        undo.push_async_callback(asyncio.to_thread, self.wakeups.stop)
        executors = Executors()
        undo.push_async_callback(asyncio.to_thread, executors.close)
        watchers = Watchers(database, executors, self.wakeups, settings.pace)
        self.parts = Parts(
            settings,
            database,
            executors,
            Reach(database, executors.rights, settings.policy),
            Authenticator(database, executors, settings.identify),
            LongPolls(database, executors, self.wakeups),
            watchers,
            NoticeStreams(database, executors, self.wakeups, watchers),
            Metrics(database),
        )
        if settings.metrics_listen:
            serving = self.parts.metrics.served_on(settings.metrics_listen)
            self.metrics_address = undo.enter_context(serving)
        undo.push_async_callback(self.parts.long_polls.finish)
        if not self._passive:
            self.supervisor.start()
            undo.push_async_callback(asyncio.to_thread, self.supervisor.stop)
        health = Health(database, (lambda: None) if self._passive else self.supervisor.stall)
        if settings.http_listen:
            routes = [
                *health_routes(health.is_ready),
                *api_routes(self.parts),
                *console_routes(self.parts),
            ]
            serving_http = http.listening(http_port, settings, routes)
            self._begin_closing_http = await undo.enter_async_context(serving_http)
        listener = listening(self.parts, health, self._end_open_calls)
        self.address = await undo.enter_async_context(listener)

    def _end_open_calls(self) -> None:
        self.parts.long_polls.closing = self.parts.watchers.closing = True
        self.wakeups.wake_everyone()
        self._begin_closing_http()
