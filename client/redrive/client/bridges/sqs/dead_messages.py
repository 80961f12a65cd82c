"""Reads what a dead message says of itself."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from redrive.client.bridges import frameworks, stamps
from redrive.client.bridges.broker import DeadMessage
from redrive.client.bridges.sqs.messages import is_fifo, pack_attributes, queue_name
from redrive.v1.common_pb2 import Error

if TYPE_CHECKING:
    from types_boto3_sqs.type_defs import MessageTypeDef

REFUSED_GROUP = "redrive-refused:"


def describe(
    message: "MessageTypeDef",
    url: str = "",
    sole_source: Callable[[], str | None] = lambda: None,
) -> DeadMessage:
    """`url` is the dead-letter queue's."""
    message_id, body, system = (
        message["MessageId"],
        message["Body"].encode(),
        message["Attributes"],
    )
    attributes = pack_attributes(message.get("MessageAttributes", {}))
    _, stamp = attributes.pop(stamps.HEADER, ("", ""))
    texts = {name: value for name, (_, value) in attributes.items()}
    source = system.get("DeadLetterQueueSourceArn") or frameworks.failed_queue_in(texts)
    described = frameworks.error_in(texts)
    # What Lambda or a framework put here need not have come from the queue's own source.
    if source is None and described is None:
        source = sole_source()
    group = system.get("MessageGroupId", "").removeprefix(REFUSED_GROUP)
    facts = {"queue": queue_name(source or ""), "message_id": message_id, "group": group}
    # The count goes on across queues, and includes this receive.
    attempts = int(system["ApproximateReceiveCount"]) - 1
    # SQS does not say when it moved a message. This is the latest moment known to be before.
    first_received = int(system["ApproximateFirstReceiveTimestamp"]) if attempts else 0
    failed_at = max(int(system["SentTimestamp"]), first_received)
    return DeadMessage(
        handle=message,
        origin=source or "",
        identity=(body,),
        stamp=stamp,
        body=body,
        envelope={
            "message_id": message_id,
            "source": source,
            "group": group,
            "trace": system.get("AWSTraceHeader", ""),
            "attributes": attributes,
        },
        headers={f"sqs.{name}": value for name, value in facts.items() if value} | texts,
        error=described or _not_deleted(source),
        failed_at=datetime.fromtimestamp(failed_at / 1000, UTC),
        attempts=attempts,
        unique_id=message_id,
        resend_is_dropped=is_fifo(source or url),
    )


def _not_deleted(source: str | None) -> Error:
    where = queue_name(source) if source else "its queue"
    return Error(type="maxReceiveCount", message=f"received from {where} and never deleted")
