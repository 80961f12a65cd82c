"""The only place where channels are made."""

from typing import Any

import grpc

from redrive.client.calls.settings import SILENCE_SECONDS, Settings, is_loopback


def open_channel(settings: Settings, address: str) -> grpc.Channel:
    channel: grpc.Channel = _open(grpc, settings, address)
    return channel


def open_async_channel(settings: Settings, address: str) -> grpc.aio.Channel:
    channel: grpc.aio.Channel = _open(grpc.aio, settings, address)
    return channel


def _open(api: Any, settings: Settings, address: str) -> Any:
    if (tls := settings.tls) is None:
        return api.insecure_channel(address, _options(settings, address))
    credentials = grpc.ssl_channel_credentials(tls.authorities, tls.key, tls.certificate)
    return api.secure_channel(address, credentials, _options(settings, address))


def _options(settings: Settings, address: str) -> list[tuple[str, int]]:
    return [
        # gRPC's own backoff grows to two minutes, long after a restarted server is back.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1_000),
        ("grpc.dns_min_time_between_resolutions_ms", 1_000),
        # A new client must not inherit another's backoff.
        ("grpc.use_local_subchannel_pool", 1),
        *_keepalive(settings),
        # The local admin token must not leave the machine through $http_proxy.
        ("grpc.enable_http_proxy", int(not is_loopback(address))),
    ]


def _keepalive(settings: Settings) -> list[tuple[str, int]]:
    """Keepalive also drops a connection whose writes go unacknowledged for the timeout."""
    if settings.silence is None and len(settings.addresses) == 1:
        # With nowhere else to go, hanging up would only fail calls that may yet be answered.
        return [("grpc.keepalive_time_ms", 360_000), ("grpc.keepalive_timeout_ms", 20_000)]
    silence = int(1_000 * (settings.silence or SILENCE_SECONDS))
    return [
        # The server allows a ping a second. gRPC slows down by itself for a stricter proxy.
        ("grpc.keepalive_time_ms", max(silence, 1_100)),
        ("grpc.keepalive_timeout_ms", silence),
        ("grpc.http2.ping_timeout_ms", silence),
        # gRPC's pings to size its window wait behind data, and would time out on a slow link.
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", 4 * 1024 * 1024),
        # A waiting claim sends nothing, and must be watched all the same.
        ("grpc.http2.max_pings_without_data", 0),
        # This is the time allowed for connecting. A frozen server's kernel still accepts.
        ("grpc.min_reconnect_backoff_ms", 4 * silence),
    ]
