"""Where, why and when an SQS message failed, whoever put it in the dead-letter queue."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from redrive.client.bridges.sqs.connection import is_aws
from tests.bridges.sqs_site import text
from tests.bridges.watching import dead_letters, reaches, redrive_all

PACKED = "NServiceBus.AmazonSQS.Headers"


def taken(site):
    with site.broker().open_receiver(site.dlq) as receiver:
        [message] = receiver.take(0)
    return message


def test_a_message_that_sns_put_there_has_no_destination(sqs):
    notification = {"Type": "Notification", "TopicArn": "arn:aws:sns:us-east-1:1:orders"}
    sqs.publish(json.dumps(notification), sqs.dlq)
    message = taken(sqs)
    assert (message.origin, message.error.type) == ("", "unknown")


def test_on_aws_only_the_source_that_sqs_names_is_believed(sqs, monkeypatch):
    sqs.kill([b"order"])

    assert is_aws("https://sqs.us-east-1.amazonaws.com") and not is_aws(sqs.endpoint)
    monkeypatch.setattr("redrive.client.bridges.sqs.origins.is_aws", lambda _: True)
    assert taken(sqs).origin == ""


@pytest.mark.parametrize(
    ("code", "type", "message"),
    [("200", "LambdaFunctionError", "no"), ("429", "LambdaInvokeError", "HTTP 429: no")],
)
def test_lambdas_error_code_is_a_status(sqs, code, type, message):
    attributes = {"ErrorCode": {"DataType": "Number", "StringValue": code}}
    sqs.publish("event", sqs.dlq, MessageAttributes=attributes | {"ErrorMessage": text("no")})
    dead = taken(sqs)
    assert (dead.error.type, dead.error.message, dead.origin) == (type, message, "")


def test_failed_at_allows_for_the_receives_before_the_last(sqs):
    def as_sqs_would(parsed, **_):
        parsed["Messages"][0]["Attributes"] |= {
            "DeadLetterQueueSourceArn": slow,
            "ApproximateReceiveCount": "6",
            "ApproximateFirstReceiveTimestamp": "2000",
            "SentTimestamp": "1000",
        }

    slow = sqs.arn(sqs.declare("slow", receives=4, VisibilityTimeout=600))
    sqs.publish("order", sqs.dlq)
    sqs.bridge_api.meta.events.register("after-call.sqs.ReceiveMessage", as_sqs_would)
    assert taken(sqs).failed_at == datetime.fromtimestamp(2, UTC) + timedelta(seconds=3 * 600)


@pytest.mark.parametrize("framework", ["NServiceBus", "NServiceBus in the body", "MassTransit"])
def test_a_frameworks_cause_and_queue_are_read_and_not_sent_back(sqs, client, bridging, framework):
    sqs.declare("other")
    name, kept = sqs.prefix + "work", {"NServiceBus.MessageId": "m-1", "Authorization": "hunter2"}
    headers = kept | {
        "NServiceBus.ExceptionInfo.ExceptionType": "Timeout",
        "NServiceBus.FailedQ": name,
        "NServiceBus.Retries": "3",
    }
    body, attributes = {
        "NServiceBus": ("order", {PACKED: json.dumps(headers)}),
        "NServiceBus in the body": (json.dumps({"Headers": headers, "Body": "b3JkZXI="}), {}),
        "MassTransit": (
            "order",
            {
                "MT-Fault-ExceptionType": "Timeout",
                "MT-Fault-InputAddress": f"amazonsqs://us-east-1/{name}?durable=true",
                "MT-Redelivery-Count": "3",
            },
        ),
    }[framework]
    sqs.put(body.encode(), attributes, sqs.dlq)
    with bridging(sqs.broker()):
        [letter] = dead_letters(client, 1)
        assert (letter.error.type, letter.headers["sqs.queue"]) == ("Timeout", name)
        assert "hunter2" not in str(letter.headers)
        redrive_all(client)
        reaches(client, forwarded=1)
    [(arrived, back)] = sqs.take(1)
    assert back.pop("redrive-stamp") and arrived == body.encode()
    assert {key: json.loads(each) for key, each in back.items()} == (
        {PACKED: kept} if PACKED in attributes else {}
    )


def test_packed_headers_that_make_no_sense_go_back_as_they_were(sqs, client, bridging):
    senseless = {"{", "[]", '{"NServiceBus.FailedQ": 7}', '{"\\ud800": "x"}'}
    for packed in senseless:
        sqs.produce([b"order"], {PACKED: packed})
    sqs.fail(4)
    with bridging(sqs.broker()):
        reaches(client, dead=4)
        redrive_all(client)
        assert {headers[PACKED] for _, headers in sqs.take(4)} == senseless
