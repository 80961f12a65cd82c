"""Turns an HTTP call into credentials and a message, and the answer back into JSON."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from google.protobuf.json_format import MessageToDict, MessageToJson
from google.protobuf.message import Message
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from redrive.server.api.calls import Parts
from redrive.server.api.endpoints import SERVICES, Endpoint, Request
from redrive.server.api.status import status_of
from redrive.server.errors import NoSuchMethod, OtherOrigin
from redrive.server.http import exchange, json_requests
from redrive.standard import POOL, Status
from redrive.store.errors import quoted


def routes(parts: Parts) -> list[Route]:
    return [Route("/api/{method:path}", _Api(parts).answer, methods=["POST"])]


class _Api:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._methods = {
            f"{service.full_name}/{method.name}": (method, Endpoint(parts, method))
            for service in SERVICES
            for method in service.methods
        }

    async def answer(self, request: HttpRequest) -> Response:
        try:
            return await self._call(request)
        except Exception as error:
            status = status_of(error, "http")
            code = exchange.http_status(status.code)
            challenge = {"www-authenticate": "Bearer"} if code == 401 else {}
            return Response(_indented(status), code, challenge, "application/json")

    async def _call(self, http: HttpRequest) -> Response:
        # A browser sends a client certificate or a proxy's cookie for any page that asks.
        if exchange.is_from_own_origin(http) is False:
            raise OtherOrigin
        if (name := http.path_params["method"]) not in self._methods:
            raise NoSuchMethod(
                f"{quoted(name)} is not an RPC; give one as in"
                " /api/redrive.v1.RecoveryService/ListDeadLetters"
            )
        method, endpoint = self._methods[name]
        body = exchange.Body(http, json_requests.MAX_JSON_BYTES)
        request = Request(lambda: json_requests.parse(body.data, method.input_type), arriving=body)
        credentials = exchange.credentials_of(http)
        if not method.server_streaming:
            answer = await exchange.unless(body.caller_left(), endpoint.call(credentials, request))
            text = await self._parts.executors.render(_indented, answer)
            return Response(text, media_type="application/json")
        lines = self._lines(endpoint.stream(credentials, request))
        return exchange.JsonLines(await exchange.unless(body.caller_left(), anext(lines)), lines)

    async def _lines(self, answers: AsyncGenerator[Message]) -> AsyncGenerator[str]:
        """A failure before the first line is raised, so that it can be the HTTP status."""
        async with aclosing(answers):
            yield await self._parts.executors.render(_one_line, await anext(answers))
            try:
                async for answer in answers:
                    yield await self._parts.executors.render(_one_line, answer)
            except Exception as error:
                yield json.dumps(
                    {"error": MessageToDict(status_of(error, "http"), descriptor_pool=POOL)}
                )


def _indented(message: Message | Status) -> str:
    return f"{MessageToJson(message, descriptor_pool=POOL)}\n"


def _one_line(message: Message) -> str:
    return MessageToJson(message, indent=None)
