"""Reads what a dead message says of itself."""

import base64

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import DeadMessage
from redrive.client.bridges.rabbitmq.history import is_about_the_failure, read_history
from redrive.client.bridges.rabbitmq.properties import Properties, as_text


def describe(
    encoded: bytes,
    body: bytes,
    source: bytes,
    to: bytes | None = None,
    *,
    redelivered: bool = False,
    handle: object = None,
) -> DeadMessage:
    """`encoded` is its properties, and `source` the dead-letter queue."""
    properties = Properties.parse(encoded)
    fields, headers = properties.read_fields(), properties.read_headers()
    history = read_history(headers, source)
    stamp = as_text(headers.pop(stamps.HEADER, ""))
    message_id = properties.fields.get("message_id", b"")
    stamped_id = stamps.letter_id(stamp, to or history.queue or b"", message_id, body)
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
        unique_id=stamp if stamped_id else "",
        stamped_id=stamped_id,
    )
