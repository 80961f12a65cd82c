"""The Celery adapter. Its sources are the spools that `integrations.celery` has workers fill."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from redrive.client.bridges.broker import Envelope, Receiver, Restored
from redrive.client.bridges.celery import tasks
from redrive.client.bridges.celery.amqp_spool import AmqpReceiver
from redrive.client.bridges.celery.connection import connect, settings_for
from redrive.client.bridges.celery.gauge import CeleryGauge
from redrive.client.bridges.celery.redis_spool import RedisReceiver
from redrive.client.bridges.celery.seals import Secrets
from redrive.client.bridges.celery.sender import CelerySender
from redrive.client.integrations.celery.records import DEFAULT_SPOOL
from redrive.client.values.delivery import Delivery

__all__ = ["CeleryBroker"]

_MAX_NAME_BYTES = 240


class CeleryBroker:
    name = "celery"
    ordered = False
    # A task that waits for a retry has left its queue, so an empty one proves nothing.
    needs_confirmation = True

    def __init__(
        self,
        url: str,
        spools: Sequence[str] = (),
        *,
        transport_options: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> None:
        """Raises ValueError for settings that cannot work."""
        self.sources: Sequence[str] = list(spools) or [DEFAULT_SPOOL]
        self._settings = settings_for(url, transport_options or {})
        self._secrets = Secrets(key)

    def queue_name(self, address: str) -> str:
        if not 0 < len(address.encode()) <= _MAX_NAME_BYTES:
            raise ValueError(f"a queue's name must have from 1 to {_MAX_NAME_BYTES} bytes")
        return address

    def restore(self, delivery: Delivery, envelope: Envelope | None) -> Restored:
        return tasks.restore(delivery, envelope)

    @contextmanager
    def open_receiver(self, source: str) -> Iterator[Receiver]:
        with connect(self._settings) as link:
            receiver = RedisReceiver if link.is_redis else AmqpReceiver
            yield receiver(link, source, self._secrets)

    @contextmanager
    def open_sender(self) -> Iterator[CelerySender]:
        with connect(self._settings) as link:
            yield CelerySender(link, self._secrets, self.sources)

    @contextmanager
    def open_gauge(self) -> Iterator[CeleryGauge]:
        with connect(self._settings) as link:
            yield CeleryGauge(link)
