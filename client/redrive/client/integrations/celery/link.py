"""A connection to Celery's broker, on which each publish is confirmed and each wait ends."""

from contextlib import suppress
from typing import Any

from amqp.exceptions import NotFound
from kombu import Connection, Producer

TIMEOUT = 20.0


class NoSuchQueue(Exception):
    """RabbitMQ gave the message back."""


def driver_of(settings: Connection) -> str:
    return str(settings.get_transport_cls().driver_type)


class Link:
    def __init__(self, settings: Connection) -> None:
        self.is_redis = driver_of(settings) == "redis"
        options = (
            {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT}
            if self.is_redis
            else {"confirm_publish": True}
        )
        self.connection = settings.clone(transport_options=settings.transport_options | options)
        self._channel: Any = None
        self._returned = False

    def connect(self) -> None:
        """Tries each of the broker's addresses once."""
        self.connection.ensure_connection(
            max_retries=max(len(self.connection.alt) - 1, 0),
            interval_start=0,
            interval_step=0,
            reraise_as_library_errors=False,
        )
        if not self.is_redis:
            self.connection.connection.sock.settimeout(TIMEOUT)

    @property
    def channel(self) -> Any:
        """It is replaced after a refusal, because py-amqp reopens it without confirmations."""
        if self._channel is None:
            self._channel = self.connection.channel()
            if not self.is_redis:
                self._channel.events["basic_return"].add(self._on_return)
        return self._channel

    def ensure_queue(self, queue: str, **arguments: Any) -> None:
        """One that exists is left as it is, whatever its type. Redis needs no declaration."""
        if self.is_redis:
            return
        with self.connection.channel() as channel:
            with suppress(NotFound):
                channel.queue_declare(queue, passive=True)
                return
            channel.queue_declare(queue, durable=True, auto_delete=False, arguments=arguments)

    def publish(self, queue: str, body: bytes, **properties: Any) -> None:
        self._returned = False
        producer = Producer(self.channel, auto_declare=False)
        try:
            producer.publish(
                body, routing_key=queue, mandatory=True, delivery_mode="persistent", **properties
            )
        except self.connection.channel_errors:
            if not self.is_redis:
                channel, self._channel = self._channel, None
                channel.close()
            raise
        if self._returned:
            raise NoSuchQueue(queue)

    def close(self) -> None:
        with suppress(Exception):
            self.connection.release()
        self.abandon()

    def abandon(self) -> None:
        """Closes without waiting for a broker that may not answer."""
        with suppress(Exception):
            if self.is_redis:
                self.connection.release()
            else:
                self.connection.collect()

    def _on_return(self, *_: object) -> None:
        self._returned = True
