"""The way to every handler: authenticate, authorize, parse, run, and map the errors."""

import inspect
import logging
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Hashable,
    Sequence,
)
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from redrive.server.access import Action, Credentials, Resource, refusals
from redrive.server.access.rules import Rule
from redrive.server.api import handlers  # noqa: F401 - importing them fills HANDLERS
from redrive.server.api.calls import HANDLERS, Call, Parts
from redrive.server.api.status import CallFailed, status_of
from redrive.server.executors import Executors, Threads, WritingThreads
from redrive.standard import Code
from redrive.store import errors
from redrive.store.callers import Forbidden
from redrive.v1 import queues_pb2, recovery_pb2, work_pb2

log = logging.getLogger(__name__)

_REFUSALS = (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED)
_ABOUT_THE_REQUEST = (
    Forbidden,
    errors.InvalidArgument,
    errors.NotFound,
    errors.AlreadyExists,
    errors.FailedPrecondition,
)
_CONTROL = (Action.PAUSE, Action.CANCEL, Action.RESUME, Action.UPDATE)
# The first of these that a request has tells apart the calls that would meet the same lock.
_SUBJECT_FIELDS = (
    *("queue", "source", "id", "name", "settlements", "receipts", "streams", "ids", "names"),
    "filter",
)
_PARSED_ON_THE_LOOP = 4_096
# A token may have been revoked meanwhile.
_SLOW_ARRIVAL_SECONDS = 1
_WORK_SERVICE = work_pb2.DESCRIPTOR.services_by_name["WorkService"]
SERVICES = (
    recovery_pb2.DESCRIPTOR.services_by_name["RecoveryService"],
    queues_pb2.DESCRIPTOR.services_by_name["QueueService"],
    _WORK_SERVICE,
)


@dataclass(slots=True)
class Request:
    """A message that is parsed only once its caller is known, and off the event loop."""

    parse: Callable[[], Message]
    size: int = 0
    arriving: AsyncIterable[int] | None = None
    """Reads a body that has yet to come, and yields the size of each part."""


class Endpoint:
    """One RPC, for any transport. A failure is always a `CallFailed`."""

    def __init__(self, parts: Parts, method: MethodDescriptor) -> None:
        self._parts = parts
        self._name = method.name
        self.is_streaming = method.server_streaming
        # An RPC that declares no access rule stops the server from starting.
        self._handler, self._rule = HANDLERS[method.name]
        self._is_async = inspect.iscoroutinefunction(self._handler)
        self._threads = _threads_for(parts.executors, method, self._rule)
        fields = method.input_type.fields_by_name
        self._subject_field = next((name for name in _SUBJECT_FIELDS if name in fields), None)

    async def call(self, credentials: Credentials, request: Request) -> Message:
        async with self._open(credentials, request) as call:
            if self._is_async:
                response = await self._handler(call, await self._parse(request))
            elif isinstance(self._threads, WritingThreads):
                prepare = partial(self._prepare, call, request)
                response = await self._threads.write(prepare, request.size)
            else:
                response = await self._threads.run(lambda: self._handler(call, request.parse()))
            call.rights.check()
            return cast(Message, response)

    async def stream(self, credentials: Credentials, request: Request) -> AsyncGenerator[Message]:
        async with (
            self._open(credentials, request) as call,
            aclosing(self._handler(call, await self._parse(request))) as responses,
        ):
            async for response in responses:
                call.rights.check()
                yield response

    async def _parse(self, request: Request) -> Message:
        if request.size < _PARSED_ON_THE_LOOP:
            return request.parse()
        return await self._threads.run(request.parse)

    def _prepare(self, call: Call, request: Request) -> tuple[Hashable, Callable[[], Any]]:
        message = request.parse()
        subject = getattr(message, self._subject_field) if self._subject_field else ""
        if isinstance(subject, Sequence) and not isinstance(subject, str):
            subject = subject[0] if subject else ""
        if isinstance(subject, Message):
            subject = subject.SerializeToString()
        return (self._name, hash(subject)), partial(self._handler, call, message)

    @asynccontextmanager
    async def _open(self, credentials: Credentials, request: Request) -> AsyncIterator[Call]:
        began, code = time.perf_counter(), Code.CANCELLED
        call = Call(self._parts, credentials, self._rule)
        try:
            try:
                with self._threads.bytes.taking(request.size) as take_more:
                    await call.current_caller()
                    if request.arriving is not None:
                        async for size in request.arriving:
                            take_more(size)
                            request.size += size
                        if time.perf_counter() - began > _SLOW_ARRIVAL_SECONDS:
                            await call.current_caller()
                    yield call
            except _ABOUT_THE_REQUEST as error:
                call.rights.check_allowed_somewhere()
                if isinstance(error, Forbidden):
                    identity = call.rights.identity
                    raise refusals.of_scope(identity, self._rule.action, error.scope) from None
                raise
            code = Code.OK
        except Exception as error:
            status = status_of(error, self._name)
            code = status.code
            raise CallFailed(status) from None
        finally:
            if code in _REFUSALS or call.caller.was_refused:
                self._note_refusal(code, credentials, call.caller.identity or None)
            timer = self._parts.metrics.rpc_seconds.labels(self._name, Code(code).name)
            timer.observe(time.perf_counter() - began)

    def _note_refusal(self, code: int, credentials: Credentials, who: str | None) -> None:
        reason = "unauthenticated" if code == Code.UNAUTHENTICATED else "permission_denied"
        self._parts.metrics.refusals.labels(self._name, reason).inc()
        facts = {"method": self._name, "reason": reason, "identity": who}
        log.warning("call refused", extra={**facts, "peer": credentials.peer})


def _threads_for(executors: Executors, method: MethodDescriptor, rule: Rule) -> Threads:
    if method.containing_service is _WORK_SERVICE:
        return executors.work
    if rule.action in (Action.READ, Action.READ_PAYLOAD):
        # Finding a task and following it must not wait for searches.
        return executors.progress if Resource.REDRIVES in rule.resources else executors.reads
    return executors.control if rule.action in _CONTROL else executors.changes
