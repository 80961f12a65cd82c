"""Consumes a spool in RabbitMQ."""

from collections.abc import Sequence
from functools import cache

from amqp import Message
from amqp.exceptions import ChannelError, MessageNacked

from redrive.client.bridges.broker import Confirmation, DeadMessage, Depth, Received, SetAside
from redrive.client.bridges.celery import messages
from redrive.client.bridges.celery.connection import exchange_data
from redrive.client.bridges.celery.gauge import CeleryGauge
from redrive.client.bridges.celery.seals import Secrets
from redrive.client.integrations.celery.link import Link, NoSuchQueue

_PREFETCH = 100


class AmqpReceiver:
    def __init__(self, link: Link, spool: str, secrets: Secrets) -> None:
        self._link = link
        self._spool = spool
        self._key = cache(lambda: secrets.read(link, spool))
        self._arrivals: list[Message] = []
        link.ensure_queue(spool)
        self._channel = link.connection.channel()
        self._channel.auto_decode = False
        self._channel.basic_qos(0, _PREFETCH, False)
        self._channel.basic_consume(spool, callback=self._arrivals.append)

    def take(self, wait: float) -> list[DeadMessage | Confirmation]:
        exchange_data(self._link, 0 if self._arrivals else wait)
        arrivals = self._arrivals.copy()
        self._arrivals.clear()
        return [
            messages.read(each.properties.get("content_type"), bytes(each.body), each, self._key)
            for each in arrivals
        ]

    def set_aside(self, message: DeadMessage) -> SetAside:
        queue = f"{self._spool}.refused"
        content_type = message.handle.properties.get("content_type") or "application/data"
        try:
            self._link.ensure_queue(queue)
            self._link.publish(queue, bytes(message.handle.body), content_type=content_type)
        except (ChannelError, MessageNacked, NoSuchQueue) as error:
            return SetAside(
                f"held unacknowledged, as it could not be moved: {error!r}", moved=False
            )
        return SetAside(f"now in the queue {queue!r}", moved=True)

    def acknowledge(self, messages: Sequence[Received]) -> None:
        for message in messages:
            self._channel.basic_ack(message.handle.delivery_tag)

    def unread(self) -> Depth:
        ready = CeleryGauge(self._link).measure(self._spool)
        # Deliveries on their way are in neither count. They arrive before this reply does.
        self._channel.basic_qos(0, _PREFETCH, False)
        return Depth(ready.messages + len(self._arrivals))

    def check_connection(self) -> None:
        exchange_data(self._link)
