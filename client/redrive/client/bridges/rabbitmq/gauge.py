"""Counts a queue's ready messages and its consumers, with a passive declare."""

import time

from pika.exceptions import ChannelClosedByBroker

from redrive.client.bridges.broker import BrokerRefusal, Depth
from redrive.client.bridges.rabbitmq.blocking import Channel, Connection
from redrive.client.bridges.rabbitmq.properties import MAX_NAME_BYTES, as_text

# Each refusal costs a channel, and an error in RabbitMQ's log.
_REMEMBER_REFUSAL_SECONDS = 10


class RabbitGauge:
    """It has a channel of its own, because a refusal closes it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._channel: Channel | None = None
        self._refusals: dict[str, tuple[float, str]] = {}

    def measure(self, place: str) -> Depth:
        self._connection.exchange_data()
        if len(place.encode()) > MAX_NAME_BYTES:
            raise BrokerRefusal("the destination is not the name of a RabbitMQ queue")
        until, reason = self._refusals.get(place, (0, ""))
        if time.monotonic() < until:
            raise BrokerRefusal(reason)
        if self._channel is None or not self._channel.raw.is_open:
            self._channel = Channel(self._connection)
        channel = self._channel
        try:
            counts = channel.call(channel.raw.queue_declare, place, passive=True).method
        except ChannelClosedByBroker as closed:
            reason = as_text(closed.reply_text)
            self._refusals[place] = time.monotonic() + _REMEMBER_REFUSAL_SECONDS, reason
            raise BrokerRefusal(reason) from None
        return Depth(counts.message_count, counts.consumer_count)
