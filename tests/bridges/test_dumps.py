"""A letter that was imported from a broker's dump goes back through that broker's bridge."""

import base64
import json

import pytest

from redrive.client.cli.app import run
from tests.bridges.sqs_site import text
from tests.bridges.watching import count, drained, reaches, redrive_all


@pytest.fixture
def import_dump(server, tmp_path, monkeypatch):
    def import_dump(format, dump):
        path = tmp_path / "dump.json"
        path.write_text(dump)
        monkeypatch.setenv("REDRIVE_TOKEN", server.token)
        flags = [
            *(["--format", format] if format else []),
            "--queue",
            "q",
            "--address",
            server.address,
        ]
        assert run(["import", str(path), *flags]) == 0

    return import_dump


def test_a_rabbitmq_dump_goes_back_to_the_queue_where_it_failed(
    rabbit, client, bridging, import_dump
):
    headers = {"tenant": "acme", "n": 7, "ratio": 0.5, "ok": True, "cookie": "secret"}
    rabbit.publish(b"\0\xff", headers=headers, message_id="m", priority=3, timestamp=1_700_000_000)
    rabbit.fail(1)
    [(method, properties, body)] = rabbit.receive(1, rabbit.dlq)
    # As the management API would write it.
    names = ("headers", "message_id", "priority", "timestamp", "delivery_mode")
    message = {
        "routing_key": method.routing_key,
        "properties": {name: getattr(properties, name) for name in names},
        "payload": base64.b64encode(body).decode(),
        "payload_encoding": "base64",
    }
    import_dump("rabbitmq", json.dumps([message], default=lambda time: int(time.timestamp())))
    with bridging(rabbit.broker()):
        redrive_all(client)
        [(_, back, body)] = rabbit.receive(1)
    assert back.headers.pop("redrive-stamp")
    assert (body, back.headers, back.message_id) == (b"\0\xff", headers, "m")
    assert (back.priority, back.timestamp, back.delivery_mode) == (3, 1_700_000_000, 2)


def test_an_sqs_dump_is_not_doubled_by_the_bridge_and_goes_back(sqs, client, bridging, import_dump):
    attributes = {"cookie": text("secret"), "raw": {"DataType": "Binary", "BinaryValue": b"\0\xff"}}
    sqs.publish("body", MessageAttributes=attributes)
    sqs.fail(1)
    answer = sqs.api.receive_message(
        QueueUrl=sqs.dlq,
        MessageAttributeNames=["All"],
        MessageSystemAttributeNames=["All"],
        VisibilityTimeout=0,
    )
    import_dump("sqs", json.dumps(answer, default=lambda raw: base64.b64encode(raw).decode()))
    # moto, unlike SQS, does not give DeadLetterQueueSourceArn.
    with bridging(sqs.broker(), to=sqs.work):
        drained(sqs)
        assert count(client, "dead") == 1
        redrive_all(client)
        reaches(client, forwarded=1)
    [back] = sqs.receive(1)
    assert back["MessageAttributes"].pop("redrive-stamp")
    assert (back["Body"], back["MessageAttributes"]) == ("body", attributes)


@pytest.mark.parametrize("site", ["classic", "standard"], indirect=True)
def test_an_imported_letters_credentials_reach_the_broker(site, client, bridging, import_dump):
    headers = {"Authorization": "secret", "tenant": "acme"}
    import_dump(None, json.dumps({"payload": "body", "headers": headers}))
    [letter] = client.dead_letters.export()
    assert letter.headers == {"tenant": "acme"}
    with bridging(site.broker(), to=site.work):
        redrive_all(client)
        assert site.consume(1, headers) == [b"body"]
