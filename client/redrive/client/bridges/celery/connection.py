"""Connects to Celery's broker, and turns its libraries' errors into outages."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import redis
from amqp.exceptions import AccessRefused, AMQPError, NotAllowed
from kombu import Connection
from kombu.exceptions import KombuError
from kombu.utils.url import parse_url

from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal
from redrive.client.integrations.celery.link import TIMEOUT, Link, driver_of

_SCHEMES = ("redis", "rediss", "redis+socket", "sentinel", "amqp", "amqps", "pyamqp")
_HEARTBEAT_SECONDS = 60
_REFUSALS = (
    AccessRefused,
    NotAllowed,
    ssl.SSLCertVerificationError,
    redis.AuthenticationError,
    redis.exceptions.NoPermissionError,
)


def settings_for(url: str, transport_options: Mapping[str, Any]) -> Connection:
    scheme = url.partition("://")[0]
    if scheme not in _SCHEMES:
        raise ValueError(f"--broker must be a URL that starts with one of {', '.join(_SCHEMES)}")
    try:
        tls = _tls(scheme, parse_url(url.partition(";")[0]).get("ssl", {}))
        settings = Connection(
            url,
            ssl=tls,
            transport_options=dict(transport_options),
            connect_timeout=TIMEOUT,
            heartbeat=_HEARTBEAT_SECONDS,
        )
    except (KeyError, TypeError, ValueError):
        raise ValueError("--broker is not a valid URL") from None  # Their text may hold a password.
    settings.ssl = tls  # Those in the URL have replaced them.
    database = f"{settings.virtual_host or 0}"
    if driver_of(settings) == "redis" and not re.fullmatch(r"/?\d*", database):
        raise ValueError("--broker must end in a database's number, as in redis://HOST/0")
    return settings


def _tls(scheme: str, in_url: dict[str, Any]) -> dict[str, Any] | None:
    """Unlike Celery, it checks the certificate and the host's name unless the URL says not to."""
    checked = in_url.get("ssl_cert_reqs") != ssl.CERT_NONE
    if scheme == "rediss":
        return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": checked} | in_url
    if scheme == "amqps":
        named = {name.removeprefix("ssl_"): value for name, value in in_url.items()}
        return {"server_hostname": None} | named if checked else named  # Kombu fills it in.
    return in_url or None


@contextmanager
def connect(settings: Connection) -> Iterator[Link]:
    link = Link(settings)
    try:
        link.connect()
        yield link
        link.close()
    except (OSError, AMQPError, KombuError, redis.RedisError) as error:
        refused = isinstance(error, _REFUSALS) or isinstance(error.__context__, _REFUSALS)
        raise (BrokerRefusal if refused else BrokerOutage)(str(error) or repr(error)) from None
    finally:
        link.abandon()


def exchange_data(link: Link, wait: float = 0) -> None:
    """Reads what RabbitMQ has sent, waiting for the first of it, and keeps up the heartbeat."""
    with suppress(TimeoutError):
        while True:
            link.connection.drain_events(timeout=wait)
            wait = 0
    link.connection.heartbeat_check()


class RedisKeys:
    """Kombu's own client prefixes keys only for the commands that it uses."""

    def __init__(self, link: Link) -> None:
        self.client: Any = redis.Redis(connection_pool=link.channel.pool)
        self._prefix: str = link.channel.global_keyprefix

    def __getitem__(self, name: str) -> str:
        return self._prefix + name
