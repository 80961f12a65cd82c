"""Puts a server together, starts it and stops it."""

import asyncio
import logging
from contextlib import AsyncExitStack
from typing import Self

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from redrive.server import dispatch, reflection
from redrive.server.access import admin_token
from redrive.server.access.authentication import Authenticator
from redrive.server.calls import Parts
from redrive.server.health import Health
from redrive.server.lanes import Lanes
from redrive.server.long_polls import MOST_LONG_POLLS, LongPolls
from redrive.server.metrics import Metrics
from redrive.server.settings import Settings, host_of
from redrive.server.supervisor import Supervisor
from redrive.server.wakeups import Wakeups
from redrive.server.watching import MOST_WATCHERS, Watchers
from redrive.store.db import migrate
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.limits import MIB

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 16 * MIB
_GRACE_SECONDS = 10
_MOST_AT_ONCE = MOST_WATCHERS + MOST_LONG_POLLS

_GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # gRPC's default lets a second server share the port and silently take half the calls.
    ("grpc.so_reuseport", 0),
    # Past 1,000 calls that the event loop has not yet picked up, gRPC starts cancelling them. A
    # restart brings every watcher and waiting claim back at once.
    ("grpc.server.max_pending_requests", _MOST_AT_ONCE),
    ("grpc.server.max_pending_requests_hard_limit", 2 * _MOST_AT_ONCE),
    # Notices callers that vanished, and lets callers do the same.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),
)


class Server:
    """Serves for the length of an `async with`. A `passive` one changes nothing by itself."""

    address: str
    metrics_address: str | None = None
    parts: Parts
    wakeups: Wakeups

    def __init__(self, settings: Settings, *, passive: bool = False) -> None:
        settings.check()
        self._settings = settings
        self._passive = passive

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as undo:
            await self._start(undo)
            self._undo = undo.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._undo.aclose()

    async def _start(self, undo: AsyncExitStack) -> None:
        settings = self._settings
        database = settings.open_database()
        undo.callback(database.close)
        if not self._passive:
            await asyncio.to_thread(migrate.upgrade, database)
            await asyncio.to_thread(admin_token.ensure, database, settings.admin_token_path)

        self.wakeups = Wakeups(database)
        self.wakeups.start()
        undo.push_async_callback(asyncio.to_thread, self.wakeups.stop)
        lanes = Lanes()
        undo.push_async_callback(asyncio.to_thread, lanes.close)
        self.parts = Parts(
            settings,
            database,
            lanes,
            Authenticator(database, lanes.identity, settings.identify),
            LongPolls(database, lanes, self.wakeups),
            Watchers(database, lanes, self.wakeups, settings.pace),
            Metrics(database),
        )
        if settings.metrics_listen:
            serving = self.parts.metrics.served_on(settings.metrics_listen)
            self.metrics_address = undo.enter_context(serving)
        await self._listen(undo)
        if not self._passive:
            supervisor = Supervisor(database, settings, self.wakeups.supervisor)
            supervisor.start()
            undo.push_async_callback(asyncio.to_thread, supervisor.stop)

    async def _listen(self, undo: AsyncExitStack) -> None:
        names = [service.full_name for service in dispatch.SERVICES]
        server = grpc.aio.server(
            handlers=[
                *dispatch.handlers(self.parts),
                *reflection.handlers([*names, health.SERVICE_NAME]),
            ],
            options=_GRPC_OPTIONS,
        )
        checks = Health(self.parts.database, names)
        health_pb2_grpc.add_HealthServicer_to_server(checks.servicer, server)
        listen, tls = self._settings.listen, self._settings.tls
        try:
            if tls is None:
                port = server.add_insecure_port(listen)
            else:
                port = server.add_secure_port(listen, tls.credentials())
        except RuntimeError:
            raise InvalidArgument(
                "listen", f"cannot bind {quoted(listen)}; is another server using that port?"
            ) from None
        self.address = f"{host_of('listen', listen)}:{port}"
        await server.start()
        await checks.start()
        undo.push_async_callback(self._stop_listening, server, checks)

    async def _stop_listening(self, server: grpc.aio.Server, checks: Health) -> None:
        """Lets calls under way finish, and ends at once those that would stay open."""
        await checks.stop()
        self.parts.long_polls.closing = self.parts.watchers.closing = True
        self.wakeups.wake_everyone()
        await server.stop(_GRACE_SECONDS)
        await self.parts.long_polls.finish()
