"""What a consumer that confirms can tell from the message it received."""

import pytest

from redrive.client.bridges import stamps

ARN = "arn:aws:sqs:us-east-1:123456789012:orders"
URL = "http://127.0.0.1:1/123456789012/orders"


@pytest.mark.parametrize("form", [str, str.encode])
def test_a_rabbitmq_stamp_names_its_letter_only_on_the_message_it_was_made_for(form):
    headers = {"redrive-stamp": form(stamps.make("7", b"orders", b"m-1", b"body"))}
    assert stamps.from_rabbitmq("orders", headers, form("m-1"), b"body") == "7"
    assert not stamps.from_rabbitmq("invoices", headers, "m-1", b"body")
    assert not stamps.from_rabbitmq("orders", headers, None, b"body")
    assert not stamps.from_rabbitmq("orders", headers, "m-1", b"other")


@pytest.mark.parametrize("headers", [None, {}, {"redrive-stamp": 7}, {"redrive-stamp": b"\xff"}])
def test_an_ordinary_message_is_no_letter(headers):
    assert stamps.from_rabbitmq("orders", headers, None, b"body") == ""
    assert stamps.from_sqs(URL, {"Body": "body"}) == ""


def test_an_sqs_stamp_is_read_from_boto3s_message_or_lambdas_record():
    stamp = stamps.make("7", b"orders", "café".encode())
    message = {"Body": "café", "MessageAttributes": {"redrive-stamp": {"StringValue": stamp}}}
    record = {"body": "café", "messageAttributes": {"redrive-stamp": {"stringValue": stamp}}}
    assert stamps.from_sqs(URL, message) == stamps.from_sqs(ARN, record) == "7"
    assert not stamps.from_sqs(URL + "-next", message)
    assert not stamps.from_sqs(URL, message | {"Body": "other"})
