"""Opens the HTTP port, and closes it gracefully."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit

import uvicorn
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from redrive.server.logs import where_it_failed
from redrive.server.settings import GRACE_SECONDS, Settings, host_of
from redrive.store.errors import InvalidArgument, quoted

log = logging.getLogger(__name__)

_SECONDS_FOR_HEADERS = 30
_ALWAYS_SENT = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self';"
        " img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    # With no-referrer, a browser would send its own forms with the origin "null".
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def bind(address: str) -> socket.socket:
    host, port = host_of("http-listen", address).strip("[]"), int(address.rpartition(":")[2])
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        problem = f"cannot bind {quoted(address)} ({error.strerror}); choose another with"
        raise InvalidArgument("http-listen", f"{problem} REDRIVE_HTTP_LISTEN") from None


@asynccontextmanager
async def listening(
    port: socket.socket, settings: Settings, routes: Sequence[BaseRoute]
) -> AsyncIterator[Callable[[], None]]:
    """Yields a function that begins to close it, so that both ports can drain at once."""
    # A proxy may strip the path prefix or leave it on.
    prefix = urlsplit(settings.console_url or "").path.rstrip("/")
    router = Router(routes, redirect_slashes=False)
    app = _under(prefix, router) if prefix else router
    config = uvicorn.Config(
        _logging_bugs(app),
        http=_Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        headers=list(_ALWAYS_SENT.items()),
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    config.load()
    config.ssl = settings.tls.context() if settings.tls else None
    server = _Server(config)
    serving = asyncio.create_task(server.serve([port]))

    def begin_closing() -> None:
        server.should_exit = True

    try:
        yield begin_closing
    finally:
        begin_closing()
        await serving


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _Connection(H11Protocol):
    """uvicorn passes on no client certificate, and waits for a request's headers without end."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {"certificate": transport.get_extra_info("peercert")}
        self._close_if_idle(None, first=True)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_check.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self._is_idle and not self.transport.get_write_buffer_size():
            # Closing TLS politely would wait for a peer that is not reading.
            self.transport.abort()
        else:
            super().shutdown()

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _close_if_idle(self, last_request: object, first: bool = False) -> None:
        if not first and self._is_idle and self.cycle is last_request:
            self.transport.abort()
        again = self.cycle if self._is_idle else self
        self._idle_check = self.loop.call_later(_SECONDS_FOR_HEADERS, self._close_if_idle, again)


def _under(prefix: str, app: ASGIApp) -> ASGIApp:
    async def run(scope: Scope, receive: Receive, send: Send) -> None:
        # With a query it is a page that is named like the prefix, as `/redrive?id=` is.
        if scope["path"] == prefix and not scope["query_string"]:
            await RedirectResponse(f".{prefix[prefix.rindex('/') :]}/", 303)(scope, receive, send)
        else:
            has_prefix = scope["path"].startswith(f"{prefix}/")
            await app({**scope, "root_path": prefix if has_prefix else ""}, receive, send)

    return run


def _logging_bugs(app: ASGIApp) -> ASGIApp:
    """uvicorn would log an exception's text, which may quote a payload."""

    async def run(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if "headers" in message and b"cache-control" not in dict(message["headers"]):
                message["headers"] = [*message["headers"], (b"cache-control", b"no-store")]
            await send(message)

        try:
            await app(scope, receive, send_uncached)
        except Exception as error:
            log.error("an HTTP request failed", extra=where_it_failed(error))

    return run
