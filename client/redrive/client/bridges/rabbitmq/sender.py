"""Rebuilds each message as its producer sent it, and publishes it to the queue where it failed."""

import base64
from collections.abc import Iterator, Sequence

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import (
    BASE_WATCH,
    Failed,
    Outgoing,
    Sent,
    Undeliverable,
    bad_envelope,
    no_destination,
)
from redrive.client.bridges.rabbitmq.blocking import Connection
from redrive.client.bridges.rabbitmq.history import History, is_about_the_failure, read_history
from redrive.client.bridges.rabbitmq.properties import Properties, as_text
from redrive.client.bridges.rabbitmq.publisher import Publisher
from redrive.client.values.delivery import Delivery
from redrive.v1.common_pb2 import Error

_PERSISTENT = b"\x02"
_MAX_NAME_BYTES = 255


class RabbitSender:
    def __init__(self, connection: Connection, publisher: Publisher, to: bytes | None) -> None:
        self._connection = connection
        self._publisher = publisher
        self._to = to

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
        delivery = item.delivery
        properties, history = _unpack(item)
        queue = self._to or history.queue
        if queue is None:
            raise no_destination(item)
        properties.headers = [
            header for header in properties.headers if not is_about_the_failure(as_text(header[0]))
        ]
        if history.expiration and queue == history.queue:
            properties.fields["expiration"] = history.expiration
        else:
            # Only a queue that has dead-lettered it is known not to drop it when it expires.
            properties.move_to_header("expiration")
        message_id = properties.fields.get("message_id", b"")
        stamp = stamps.make(delivery.id, queue, message_id, delivery.payload)
        properties.set_header(stamps.HEADER, stamp.encode())
        routing_key = history.routing_key
        if routing_key is None or history.queue not in (queue, None):
            routing_key = queue
        self._publisher.publish(queue, routing_key, properties, delivery.payload)
        return Sent(item, BASE_WATCH + history.time_in_retries, queue.decode())


def _unpack(item: Outgoing) -> tuple[Properties, History]:
    if item.envelope is None:
        return _properties_of_item(item.delivery), History(error=Error())
    try:
        properties = Properties.parse(base64.b64decode(item.envelope["properties"]))
        source = str.encode(item.envelope["source"])
    except (KeyError, TypeError, ValueError):
        raise bad_envelope() from None
    return properties, read_history(properties.read_headers(), source)


def _properties_of_item(delivery: Delivery) -> Properties:
    properties = Properties({"delivery_mode": _PERSISTENT, "message_id": delivery.id.encode()}, [])
    if delivery.name:
        properties.fields["type"] = delivery.name.encode()
    for name, value in delivery.headers.items():
        if len(name.encode()) > _MAX_NAME_BYTES:
            raise Undeliverable("HeadersTooLarge", "a header's name has over 255 bytes")
        properties.set_header(name, value.encode())
    return properties
