"""What the API and the console both need of a request and its answer."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing, suppress
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from redrive.server.access import Credentials
from redrive.server.errors import CallerLeft, TooLarge
from redrive.standard import Code
from redrive.store.errors import InvalidArgument

T = TypeVar("T")

_SECONDS_FOR_A_BODY = 60
# As google/rpc/code.proto maps them. Any other is 500.
_HTTP_STATUSES: dict[int, int] = {
    Code.CANCELLED: 499,
    Code.INVALID_ARGUMENT: 400,
    Code.FAILED_PRECONDITION: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.ALREADY_EXISTS: 409,
    Code.RESOURCE_EXHAUSTED: 429,
    Code.UNIMPLEMENTED: 501,
    Code.UNAVAILABLE: 503,
}


def http_status(code: int) -> int:
    return _HTTP_STATUSES.get(code, 500)


def credentials_of(request: Request) -> Credentials:
    """In the form that gRPC gives, so that an identity function serves both."""
    host, port = request.client or ("", 0)
    peer = f"ipv6:[{host}]:{port}" if ":" in host else f"ipv4:{host}:{port}"
    certificate = request.state.certificate or {}
    names = [
        name
        for form, name in certificate.get("subjectAltName", ())
        if form in ("DNS", "URI", "email", "IP Address")
    ]
    subject = (pair for part in certificate.get("subject", ()) for pair in part)
    common_names = [name for field, name in subject if field == "commonName"]
    return Credentials(dict(request.headers.items()), peer, (*names, *common_names[:1]))


def is_from_own_origin(request: Request) -> bool | None:
    """None if no browser sent it. Cookies ignore ports, so SameSite cannot tell."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if origin := request.headers.get("origin"):
        with suppress(ValueError):
            return urlsplit(origin).netloc == request.headers.get("host")
        return False
    return None


class Body:
    """Reads nothing until it is iterated, and then yields the size of each part as it comes."""

    def __init__(self, request: Request, most: int) -> None:
        self._request = request
        self._most = most
        self._is_whole = asyncio.Event()
        self.data = bytearray()

    async def __aiter__(self) -> AsyncIterator[int]:
        declared = int(self._request.headers.get("content-length", 0))
        give_up_at = asyncio.get_running_loop().time() + _SECONDS_FOR_A_BODY
        async with aclosing(self._request.stream()) as parts:
            while max(declared, len(self.data)) <= self._most:
                try:
                    async with asyncio.timeout_at(give_up_at):
                        part = await anext(parts, None)
                except TimeoutError:
                    late = f"did not arrive within {_SECONDS_FOR_A_BODY} s"
                    raise InvalidArgument("request", late) from None
                except ClientDisconnect:
                    raise CallerLeft from None
                if part is None:
                    self._is_whole.set()
                    return
                yield len(part)
                self.data += part
        raise TooLarge(f"the request is over {self._most:,} bytes; send less at once")

    async def read(self) -> bytes:
        async for _ in self:
            pass
        return bytes(self.data)

    async def caller_left(self) -> None:
        await self._is_whole.wait()
        await disconnect(self._request.receive)


async def disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def unless(caller_left: Awaitable[None], work: Awaitable[T]) -> T:
    """uvicorn lets a handler run on without its caller, but a claim or a search must stop."""
    leaving, working = asyncio.ensure_future(caller_left), asyncio.ensure_future(work)
    try:
        await asyncio.wait([leaving, working], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        working.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise CallerLeft
    return working.result()


class JsonLines(StreamingResponse):
    """Closes its generator when the caller leaves, which Starlette leaves to the collector."""

    def __init__(self, first: str, rest: AsyncGenerator[str]) -> None:
        # nginx would otherwise hold lines back.
        headers = {"x-accel-buffering": "no"}
        super().__init__(self._lines(first), headers=headers, media_type="application/x-ndjson")
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(CallerLeft):
            async with aclosing(self._rest):
                await unless(disconnect(receive), self.stream_response(send))

    async def _lines(self, first: str) -> AsyncIterator[str]:
        yield f"{first}\n"
        async for line in self._rest:
            yield f"{line}\n"
