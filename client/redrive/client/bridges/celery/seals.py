"""Proves that a body came from the broker, in this format, for this task.

Loading a pickle runs code. Callers of Redrive can write both a payload and its envelope, so the
proof is an HMAC, whose key Redrive never sees.
"""

import hashlib
import hmac
import json
import secrets
import threading
from dataclasses import asdict, dataclass, replace

from amqp import Message

from redrive.client.bridges.broker import BrokerRefusal
from redrive.client.bridges.celery.connection import RedisKeys
from redrive.client.integrations.celery import records
from redrive.client.integrations.celery.link import TIMEOUT, Link

_SHORTEST_KEY = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    """What a worker needs to know to read one body."""

    task: str
    digest: str
    content_type: str = records.JSON
    content_encoding: str = "utf-8"
    compression: str | None = None
    feeds_chord: bool = False
    seal: str = ""

    @property
    def is_json(self) -> bool:
        return self.content_type == records.JSON and not self.compression


def digest_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


class Secrets:
    """Unless given one, it keeps one beside each spool. Who can write there can run code anyway."""

    def __init__(self, given: str | None) -> None:
        if given is not None and len(given.strip()) < _SHORTEST_KEY:
            raise ValueError(f"--key must have at least {_SHORTEST_KEY} characters")
        self._given = given.strip().encode() if given else None
        self._last_read: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def read(self, link: Link, spool: str) -> bytes:
        """If the broker has lost it, this puts it back."""
        if self._given:
            return self._given
        with self._lock:
            candidate = self._last_read.get(spool) or secrets.token_hex(32).encode()
            read = _key_in_redis if link.is_redis else _key_in_rabbitmq
            self._last_read[spool] = read(link, f"{spool}.key", candidate)
            return self._last_read[spool]


def sealed(format: Format, key: bytes) -> Format:
    text = json.dumps(asdict(replace(format, seal="")), sort_keys=True)
    return replace(format, seal=hmac.new(key, text.encode(), "sha256").hexdigest())


def is_sealed(format: Format, key: bytes) -> bool:
    return hmac.compare_digest(ascii(format.seal), ascii(sealed(format, key).seal))


def _key_in_redis(link: Link, name: str, candidate: bytes) -> bytes:
    """A full Redis refuses every SET, and a pipeline's error would quote the key."""
    keys = RedisKeys(link)
    while (key := keys.client.get(keys[name])) is None:
        keys.client.set(keys[name], candidate, nx=True)
    return bytes(key)


def _key_in_rabbitmq(link: Link, queue: str, candidate: bytes) -> bytes:
    """The queue's first message. An exclusive consumer sees it, and it goes back to its place."""
    link.ensure_queue(queue, **{"x-queue-type": "classic"})
    arrived: list[Message] = []
    with link.connection.channel() as channel:
        channel.basic_qos(0, 1, False)
        channel.basic_consume(queue, exclusive=True, callback=arrived.append)
        if not channel.queue_declare(queue, passive=True).message_count and not arrived:
            link.publish(queue, candidate, content_type=records.CONTENT_TYPE)
        while not arrived:
            link.connection.drain_events(timeout=TIMEOUT)
    if arrived[0].properties.get("content_type") != records.CONTENT_TYPE:
        raise BrokerRefusal(f"the first message in {queue} is not a bridge's key")
    return bytes(arrived[0].body)
