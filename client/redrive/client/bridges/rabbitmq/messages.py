"""Reads what a dead message says of itself, and makes a message of a letter again."""

import base64

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import DeadMessage, Envelope, Identity, Restored, Undeliverable
from redrive.client.bridges.rabbitmq.history import History, is_about_the_failure, read_history
from redrive.client.bridges.rabbitmq.properties import (
    MAX_NAME_BYTES,
    PERSISTENT,
    Properties,
    as_text,
)
from redrive.client.values.delivery import Delivery
from redrive.v1.common_pb2 import Error


def describe(
    encoded: bytes,
    body: bytes,
    source: bytes,
    *,
    redelivered: bool = False,
    handle: object = None,
) -> DeadMessage:
    """`encoded` is its properties, and `source` the dead-letter queue."""
    properties = Properties.parse(encoded)
    fields, headers = properties.read_fields(), properties.read_headers()
    history = read_history(headers, source)
    stamp = as_text(headers.pop(stamps.HEADER, ""))
    facts = {
        "queue": history.queue,
        "exchange": history.exchange,
        "routing_key": history.routing_key,
        "redelivered": redelivered or None,
        **fields,
    }
    readable = {f"amqp.{k}": as_text(value) for k, value in facts.items() if value is not None}
    for name, value in headers.items():
        if not is_about_the_failure(name):
            readable.setdefault(name, as_text(value))
    return DeadMessage(
        handle=handle,
        origin=as_text(history.queue or b""),
        identity=_identity(properties, body),
        stamp=stamp,
        body=body,
        envelope={
            "source": source.decode(),
            "properties": base64.b64encode(encoded).decode(),
        },
        headers=readable,
        error=history.error,
        name=fields.get("type") or as_text(history.routing_key or b""),
        failed_at=history.failed_at,
        attempts=history.attempts,
    )


def restore(delivery: Delivery, envelope: Envelope | None) -> Restored:
    """Its content is the properties and the history."""
    if envelope is None:
        properties, history = _properties_of_item(delivery), History(error=Error())
    else:
        properties = Properties.parse(base64.b64decode(envelope["properties"]))
        history = read_history(properties.read_headers(), envelope["source"].encode())
    return Restored(
        content=(properties, history),
        origin=as_text(history.queue or b""),
        identity=_identity(properties, delivery.payload),
    )


def _identity(properties: Properties, body: bytes) -> Identity:
    return properties.fields.get("message_id", b""), body


def _properties_of_item(delivery: Delivery) -> Properties:
    properties = Properties({"delivery_mode": PERSISTENT, "message_id": delivery.id.encode()}, [])
    if delivery.name:
        properties.fields["type"] = delivery.name.encode()
    for name, value in delivery.headers.items():
        if len(name.encode()) > MAX_NAME_BYTES:
            raise Undeliverable("HeadersTooLarge", "a header's name has over 255 bytes")
        properties.set_header(name, value.encode())
    return properties
