"""The standard gRPC health service, kept true to the state of the database and background work."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from redrive.standard import HEALTH_SERVICE, HealthCheckRequest, HealthCheckResponse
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
        self._services: Sequence[str] = ()
        self._changed = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "redrive-health")
        self._trouble: str | None = None

    def is_ready(self) -> bool:
        return self._is_open and not self._trouble

    def handler(self) -> grpc.GenericRpcHandler:
        codecs = (HealthCheckRequest.FromString, HealthCheckResponse.SerializeToString)
        methods = {
            "Check": grpc.unary_unary_rpc_method_handler(self._check, *codecs),
            "Watch": grpc.unary_stream_rpc_method_handler(self._watch, *codecs),
        }
        return grpc.method_handlers_generic_handler(HEALTH_SERVICE, methods)

    def start(self, services: Sequence[str]) -> None:
        self._services, self._is_open = ["", LIVENESS, *services], True
        self._probing = asyncio.create_task(self._keep_probing())

    def stop(self) -> None:
        self._is_open = False
        self._probing.cancel()
        self._wake_watchers()

    async def finish(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)

    def _status(self, service: str) -> str:
        if service not in self._services:
            return "SERVICE_UNKNOWN"
        is_serving = self._is_open if service == LIVENESS else self.is_ready()
        return "SERVING" if is_serving else "NOT_SERVING"

    async def _check(self, request: HealthCheckRequest, context: Any) -> HealthCheckResponse:
        if request.service not in self._services:
            await context.abort(grpc.StatusCode.NOT_FOUND)
        return HealthCheckResponse(status=self._status(request.service))

    async def _watch(
        self, request: HealthCheckRequest, _: object
    ) -> AsyncIterator[HealthCheckResponse]:
        sent = None
        while True:
            if (status := self._status(request.service)) != sent:
                yield HealthCheckResponse(status=(sent := status))
            elif self._is_open:
                await self._changed.wait()
            else:
                return

    def _wake_watchers(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _keep_probing(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_EVERY_SECONDS)
            probing = asyncio.wrap_future(self._thread.submit(self._probe))
            await asyncio.wait([probing], timeout=_PROBE_TIMEOUT_SECONDS)
            if not probing.done():
                self._report("the database does not answer")
            self._report(await probing)

    def _probe(self) -> str | None:
        try:
            probe(self._database)
        except StoreError as error:
            return str(error)
        return self._stall()

    def _report(self, trouble: str | None) -> None:
        if trouble == self._trouble:
            return
        self._trouble = trouble
        if trouble:
            log.error("not serving", extra={"cause": trouble})
        else:
            log.info("serving again")
        self._wake_watchers()
