"""Rebuilds each message as its producer sent it, and publishes it to the queue where it failed."""

from collections.abc import Iterator, Sequence

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import Failed, Outgoing, Sent, Undeliverable
from redrive.client.bridges.rabbitmq.blocking import Connection
from redrive.client.bridges.rabbitmq.history import History, is_about_the_failure
from redrive.client.bridges.rabbitmq.properties import Properties, as_text
from redrive.client.bridges.rabbitmq.publisher import Publisher


class RabbitSender:
    def __init__(self, connection: Connection, publisher: Publisher) -> None:
        self._connection = connection
        self._publisher = publisher

    def send(self, items: Sequence[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        self._publisher.forget_routes()
        for item in items:
            try:
                yield [self._send(item)]
            except Undeliverable as why:
                yield [Failed(item, why)]

    def check_connection(self) -> None:
        self._connection.exchange_data()

    def _send(self, item: Outgoing) -> Sent:
        properties: Properties
        history: History
        properties, history = item.content
        queue = item.destination.encode()
        properties.headers = [
            header for header in properties.headers if not is_about_the_failure(as_text(header[0]))
        ]
        if history.expiration and queue == history.queue:
            properties.fields["expiration"] = history.expiration
        else:
            # Only a queue that has dead-lettered it is known not to drop it when it expires.
            properties.move_to_header("expiration")
        properties.set_header(stamps.HEADER, item.stamp.encode())
        routing_key = history.routing_key
        if routing_key is None or history.queue not in (queue, None):
            routing_key = queue
        self._publisher.publish(queue, routing_key, properties, item.delivery.payload)
        return Sent(item, item.destination, history.time_in_retries)
