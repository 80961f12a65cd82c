"""The one road to every handler: authenticate, authorize, parse, run, and map the errors."""

import inspect
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.rpc import code_pb2
from grpc_status import rpc_status

from redrive.server.access import Credentials
from redrive.server.calls import HANDLERS, Call, Parts
from redrive.server.services import audit, dead_letters, queues, redrives, streams, work  # noqa: F401
from redrive.server.status import status_of
from redrive.store.errors import InvalidArgument
from redrive.store.values import Forbidden
from redrive.v1 import queues_pb2, recovery_pb2, work_pb2

log = logging.getLogger(__name__)

_REFUSALS = (code_pb2.UNAUTHENTICATED, code_pb2.PERMISSION_DENIED)
_WORK_SERVICE = work_pb2.DESCRIPTOR.services_by_name["WorkService"]
SERVICES = (
    recovery_pb2.DESCRIPTOR.services_by_name["RecoveryService"],
    queues_pb2.DESCRIPTOR.services_by_name["QueueService"],
    _WORK_SERVICE,
)


def handlers(parts: Parts) -> list[grpc.GenericRpcHandler]:
    """Raises KeyError for an RPC that declares no access rule, so none can be served without."""
    return [
        grpc.method_handlers_generic_handler(
            service.full_name,
            {method.name: _Route(parts, method).grpc_handler() for method in service.methods},
        )
        for service in SERVICES
    ]


class _Route:
    def __init__(self, parts: Parts, method: MethodDescriptor) -> None:
        self._parts = parts
        self._method = method
        self._handler, self._rule = HANDLERS[method.name]
        self._is_async = inspect.iscoroutinefunction(self._handler)
        self._request_type = GetMessageClass(method.input_type)
        is_work = method.containing_service is _WORK_SERVICE
        self._lane = parts.lanes.work if is_work else parts.lanes.operator

    def grpc_handler(self) -> "grpc.RpcMethodHandler[Any, Any]":
        if self._method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(self._stream)
        return grpc.unary_unary_rpc_method_handler(self._unary)

    async def _unary(self, request: bytes, context: Any) -> Any:
        async with self._call(context) as call:
            if self._is_async:
                return (await self._handler(call, self._parse(request))).SerializeToString()
            return await self._lane.run(self._answer, call, request, size=len(request))

    async def _stream(self, request: bytes, context: Any) -> None:
        async with (
            self._call(context) as call,
            aclosing(self._handler(call, self._parse(request))) as responses,
        ):
            async for response in responses:
                await context.write(response.SerializeToString())

    def _answer(self, call: Call, request: bytes) -> Any:
        return self._handler(call, self._parse(request)).SerializeToString()

    def _parse(self, request: bytes) -> Any:
        try:
            return self._request_type.FromString(request)
        except DecodeError:
            name = self._method.input_type.full_name
            raise InvalidArgument("request", f"is not a valid {name}; text must be UTF-8") from None

    @asynccontextmanager
    async def _call(self, context: Any) -> AsyncIterator[Call]:
        began, code = time.perf_counter(), code_pb2.CANCELLED
        credentials = self._credentials(context)
        identity = caller = None
        try:
            identity = await self._parts.authenticator.identity_of(credentials)
            policy = self._parts.settings.policy
            self._rule.check_role(identity, policy)
            caller = self._rule.caller(identity, policy)
            try:
                yield Call(self._parts, credentials, identity, self._rule, caller)
            except Forbidden as forbidden:
                raise self._rule.refusal(identity, forbidden.scope) from None
            code = code_pb2.OK
        except Exception as error:
            if context.done():
                return  # The caller left while a message was being written.
            status = status_of(error, self._method.name)
            code = status.code
        finally:
            if code in _REFUSALS or (caller and caller.passed_over):
                self._note_refusal(code, credentials, identity.name if identity else None)
            timer = self._parts.metrics.rpc_seconds
            timer.labels(self._method.name, code_pb2.Code.Name(code)).observe(
                time.perf_counter() - began
            )
        if code != code_pb2.OK:
            await context.abort_with_status(rpc_status.to_status(status))

    def _credentials(self, context: Any) -> Credentials:
        tls, names = self._parts.settings.tls, []
        if tls is not None and tls.client_ca is not None:
            found = context.auth_context()
            for part in ("x509_subject_alternative_name", "x509_common_name"):
                names += [name.decode(errors="replace") for name in found.get(part, ())]
        return Credentials(dict(context.invocation_metadata()), context.peer(), tuple(names))

    def _note_refusal(self, code: int, credentials: Credentials, who: str | None) -> None:
        reason = "unauthenticated" if code == code_pb2.UNAUTHENTICATED else "permission_denied"
        self._parts.metrics.refusals.labels(self._method.name, reason).inc()
        facts = {"method": self._method.name, "reason": reason, "identity": who}
        log.warning("call refused", extra={**facts, "peer": credentials.peer})
