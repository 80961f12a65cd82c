"""Carry out plans, by blocking or by awaiting."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, cast

import grpc

from redrive.client.calls.channels import open_async_channel, open_channel
from redrive.client.calls.failover import Servers
from redrive.client.calls.plans import (
    Call,
    Emit,
    Entry,
    Listing,
    Open,
    Plan,
    Receive,
    Result,
    Sleep,
    Step,
)
from redrive.client.calls.searches import Searches
from redrive.client.calls.settings import Settings
from redrive.client.calls.status import typed_error
from redrive.v1.queues_pb2_grpc import QueueServiceStub
from redrive.v1.recovery_pb2_grpc import RecoveryServiceStub
from redrive.v1.work_pb2_grpc import WorkServiceStub


class Transport:
    """The servers and their stubs. Plans name a stub's method; only the transport calls it."""

    servers: Servers

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.searches = Searches()
        self._metadata = (("authorization", f"Bearer {settings.token}"),) if settings.token else ()

    @cached_property
    def work(self) -> WorkServiceStub:
        return WorkServiceStub(cast(grpc.Channel, self.servers))

    @cached_property
    def recovery(self) -> RecoveryServiceStub:
        return RecoveryServiceStub(cast(grpc.Channel, self.servers))

    @cached_property
    def queues(self) -> QueueServiceStub:
        return QueueServiceStub(cast(grpc.Channel, self.servers))

    def _send(self, step: Call | Open) -> Any:
        deadline = self.settings.timeout + step.wait + self.searches.extra_seconds(step.request)
        return step.method(step.request, timeout=deadline, metadata=self._metadata)


class _Run(Generic[Result]):
    """A plan under way: feeds it each step's answer or error, and cleans up after it."""

    result: Result

    def __init__(self, plan: Generator[Step | Emit[Any], Any, Result]) -> None:
        self._plan = plan
        self.answer: object = None
        self.failure: grpc.RpcError | None = None
        self.stream: Any = None

    def next_step(self) -> Step | Emit[Any] | None:
        answer, failure, self.answer, self.failure = self.answer, self.failure, None, None
        try:
            if failure is None:
                return self._plan.send(answer)
            return self._plan.throw(typed_error(failure))
        except StopIteration as end:
            self.result = end.value
            return None

    def close(self) -> None:
        self.replace_stream(None)
        self._plan.close()

    def replace_stream(self, stream: Any) -> None:
        if self.stream is not None:
            self.stream.cancel()
        self.stream = stream


class SyncTransport(Transport):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        channels = [open_channel(settings, each) for each in settings.addresses]
        self.servers = Servers(channels, settings.silence)

    def start(self, step: Call | Open) -> Any:
        for index in self.servers.to_check():
            with suppress(grpc.RpcError):
                self.servers.accept(index, self.servers.check(index))
        return self._send(step)

    def run(self, plan: Plan[Result]) -> Result:
        run = _Run(plan)
        for _ in self._drive(run):
            pass
        return run.result

    def iterate(self, listing: Listing[Entry]) -> Generator[Entry, None, None]:
        return self._drive(_Run(listing))

    def close(self) -> None:
        for channel in self.servers.channels:
            channel.close()

    def _drive(self, run: _Run[Any]) -> Generator[Any, None, None]:
        try:
            while step := run.next_step():
                try:
                    match step:
                        case Call():
                            run.answer = self.start(step)
                        case Open():
                            run.replace_stream(self.start(step))
                        case Receive():
                            run.answer = next(run.stream, None)
                        case Sleep(seconds):
                            time.sleep(seconds)
                        case Emit(entries):
                            yield from entries
                except grpc.RpcError as failure:
                    run.failure = failure
                    self.servers.recheck_next_call()
        finally:
            run.close()


class AsyncTransport(Transport):
    @cached_property
    def servers(self) -> Servers:  # type: ignore[override]
        # Made on first use, because a channel binds to the event loop that is running then.
        settings = self.settings
        channels = [open_async_channel(settings, each) for each in settings.addresses]
        return Servers(channels, settings.silence)

    async def run(self, plan: Plan[Result]) -> Result:
        run = _Run(plan)
        async for _ in self._drive(run):
            pass
        return run.result

    def iterate(self, listing: Listing[Entry]) -> AsyncGenerator[Entry, None]:
        return self._drive(_Run(listing))

    async def close(self) -> None:
        for channel in self.servers.channels:
            await channel.close(None)

    async def _choose_server(self) -> None:
        for index in self.servers.to_check():
            with suppress(grpc.RpcError):
                self.servers.accept(index, await self.servers.check(index))

    async def _drive(self, run: _Run[Any]) -> AsyncGenerator[Any, None]:
        try:
            while step := run.next_step():
                try:
                    match step:
                        case Call():
                            await self._choose_server()
                            run.answer = await self._send(step)
                        case Open():
                            await self._choose_server()
                            run.replace_stream(self._send(step))
                        case Receive():
                            run.answer = await run.stream.read() or None  # EOF is falsy.
                        case Sleep(seconds):
                            await asyncio.sleep(seconds)
                        case Emit(entries):
                            for entry in entries:
                                yield entry
                except grpc.RpcError as failure:
                    run.failure = failure
                    self.servers.recheck_next_call()
        finally:
            run.close()
