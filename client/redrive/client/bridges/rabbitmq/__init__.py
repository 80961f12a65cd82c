"""The RabbitMQ adapter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from redrive.client.bridges.broker import Envelope, Restored
from redrive.client.bridges.rabbitmq.connection import connect, parameters_for
from redrive.client.bridges.rabbitmq.gauge import RabbitGauge
from redrive.client.bridges.rabbitmq.messages import restore
from redrive.client.bridges.rabbitmq.properties import MAX_NAME_BYTES
from redrive.client.bridges.rabbitmq.publisher import Publisher
from redrive.client.bridges.rabbitmq.receiver import REFUSED_SUFFIX, RabbitReceiver
from redrive.client.bridges.rabbitmq.sender import RabbitSender
from redrive.client.values.delivery import Delivery

__all__ = ["RabbitMQ"]


class RabbitMQ:
    name = "rabbitmq"
    ordered = False
    needs_confirmation = False

    def __init__(self, url: str, sources: Sequence[str]) -> None:
        """Raises ValueError for settings that cannot work."""
        self._parameters = parameters_for(url)
        self.sources = sources
        for source in sources:
            self.queue_name(source + REFUSED_SUFFIX)

    def queue_name(self, address: str) -> str:
        if len(address.encode()) > MAX_NAME_BYTES:
            raise ValueError("a queue's name is too long for RabbitMQ")
        return address

    def restore(self, delivery: Delivery, envelope: Envelope | None) -> Restored:
        return restore(delivery, envelope)

    @contextmanager
    def open_receiver(self, source: str) -> Iterator[RabbitReceiver]:
        with connect(self._parameters) as connection:
            receiver = RabbitReceiver(connection, Publisher(connection), source)
            try:
                yield receiver
            finally:
                receiver.give_back()

    @contextmanager
    def open_sender(self) -> Iterator[RabbitSender]:
        with connect(self._parameters) as connection:
            yield RabbitSender(connection, Publisher(connection))

    @contextmanager
    def open_gauge(self) -> Iterator[RabbitGauge]:
        with connect(self._parameters) as connection:
            yield RabbitGauge(connection)
