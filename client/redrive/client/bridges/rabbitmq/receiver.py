"""Consumes the dead-letter queue."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pika import spec

from redrive.client.bridges.broker import (
    BrokerOutage,
    BrokerRefusal,
    DeadMessage,
    Depth,
    Received,
    SetAside,
    Undeliverable,
    log,
)
from redrive.client.bridges.rabbitmq.blocking import Channel, Connection
from redrive.client.bridges.rabbitmq.gauge import RabbitGauge
from redrive.client.bridges.rabbitmq.history import COUNTERS
from redrive.client.bridges.rabbitmq.messages import describe
from redrive.client.bridges.rabbitmq.properties import (
    PERSISTENT,
    Properties,
    ReceivedProperties,
    as_text,
)
from redrive.client.bridges.rabbitmq.publisher import Publisher
from redrive.client.bridges.rabbitmq.queue_types import queue_type

# Also the most letters that one crash can duplicate.
_PREFETCH = 100
# Well within the shortest consumer timeout that RabbitMQ supports, which is a minute.
_LONGEST_HOLD = 20
REFUSED_SUFFIX = ".refused"


@dataclass(frozen=True, slots=True)
class _Arrival:
    tag: int
    redelivered: bool
    properties: bytes
    body: bytes


class RabbitReceiver:
    def __init__(self, connection: Connection, publisher: Publisher, source: str) -> None:
        self._connection = connection
        self._publisher = publisher
        self._source = source
        kind = queue_type(connection, source)
        if kind == "stream":
            raise BrokerRefusal(
                f"{source!r} is a stream, which keeps what has been read;"
                " dead-letter to a classic or quorum queue"
            )
        self._counts_deliveries = kind != "classic"
        self._arrivals: list[_Arrival] = []
        self._in_hand: dict[int, _Arrival] = {}
        self._taken_at = time.monotonic()
        self._cancelled = False
        self._gauge = RabbitGauge(connection)
        self._channel = Channel(connection)
        self._channel.raw.add_on_cancel_callback(self._on_cancel)
        self._consume(_PREFETCH)

    def take(self, wait: float) -> list[DeadMessage]:
        self._connection.wait(lambda: self._arrivals, wait)
        self._raise_if_ended()
        self._taken_at = time.monotonic()
        arrivals, self._arrivals = self._arrivals, []
        return [self._describe(arrival) for arrival in arrivals]

    def acknowledge(self, messages: Sequence[Received]) -> None:
        for message in messages:
            self._channel.raw.basic_ack(message.handle.tag)
            del self._in_hand[message.handle.tag]
        self._connection.exchange_data()

    def set_aside(self, message: DeadMessage) -> SetAside:
        """Requeued or held, it would run into the delivery limit or the consumer timeout."""
        queue = (self._source + REFUSED_SUFFIX).encode()
        properties = Properties.parse(message.handle.properties)
        properties.move_to_header("expiration")
        properties.fields["delivery_mode"] = PERSISTENT
        try:
            self._publisher.forget_routes()
            self._publisher.ensure_queue(queue)
            self._publisher.publish(queue, queue, properties, message.body)
        except Undeliverable as why:
            self._consume(1)  # Makes up for the place in the prefetch window that it keeps.
            return SetAside(f"held unacknowledged, as it could not be moved: {str(why)!r}", False)
        return SetAside(f"now in the queue {as_text(queue)!r}", True)

    def unread(self) -> Depth | None:
        ready = self._gauge.measure(self._source)
        # We are a consumer, so this is a quorum queue that answers zeros for want of a leader.
        if not ready.consumers:
            return None
        # Deliveries on their way are in neither count. They arrive before this reply does.
        self._channel.call(self._channel.raw.basic_qos, prefetch_count=_PREFETCH)
        return Depth(ready.messages + len(self._arrivals))

    def check_connection(self) -> None:
        self._raise_if_ended()
        if self._counts_deliveries and time.monotonic() - self._taken_at >= _LONGEST_HOLD:
            raise BrokerOutage("Redrive is away, so the messages in hand are given back")

    def give_back(self) -> None:
        """Puts what is in hand at the back of the queue, as new messages.

        Left to RabbitMQ, each would count as delivered, and be dropped at the delivery limit.
        """
        channel = self._channel
        if not (self._counts_deliveries and channel.raw.is_open):
            return
        for consumer in channel.raw.consumer_tags:
            channel.call(channel.raw.basic_cancel, consumer)
        queue = self._source.encode()
        self._publisher.forget_routes()
        refusals = []
        for arrival in self._in_hand.values():
            properties = Properties.parse(arrival.properties)
            properties.headers = [
                each for each in properties.headers if as_text(each[0]) not in COUNTERS
            ]
            try:
                self._publisher.publish(queue, queue, properties, arrival.body)
                channel.raw.basic_ack(arrival.tag)
            except Undeliverable as why:
                refusals.append(str(why))
        if refusals:
            log.warning(
                "%d messages go back as delivered once more: %r", len(refusals), refusals[0]
            )

    def _raise_if_ended(self) -> None:
        self._connection.exchange_data()
        self._channel.raise_if_closed()
        if self._cancelled:
            raise BrokerOutage("RabbitMQ cancelled the consumer")

    def _consume(self, prefetch: int) -> None:
        channel = self._channel
        channel.call(channel.raw.basic_qos, prefetch_count=prefetch)
        channel.call(channel.raw.basic_consume, self._source, self._on_message)

    def _on_message(
        self, _: object, method: spec.Basic.Deliver, properties: spec.BasicProperties, body: bytes
    ) -> None:
        assert isinstance(properties, ReceivedProperties) and method.delivery_tag is not None
        arrival = _Arrival(method.delivery_tag, method.redelivered, properties.encoded, body)
        self._arrivals.append(arrival)
        self._in_hand[arrival.tag] = arrival
        self._connection.wake()

    def _on_cancel(self, _: object) -> None:
        self._cancelled = True

    def _describe(self, arrival: _Arrival) -> DeadMessage:
        return describe(
            arrival.properties,
            arrival.body,
            self._source.encode(),
            redelivered=arrival.redelivered,
            handle=arrival,
        )
