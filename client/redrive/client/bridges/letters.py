"""The letter that a broker's message becomes, whether a bridge took it or a dump holds it."""

import base64
import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

from redrive.client.bridges import frameworks, stamps
from redrive.client.bridges.broker import DeadMessage
from redrive.client.values.credentials import is_credential
from redrive.client.values.entries import Letter
from redrive.client.values.fields import Kind

# Whatever a message holds, its readable headers stay within Redrive's 100 and 64 KiB.
_MAX_HEADERS = 100
_MAX_NAME_BYTES = 255
_MAX_VALUE_BYTES = 400
_MAX_ATTEMPTS = 2**31 - 1


def letter_for(
    broker: str,
    message: DeadMessage,
    id: str,
    *,
    fallback_key: str = "",
    kind: Kind | None = None,
) -> Letter:
    """`id` is that of the letter which was sent as this message, if any."""
    envelope = {"broker": broker, **message.envelope}
    # A stamp is new for each send, so it names that send's death.
    key = message.unique_id or (message.stamp if id else fallback_key)
    return Letter(
        message.body,
        message.error,
        kind=kind,
        name=_clip(message.name, _MAX_NAME_BYTES),
        headers=_readable(message.headers),
        idempotency_key=key and f"{broker}:{key}",
        failed_at=message.failed_at,
        envelope=json.dumps(envelope, separators=(",", ":")).encode(),
        id=id,
        attempts=min(max(message.attempts, 0), _MAX_ATTEMPTS),
    )


def record_for(broker: str, message: DeadMessage) -> dict[str, Any]:
    """The same letter as a record to import. It is a new one, even if the message is stamped."""
    id = stamps.letter_id(message.stamp, message.origin.encode(), *message.identity)
    letter, error = letter_for(broker, message, id), message.error
    return {
        "payload_base64": base64.b64encode(message.body).decode(),
        "envelope_base64": base64.b64encode(letter.envelope).decode(),
        "error": {"type": error.type, "message": error.message, "trace": error.trace},
        "name": letter.name,
        "headers": letter.headers,
        "idempotency_key": letter.idempotency_key,
        "failed_at": letter.failed_at and letter.failed_at.isoformat(),
        "attempts": str(letter.attempts),
    }


def _readable(headers: Mapping[str, str]) -> dict[str, str]:
    kept = (
        name for name in headers if not (frameworks.is_failure_header(name) or is_credential(name))
    )
    return {
        _clip(name, _MAX_NAME_BYTES): _clip(headers[name], _MAX_VALUE_BYTES)
        for name in islice(kept, _MAX_HEADERS)
    }


def _clip(text: str, most_bytes: int) -> str:
    return text.encode(errors="backslashreplace")[:most_bytes].decode(errors="ignore")
