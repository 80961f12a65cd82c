"""The header that identifies a redriven message if it is dead-lettered again.

Consumers copy headers onto the messages they publish. Taking such a message for our letter would
lose it, so a stamp holds a digest of the message it was made for, and matches no other.

A consumer that confirms its letters may import the `from_` functions. They need no extra.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

HEADER = "redrive-stamp"

_FORM = re.compile(r"([\w-]{1,64})\.[0-9a-f]{16}\.([0-9a-f]{32})", re.ASCII)


def make(letter_id: str, *message: bytes) -> str:
    """The middle part is new for each send, so that a later death is never taken for a repeat."""
    return f"{letter_id}.{secrets.token_hex(8)}.{digest(*message)}"


def letter_id(stamp: str, *message: bytes) -> str:
    """Empty unless the stamp was made for this message."""
    parts = _FORM.fullmatch(stamp)
    return parts[1] if parts and parts[2] == digest(*message) else ""


def from_rabbitmq(
    queue: str, headers: Mapping[str, Any] | None, message_id: str | bytes | None, body: bytes
) -> str:
    """The id of the letter that a message from this queue is, or "" for any other message."""
    stamp = _as_bytes((headers or {}).get(HEADER)).decode(errors="replace")
    return letter_id(stamp, queue.encode(), _as_bytes(message_id), body)


def from_sqs(queue: str, message: Mapping[str, Any]) -> str:
    """The same for a message from boto3 or a record from Lambda, given its queue's URL or ARN."""
    if "Body" in message:
        stamp = message.get("MessageAttributes", {}).get(HEADER, {}).get("StringValue")
    else:
        stamp = message.get("messageAttributes", {}).get(HEADER, {}).get("stringValue")
    body = message.get("Body") or message["body"]
    return letter_id(stamp or "", re.split("[:/]", queue)[-1].encode(), body.encode())


def from_kafka(
    topic: str, headers: Iterable[tuple[str, Any]] | None, key: bytes | None, value: bytes | None
) -> str:
    """The same for a record from this topic, with its key and value as bytes."""
    stamp = _as_bytes(dict(headers or ()).get(HEADER)).decode(errors="replace")
    return letter_id(stamp, topic.encode(), key or b"", value or b"")


def _as_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return bytes(value) if isinstance(value, bytes | bytearray) else b""


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(len(part).to_bytes(8))
        hashed.update(part)
    return hashed.hexdigest()[:32]
