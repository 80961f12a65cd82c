"""The only place where channels are made."""

from typing import Any

import grpc

from redrive.client.calls.settings import Settings, is_loopback


def open_channel(settings: Settings, address: str) -> grpc.Channel:
    channel: grpc.Channel = _open(grpc, settings, address)
    return channel


def open_async_channel(settings: Settings, address: str) -> grpc.aio.Channel:
    channel: grpc.aio.Channel = _open(grpc.aio, settings, address)
    return channel


def _open(api: Any, settings: Settings, address: str) -> Any:
    if (tls := settings.tls) is None:
        return api.insecure_channel(address, _options(address))
    credentials = grpc.ssl_channel_credentials(tls.authorities, tls.key, tls.certificate)
    return api.secure_channel(address, credentials, _options(address))


def _options(address: str) -> list[tuple[str, int]]:
    return [
        # gRPC's own backoff grows to two minutes, long after a restarted server is back.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1_000),
        ("grpc.dns_min_time_between_resolutions_ms", 1_000),
        # A new client must not inherit another's backoff.
        ("grpc.use_local_subchannel_pool", 1),
        # Keepalive also drops a connection whose writes go unacknowledged for the timeout.
        # Stock servers hang up on clients that ping more often than every five minutes.
        ("grpc.keepalive_time_ms", 360_000),
        ("grpc.keepalive_timeout_ms", 20_000),
        # The local admin token must not leave the machine through $http_proxy.
        ("grpc.enable_http_proxy", int(not is_loopback(address))),
    ]
