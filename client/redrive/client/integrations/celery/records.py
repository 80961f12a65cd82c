"""What workers put in the spool: a line of JSON, then the body of the task's message.

Workers and bridges are upgraded apart, and the spool keeps records, so this is a stored format.
"""

import json
from collections.abc import Mapping
from typing import Any

from kombu.utils import json as kombu_json

DEFAULT_SPOOL = "redrive.spool"
CONTENT_TYPE = "application/x-redrive-record"
"""A bridge sends no letter as this type, so nobody can use one to write a record."""
JSON = "application/json"

# A redriven task carries these two headers, and Celery keeps them through its retries.
STAMP_HEADER = "redrive-stamp"
SENT_HEADER = "redrive-sent"


def encode(head: Mapping[str, Any], body: bytes = b"") -> bytes:
    """Kombu's JSON has a notation for the bytes, times and decimals that a header may hold."""
    return b"%s\n%s" % (kombu_json.dumps(head).encode(), body)


def decode(record: bytes) -> tuple[dict[str, Any], bytes]:
    """Leaves that notation as it is, for an envelope to keep."""
    head, _, body = record.partition(b"\n")
    return json.loads(head), body


def feeds_chord(embedded: Mapping[str, Any] | None) -> bool:
    """Whether a chord waits for a task, or for the rest of its chain, given a body's third part."""
    if not embedded:
        return False
    steps = list(embedded.get("chain") or ())
    for step in steps:
        if step.get("options", {}).get("chord"):
            return True
        if step.get("subtask_type") == "chord" and (body := step["kwargs"].get("body")):
            steps.append(body)
    return bool(embedded.get("chord"))
