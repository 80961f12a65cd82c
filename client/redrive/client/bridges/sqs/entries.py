"""Makes a message of a letter again, to suit the queue that it goes to."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from redrive.client import tracing
from redrive.client.bridges import frameworks, stamps
from redrive.client.bridges.broker import Envelope, Outgoing, Restored, Undeliverable
from redrive.client.bridges.sqs import nservicebus
from redrive.client.bridges.sqs.connection import refusals
from redrive.client.bridges.sqs.messages import is_fifo, unpack_attributes
from redrive.client.values.delivery import Delivery

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.type_defs import SendMessageBatchRequestEntryTypeDef

    from redrive.client.bridges.sqs.messages import Attributes

_MAX_ATTRIBUTES = 10


@dataclass(frozen=True, slots=True)
class Destination:
    url: str
    max_message_size: int
    delay: timedelta
    visibility: timedelta
    most_receives: int


@dataclass(frozen=True, slots=True)
class Entry:
    item: Outgoing
    request: "SendMessageBatchRequestEntryTypeDef" = field(repr=False)
    size: int
    fifo_group: str
    is_stamped: bool


@dataclass(frozen=True, slots=True)
class _Content:
    attributes: "Attributes"
    group: str
    trace: str
    is_from_sqs: bool


def restore(delivery: Delivery, envelope: Envelope | None) -> Restored:
    is_from_sqs = bool(envelope)
    envelope = envelope or {
        "attributes": {name: ["String", value] for name, value in delivery.headers.items()},
        "group": "",
        "trace": "",
    }
    attributes = {
        name: value
        for name, value in unpack_attributes(envelope["attributes"]).items()
        if name != stamps.HEADER and not frameworks.is_failure_header(name)
    }
    if "StringValue" in (packed := attributes.get(nservicebus.ATTRIBUTE, {"DataType": ""})):
        packed["StringValue"] = nservicebus.without_the_failure(packed["StringValue"])
    return Restored(
        content=_Content(attributes, str(envelope["group"]), str(envelope["trace"]), is_from_sqs),
        origin=envelope.get("source") or "",
        identity=(delivery.payload,),
    )


def look_up(client: "SQSClient", address: str) -> Destination:
    url = address
    with refusals():
        if address.startswith("arn:"):
            account, name = address.split(":")[-2:]
            url = client.get_queue_url(QueueName=name, QueueOwnerAWSAccountId=account)["QueueUrl"]
        elif "://" not in address:
            url = client.get_queue_url(QueueName=address)["QueueUrl"]
        settings = client.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    receives = int(json.loads(settings.get("RedrivePolicy") or "{}").get("maxReceiveCount", 1))
    return Destination(
        url,
        max_message_size=int(settings["MaximumMessageSize"]),
        delay=timedelta(seconds=int(settings["DelaySeconds"])),
        visibility=timedelta(seconds=int(settings["VisibilityTimeout"])),
        most_receives=receives,
    )


def entry_for(item: Outgoing, destination: Destination) -> Entry:
    delivery = item.delivery
    try:
        body = delivery.text
    except UnicodeDecodeError:
        raise Undeliverable("InvalidMessageContents", "SQS takes only UTF-8 text") from None
    content: _Content = item.content
    attributes, group, trace = content.attributes, content.group, content.trace
    stamped: Attributes = {stamps.HEADER: {"DataType": "String", "StringValue": item.stamp}}

    def size_with_stamp() -> int:
        return len(delivery.payload) + _size_of(attributes | stamped)

    def stamp_fits() -> bool:
        has_place = len(attributes) < _MAX_ATTRIBUTES
        return has_place and size_with_stamp() <= destination.max_message_size

    if not content.is_from_sqs and not stamp_fits():
        # Tracing adds these unasked, so they must not crowd out the message or its stamp.
        attributes = {
            name: each for name, each in attributes.items() if name not in tracing.HEADERS
        }
    if len(attributes) > _MAX_ATTRIBUTES:
        raise Undeliverable("TooManyAttributes", "SQS takes at most ten headers on a message")
    has_room = stamp_fits()

    request: SendMessageBatchRequestEntryTypeDef = {
        "Id": delivery.id,
        "MessageBody": body,
        "MessageAttributes": attributes | stamped if has_room else attributes,
    }
    fifo = is_fifo(destination.url)
    if fifo:
        group = group or delivery.id
        # Each death brings a new envelope, so this is new for a redrive and the same for a resend.
        request["MessageDeduplicationId"] = stamps.digest(
            delivery.id.encode(), delivery.envelope, delivery.payload
        )
    if group:
        request["MessageGroupId"] = group
    if trace:
        request["MessageSystemAttributes"] = {
            "AWSTraceHeader": {"DataType": "String", "StringValue": trace}
        }
    return Entry(item, request, size_with_stamp(), group if fifo else "", has_room)


def _size_of(attributes: "Attributes") -> int:
    size = 0
    for name, value in attributes.items():
        binary = value.get("BinaryValue")
        size += len((name + value["DataType"] + value.get("StringValue", "")).encode())
        size += len(binary) if isinstance(binary, bytes) else 0
    return size
