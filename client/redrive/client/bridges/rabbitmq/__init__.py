"""The RabbitMQ adapter."""

from collections.abc import Iterator
from contextlib import contextmanager

from redrive.client.bridges.rabbitmq.connection import connect, parameters_for
from redrive.client.bridges.rabbitmq.gauge import RabbitGauge
from redrive.client.bridges.rabbitmq.publisher import Publisher
from redrive.client.bridges.rabbitmq.receiver import RabbitReceiver
from redrive.client.bridges.rabbitmq.sender import RabbitSender

__all__ = ["RabbitMQ"]

_MAX_NAME_BYTES = 255


class RabbitMQ:
    name = "rabbitmq"
    ordered = False

    def __init__(self, url: str, dead_letter_queue: str, to: str | None = None) -> None:
        """Raises ValueError for settings that cannot work."""
        self._parameters = parameters_for(url)
        self._source = dead_letter_queue.encode()
        self._to = to.encode() if to else None
        self._refused = self._source + b".refused"
        if max(len(self._refused), len(self._to or b"")) > _MAX_NAME_BYTES:
            raise ValueError("a queue's name is too long for RabbitMQ")
        if self._to == self._source:
            raise ValueError("--to is the dead-letter queue itself")

    @contextmanager
    def open_receiver(self) -> Iterator[RabbitReceiver]:
        with connect(self._parameters) as connection:
            publisher = Publisher(connection, self._parameters.frame_max)
            yield RabbitReceiver(connection, publisher, self._source, self._refused, self._to)

    @contextmanager
    def open_sender(self) -> Iterator[RabbitSender]:
        with connect(self._parameters) as connection:
            publisher = Publisher(connection, self._parameters.frame_max)
            yield RabbitSender(connection, publisher, self._to)

    @contextmanager
    def open_gauge(self) -> Iterator[RabbitGauge]:
        with connect(self._parameters) as connection:
            yield RabbitGauge(connection)
