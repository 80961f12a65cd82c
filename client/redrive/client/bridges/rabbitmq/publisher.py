"""Puts a message in exactly one queue, and waits for the broker's confirmation."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from pika import spec
from pika.exceptions import ChannelClosedByBroker

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import Undeliverable
from redrive.client.bridges.rabbitmq.blocking import Channel, Connection
from redrive.client.bridges.rabbitmq.properties import (
    EXCHANGE_PREFIX,
    MAX_NAME_BYTES,
    Properties,
    RawProperties,
    as_text,
)

_HEADER_FRAME_OVERHEAD = 20
_NOT_FOUND = 404


class Publisher:
    """One message at a time, because a refusal closes the channel without naming the message."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._max_properties_size = connection.raw.params.frame_max - _HEADER_FRAME_OVERHEAD
        self._open_channel: Channel | None = None
        self._exchanges: dict[bytes, str] = {}
        self._refused_users: set[bytes] = set()

    def publish(
        self, queue: bytes, routing_key: bytes, properties: Properties, body: bytes
    ) -> None:
        user = properties.fields.get("user_id")
        if user in self._refused_users:
            properties.move_to_header("user_id")
        try:
            self._publish(queue, routing_key, properties, body)
        except Undeliverable as refusal:
            # Only that user, or one tagged as an impersonator, may publish under a user's name.
            if user is None or user in self._refused_users or " - user_id " not in str(refusal):
                raise
            self._refused_users.add(user)
            self.publish(queue, routing_key, properties, body)

    def ensure_queue(self, queue: bytes) -> None:
        """One that exists is left as it is, whatever its type."""
        with suppress(Undeliverable), _refusals():
            self._declare(queue, passive=True)
            return
        with _refusals():
            self._declare(queue, durable=True)

    def forget_routes(self) -> None:
        """A queue that was deleted and made again has lost its binding."""
        self._exchanges.clear()

    @property
    def _channel(self) -> Channel:
        if self._open_channel is None or not self._open_channel.raw.is_open:
            channel = self._open_channel = Channel(self._connection)
            channel.raw.add_on_return_callback(lambda _, method, *content: channel.answer(method))
            channel.call(channel.raw.confirm_delivery, lambda frame: channel.answer(frame.method))
        return self._open_channel

    def _publish(
        self, queue: bytes, routing_key: bytes, properties: Properties, body: bytes
    ) -> None:
        encoded = properties.encode()
        if len(encoded) > self._max_properties_size:
            # The broker would close the whole connection, which would look like an outage.
            raise Undeliverable("HeadersTooLarge", "the headers do not fit in one AMQP frame")
        with _refusals():
            exchange = self._exchange_to(queue)
            channel = self._channel
            # A routing key need not be UTF-8. pika takes bytes, though its annotation says not.
            key = cast(str, routing_key)
            channel.raw.basic_publish(exchange, key, body, RawProperties(encoded), mandatory=True)
            answer = channel.next_answer()
        if isinstance(answer, spec.Basic.Return):
            channel.next_answer()  # A returned message is confirmed as well.
            raise Undeliverable("QueueNotFound", f"RabbitMQ has no queue '{as_text(queue)}'")
        if not isinstance(answer, spec.Basic.Ack):
            reason = f"RabbitMQ did not take it; '{as_text(queue)}' may be full or unavailable"
            raise Undeliverable("Nacked", reason, retryable=True)

    def _declare(self, queue: bytes, **options: bool) -> None:
        channel = self._channel
        channel.call(channel.raw.queue_declare, queue.decode(), **options)

    def _exchange_to(self, queue: bytes) -> str:
        """An exchange bound to this queue alone.

        Binding it takes the right to write to the queue, while the default exchange reaches every
        queue, and all that CC names. It also lets a message keep its routing key, which consumers
        dispatch on and dead-letter exchanges route by.
        """
        if queue not in self._exchanges:
            exchange = EXCHANGE_PREFIX + queue.decode()
            if len(exchange.encode()) > MAX_NAME_BYTES:
                exchange = EXCHANGE_PREFIX + stamps.digest(queue)
            channel = self._channel
            channel.call(
                channel.raw.exchange_declare, exchange, "fanout", durable=True, auto_delete=True
            )
            try:
                channel.call(channel.raw.queue_bind, queue.decode(), exchange, routing_key="")
            except ChannelClosedByBroker:
                # An exchange that never had a binding is never deleted.
                with suppress(ChannelClosedByBroker):
                    channel = self._channel
                    channel.call(channel.raw.exchange_delete, exchange, if_unused=True)
                raise
            self._exchanges[queue] = exchange
        return self._exchanges[queue]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except ChannelClosedByBroker as closed:
        reason = as_text(closed.reply_text)
        if closed.reply_code != _NOT_FOUND:
            raise Undeliverable("Refused", reason) from None
        # The same code is used for a queue that exists, on a node that is down.
        gone = reason.startswith("NOT_FOUND - no queue")
        kind = "QueueNotFound" if gone else "QueueUnavailable"
        raise Undeliverable(kind, reason, retryable=not gone) from None
