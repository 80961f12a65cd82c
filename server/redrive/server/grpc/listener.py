"""Opens the gRPC port, and closes it gracefully."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import grpc

from redrive.server.api.calls import Parts
from redrive.server.api.endpoints import SERVICES
from redrive.server.grpc import reflection, routes
from redrive.server.grpc.health import Health
from redrive.server.settings import GRACE_SECONDS, Settings, host_of
from redrive.server.waiting.long_polls import MOST_LONG_POLLS
from redrive.server.waiting.watching import MOST_WATCHERS
from redrive.standard import HEALTH_SERVICE
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.limits import MAX_REQUEST_BYTES

_MOST_AT_ONCE = MOST_WATCHERS + MOST_LONG_POLLS

_GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # gRPC's default lets a second server share the port and silently take half the calls.
    ("grpc.so_reuseport", 0),
    # Past 1,000 calls that the event loop has not yet picked up, gRPC starts cancelling them. A
    # restart brings every watcher and waiting claim back at once.
    ("grpc.server.max_pending_requests", _MOST_AT_ONCE),
    ("grpc.server.max_pending_requests_hard_limit", 2 * _MOST_AT_ONCE),
    # It also cancels those that have waited 30 seconds. The caller's deadline should decide that.
    ("grpc.server_max_unrequested_time_in_server", 300),
    # Notices callers that vanished, and lets callers do the same.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),
)


@asynccontextmanager
async def listening(
    parts: Parts, checks: Health, end_open_calls: Callable[[], None]
) -> AsyncIterator[str]:
    """Yields the address. On the way out, calls under way get time to finish."""
    names = [service.full_name for service in SERVICES]
    server = grpc.aio.server(
        handlers=[
            *routes.handlers(parts),
            checks.handler(),
            *reflection.handlers([*names, HEALTH_SERVICE]),
        ],
        options=_GRPC_OPTIONS,
    )
    port = _bind(server, parts.settings)
    checks.start(names)
    try:
        await server.start()
        yield f"{host_of('listen', parts.settings.listen)}:{port}"
    finally:
        checks.stop()
        end_open_calls()
        await server.stop(GRACE_SECONDS)
        await checks.finish()


def _bind(server: grpc.aio.Server, settings: Settings) -> int:
    listen, tls = settings.listen, settings.tls
    try:
        if tls is None:
            return server.add_insecure_port(listen)
        credentials = grpc.ssl_server_credentials(
            [(tls.key.read_bytes(), tls.certificate.read_bytes())],
            root_certificates=tls.client_ca.read_bytes() if tls.client_ca else None,
            require_client_auth=tls.client_ca is not None,
        )
        return server.add_secure_port(listen, credentials)
    except RuntimeError:
        raise InvalidArgument(
            "listen", f"cannot bind {quoted(listen)}; is another server using that port?"
        ) from None
