"""Turns a gRPC call into credentials and a message, and the answer back into bytes or a status."""

from contextlib import aclosing
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from redrive.server.access import Credentials
from redrive.server.api.calls import Parts
from redrive.server.api.endpoints import SERVICES, Endpoint, Request
from redrive.server.api.status import CallFailed
from redrive.server.wire import field_count
from redrive.standard import STATUS_TRAILER, Code
from redrive.store.errors import InvalidArgument


def handlers(parts: Parts) -> list[grpc.GenericRpcHandler]:
    return [
        grpc.method_handlers_generic_handler(
            service.full_name,
            {method.name: _Route(parts, method).grpc_handler() for method in service.methods},
        )
        for service in SERVICES
    ]


class _Route:
    def __init__(self, parts: Parts, method: MethodDescriptor) -> None:
        self._method = method
        self._endpoint = Endpoint(parts, method)
        self._request_type = GetMessageClass(method.input_type)
        tls = parts.settings.tls
        self._verifies_clients = tls is not None and tls.client_ca is not None

    def grpc_handler(self) -> "grpc.RpcMethodHandler[Any, Any]":
        if self._method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(self._stream)
        return grpc.unary_unary_rpc_method_handler(self._unary)

    async def _unary(self, body: bytes, context: Any) -> bytes | None:
        try:
            response = await self._endpoint.call(self._credentials(context), self._request(body))
        except CallFailed as failure:
            await _abort(context, failure)
            return None
        return response.SerializeToString()

    async def _stream(self, body: bytes, context: Any) -> None:
        responses = self._endpoint.stream(self._credentials(context), self._request(body))
        try:
            async with aclosing(responses):
                async for response in responses:
                    await context.write(response.SerializeToString())
        except CallFailed as failure:
            await _abort(context, failure)
        except Exception:
            # A write fails when the caller leaves during it.
            if not context.done():
                raise

    def _request(self, body: bytes) -> Request:
        def parse() -> Message:
            field_count.check(body, self._method.input_type)
            try:
                return self._request_type.FromString(body)
            except DecodeError:
                problem = f"is not a valid {self._method.input_type.full_name}; text must be UTF-8"
                raise InvalidArgument("request", problem) from None

        return Request(parse, len(body))

    def _credentials(self, context: Any) -> Credentials:
        names = []
        if self._verifies_clients:
            found = context.auth_context()
            for part in ("x509_subject_alternative_name", "x509_common_name"):
                names += [name.decode(errors="replace") for name in found.get(part, ())]
        return Credentials(dict(context.invocation_metadata()), context.peer(), tuple(names))


async def _abort(context: Any, failure: CallFailed) -> None:
    if not context.done():
        status = failure.status
        details = ((STATUS_TRAILER, status.SerializeToString()),)
        await context.abort(grpc.StatusCode[Code(status.code).name], status.message, details)
