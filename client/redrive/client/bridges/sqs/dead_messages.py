"""Reads what a dead message says of itself."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from redrive.client.bridges import frameworks, stamps
from redrive.client.bridges.broker import DeadMessage
from redrive.client.bridges.sqs import nservicebus
from redrive.client.bridges.sqs.messages import is_fifo, pack_attributes, queue_name
from redrive.client.bridges.sqs.origins import Origins
from redrive.v1.common_pb2 import Error

if TYPE_CHECKING:
    from types_boto3_sqs.type_defs import MessageTypeDef

REFUSED_GROUP = "redrive-refused:"


def describe(
    message: "MessageTypeDef",
    url: str = "",
    origins: Origins | None = None,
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
    texts = nservicebus.unpacked(texts, message["Body"])
    described = frameworks.error_in(texts)
    # The count goes on across queues, and includes this receive.
    attempts = int(system["ApproximateReceiveCount"]) - 1
    moved_from = system.get("DeadLetterQueueSourceArn")
    if origins and moved_from is None and described is None:
        moved_from = origins.guess(attempts)
    source = moved_from or _named_source(texts, url)
    group = system.get("MessageGroupId", "").removeprefix(REFUSED_GROUP)
    facts = {"queue": queue_name(source or ""), "message_id": message_id, "group": group}
    # SQS does not say when it moved a message, so this is the last receive before that.
    first_received = int(system["ApproximateFirstReceiveTimestamp"]) if attempts else 0
    failed_at = datetime.fromtimestamp(
        max(int(system["SentTimestamp"]), first_received) / 1000, UTC
    )
    if origins and moved_from:
        failed_at += origins.time_until_last_receive(moved_from, attempts)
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
        error=described or _unexplained(source, attempts),
        failed_at=failed_at,
        attempts=attempts,
        unique_id=message_id,
        resend_is_dropped=is_fifo(source or url),
    )


def _named_source(headers: dict[str, str], dead_letter_url: str) -> str | None:
    """A framework gives only a name, which is of a queue beside its dead-letter queue."""
    named = frameworks.failed_queue_in(headers)
    if named and dead_letter_url and ":" not in named:
        return f"{dead_letter_url.rpartition('/')[0]}/{named}"
    return named


def _unexplained(source: str | None, receives: int) -> Error:
    if not (source or receives):
        return Error(type="unknown", message="sent to the dead-letter queue with no reason given")
    where = queue_name(source) if source else "its queue"
    return Error(type="maxReceiveCount", message=f"received from {where} and never deleted")
