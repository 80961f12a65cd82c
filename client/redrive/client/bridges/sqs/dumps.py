"""Reads a message as `aws sqs receive-message` writes it."""

import base64
from dataclasses import replace
from typing import Any

from redrive.client.bridges.letters import record_for
from redrive.client.bridges.sqs.dead_messages import describe

# The command gives only the attributes that it was asked for.
_UNASKED = dict.fromkeys(
    ("ApproximateReceiveCount", "ApproximateFirstReceiveTimestamp", "SentTimestamp"), "0"
)


def read_message(message: Any) -> dict[str, Any]:
    system = message["Attributes"] = _UNASKED | message.get("Attributes", {})
    for attribute in message.get("MessageAttributes", {}).values():
        if "BinaryValue" in attribute:
            attribute["BinaryValue"] = base64.b64decode(attribute["BinaryValue"], validate=True)
    dead = describe(message)
    failed_at = dead.failed_at if dead.failed_at and dead.failed_at.timestamp() else None
    attempts = int(system["ApproximateReceiveCount"])
    return record_for("sqs", replace(dead, failed_at=failed_at, attempts=attempts))
