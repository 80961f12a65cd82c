"""Stamps that release 0.1.0 made, and envelopes as it stored them."""

import json

import pika

from redrive.client import Delivery
from redrive.client.bridges import stamps
from redrive.client.bridges.core.routing import Routing
from redrive.client.bridges.rabbitmq import RabbitMQ, messages
from redrive.client.bridges.sqs import Sqs, dead_messages
from redrive.v1 import work_pb2

RABBITMQ_STAMP = "7-a.720b34f33ed81519.a7838737fcf69fbf99a91a712ccf133f"
SQS_STAMP = "7-a.389ce66701521f8f.67ab6a20e870288f4089e990e74aec2e"
PROPERTIES = "IIAAAAA1B3gtZGVhdGhBAAAAKEYAAAAjBXF1ZXVlUwAAAAR3b3JrBnJlYXNvblMAAAAIcmVqZWN0ZWQDbS0x"
URL = "http://127.0.0.1:1/123456789012/"


def outgoing(routing, **envelope):
    message = work_pb2.Delivery(id="7-a", payload=b"order", envelope=json.dumps(envelope).encode())
    return routing.outgoing(Delivery(message))


def test_rabbitmq():
    routing = Routing(RabbitMQ("amqp://127.0.0.1:1", ["dlq"]), None, True)
    deaths = [{"queue": "work", "reason": "rejected"}]
    headers = {"redrive-stamp": RABBITMQ_STAMP, "x-death": deaths}
    encoded = b"".join(pika.BasicProperties(message_id="m-1", headers=headers).encode())
    assert routing.letter_id(messages.describe(encoded, b"order", b"dlq")) == "7-a"
    assert stamps.from_rabbitmq("work", headers, "m-1", b"order") == "7-a"

    item = outgoing(routing, broker="rabbitmq", source="dlq", properties=PROPERTIES)
    assert (item.destination, item.stamp[-32:]) == ("work", RABBITMQ_STAMP[-32:])


def test_sqs():
    routing = Routing(Sqs(None, [URL + "dlq"]), None, True)
    system = ("ApproximateReceiveCount", "ApproximateFirstReceiveTimestamp", "SentTimestamp")
    arn = "arn:aws:sqs:us-east-1:123456789012:work"
    message = {
        "MessageId": "m-2",
        "Body": "order",
        "Attributes": dict.fromkeys(system, "2") | {"DeadLetterQueueSourceArn": arn},
        "MessageAttributes": {"redrive-stamp": {"DataType": "String", "StringValue": SQS_STAMP}},
    }
    assert routing.letter_id(dead_messages.describe(message)) == "7-a"
    assert stamps.from_sqs(arn, message) == "7-a"

    envelope = {"message_id": "m-1", "group": "", "trace": "", "attributes": {"a": ["String", "b"]}}
    for source in (arn, URL + "work"):
        item = outgoing(routing, broker="sqs", source=source, **envelope)
        assert (item.destination, item.stamp[-32:]) == (source, SQS_STAMP[-32:])
