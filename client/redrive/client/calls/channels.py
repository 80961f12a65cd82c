"""The only place where channels are made."""

import grpc

from redrive.client.settings import Settings, is_loopback


def open_channel(settings: Settings) -> grpc.Channel:
    return grpc.insecure_channel(settings.address, _options(settings))


def open_async_channel(settings: Settings) -> grpc.aio.Channel:
    return grpc.aio.insecure_channel(settings.address, _options(settings))


def _options(settings: Settings) -> list[tuple[str, int]]:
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
        ("grpc.enable_http_proxy", int(not is_loopback(settings.address))),
    ]
