"""Turns a letter into one line of an export. `record_reader` is its inverse."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from redrive.client.values.fields import KINDS
from redrive.v1.common_pb2 import ITEM_STATE_DISCARDED, Error
from redrive.v1.dead_letters_pb2 import DeadLetter, Failure

# JSON allows these bare, but terminals obey them and some tools split lines at them.
_UNSAFE_BARE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def record_of(letter: DeadLetter) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": letter.id,
        "queue": letter.queue,
        "kind": KINDS.name(letter.kind),
        "state": "discarded" if letter.state == ITEM_STATE_DISCARDED else "dead",
        "failed_at": letter.failed_at.ToJsonString(),
        "attempts": letter.attempts,
        "fingerprint": letter.fingerprint,
        "error": error_field(letter.error),
        **payload_field(letter.payload),
    }
    occasional = {
        "name": letter.name,
        "headers": dict(sorted(letter.headers.items())),
        "idempotency_key": letter.idempotency_key,
        "envelope_base64": base64.b64encode(letter.envelope).decode(),
        "stream": letter.stream,
        "position": letter.position,
        # The last failure is the letter's own error, time and attempts.
        "earlier_failures": [_failure(each) for each in letter.failures[:-1]],
        "failures_omitted": letter.failure_count - len(letter.failures),
    }
    record.update((name, value) for name, value in occasional.items() if value)
    return record | (_replaced(letter.failures[-1]) if letter.failures else {})


def line_of(record: dict[str, Any]) -> bytes:
    line = _UNSAFE_BARE.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(record))
    return f"{line}\n".encode()


def payload_field(payload: bytes, name: str = "payload") -> dict[str, str]:
    """JSON stays a string too: parsing it would lose its layout, and so its signature."""
    with suppress(UnicodeDecodeError):
        return {name: payload.decode()}
    return {f"{name}_base64": base64.b64encode(payload).decode()}


def error_field(error: Error) -> dict[str, str]:
    return {"type": error.type, "message": error.message, "trace": error.trace}


def _replaced(failure: Failure) -> dict[str, str]:
    was_replaced = failure.HasField("replaced_payload")
    return payload_field(failure.replaced_payload, "replaced_payload") if was_replaced else {}


def _failure(failure: Failure) -> dict[str, object]:
    when = {"attempt": failure.attempt, "failed_at": failure.failed_at.ToJsonString()}
    return {**when, "error": error_field(failure.error), **_replaced(failure)}
