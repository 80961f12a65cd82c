"""The standard gRPC health service, kept true to the state of the database and background work."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from grpc_health.v1 import health_pb2
from grpc_health.v1.health import aio

from redrive.store.db.database import Database
from redrive.store.db.probe import probe
from redrive.store.errors import StoreError

log = logging.getLogger(__name__)

# Serves whenever the process does, since restarting a server cannot mend its database.
LIVENESS = "liveness"
_PROBE_EVERY_SECONDS = 1.0
_PROBE_TIMEOUT_SECONDS = 3.0


class Health:
    def __init__(self, database: Database, stall: Callable[[], str | None]) -> None:
        self._stall = stall
        self._database = database
        self._is_open = False
        self.servicer = aio.HealthServicer()
        self._thread = ThreadPoolExecutor(1, "redrive-health")
        self._trouble: str | None = None

    def is_ready(self) -> bool:
        return self._is_open and not self._trouble

    async def start(self, services: Sequence[str]) -> None:
        self._services, self._is_open = ["", *services], True
        for service in (LIVENESS, *self._services):
            await self.servicer.set(service, health_pb2.HealthCheckResponse.SERVING)
        self._probing = asyncio.create_task(self._keep_probing())

    async def stop(self) -> None:
        self._is_open = False
        self._probing.cancel()
        await self.servicer.enter_graceful_shutdown()

    async def finish(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)

    async def _keep_probing(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_EVERY_SECONDS)
            probing = asyncio.wrap_future(self._thread.submit(self._probe))
            await asyncio.wait([probing], timeout=_PROBE_TIMEOUT_SECONDS)
            if not probing.done():
                await self._report("the database does not answer")
            await self._report(await probing)

    def _probe(self) -> str | None:
        try:
            probe(self._database)
        except StoreError as error:
            return str(error)
        return self._stall()

    async def _report(self, trouble: str | None) -> None:
        if trouble == self._trouble:
            return
        self._trouble = trouble
        statuses = health_pb2.HealthCheckResponse
        if trouble:
            log.error("not serving", extra={"cause": trouble})
        else:
            log.info("serving again")
        for service in self._services:
            await self.servicer.set(service, statuses.NOT_SERVING if trouble else statuses.SERVING)
