"""Reads a message as the management API's get-messages writes it."""

import base64
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pika import spec
from pika.exceptions import AMQPError

from redrive.client.bridges.letters import record_for
from redrive.client.bridges.rabbitmq.history import COUNTERS
from redrive.client.bridges.rabbitmq.messages import describe

_BINARY_PREFIXES = ("Not UTF-8, base64 is: ", "Invalid UTF-8, base64 is: ")


def read_message(message: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError with what to do about it."""
    is_text = message["payload_encoding"] == "string"
    payload = message["payload"]
    body = payload.encode() if is_text else base64.b64decode(payload)
    if len(body) != message.get("payload_bytes", len(body)):
        raise ValueError('its payload is not whole; dump the queue again without "truncate"')
    # Erlang writes an empty table as [].
    properties = dict(message["properties"])
    headers = _restored(dict(properties.pop("headers", None) or {}))
    for name in COUNTERS:  # Each dump counts as a delivery.
        headers.pop(name, None)
    deaths, times = headers.get("x-death"), []
    for death in deaths if isinstance(deaths, list) else []:
        if isinstance(death, dict) and isinstance(death.get("time"), int):
            death["time"] = datetime.fromtimestamp(death["time"], UTC)
            times.append(death["time"])
    try:
        encoded = b"".join(spec.BasicProperties(headers=headers or None, **properties).encode())
    except (AMQPError, AssertionError):
        raise ValueError("its properties are not AMQP's") from None
    # A dump does not name the queue that it is of.
    dead = describe(encoded, body, source=b"")
    # Where the last death has no time, an earlier one is nearer the truth than that of the import.
    failed_at = dead.failed_at or max(times, default=None)
    return record_for("rabbitmq", replace(dead, failed_at=failed_at))


def _restored(value: Any) -> Any:
    """Tables are sorted, so that one message has one envelope however its dump was saved."""
    if isinstance(value, dict):
        return {name: _restored(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return [_restored(each) for each in value]
    if isinstance(value, str) and value.startswith(_BINARY_PREFIXES):
        return base64.b64decode(value.partition(": ")[2])
    return value
