import logging
import struct

import pika
import pytest

from redrive.client.bridges.broker import Undeliverable
from redrive.client.bridges.rabbitmq.connection import connect, parameters_for
from redrive.client.bridges.rabbitmq.properties import Properties, RawProperties
from redrive.client.bridges.rabbitmq.publisher import Publisher
from tests.bridges.watching import bodies, dead_letters, drained, reaches, redrive_all, watch_lasts
from tests.support.waiting import eventually

OVERSIZE = b"x" * (1024 * 1024 + 1)


def long(data):
    return struct.pack(">I", len(data)) + data


def nested(depth):
    return b"F" + long(b"\x01k" + nested(depth - 1)) if depth else b"s\x00\x07"


EVERY_TYPE = [
    (b"bool", b"t\x01"),
    (b"int8", b"b\xff"),
    (b"uint8", b"B\xff"),
    (b"int16", b"s\xff\xfe"),
    (b"uint16", b"u\xff\xfe"),
    (b"int32", b"I\x00\x00\x00\x01"),
    (b"uint32", b"i\xff\xff\xff\xff"),
    (b"int64", b"l" + struct.pack(">q", 1)),
    (b"float", b"f" + struct.pack(">f", 0.1)),
    (b"double", b"d" + struct.pack(">d", 0.1)),
    (b"decimal", b"D\x02" + struct.pack(">I", 1050)),
    (b"milliseconds", b"T" + struct.pack(">Q", 1_700_000_000_000)),
    (b"latin-1", b"S" + long(b"caf\xe9")),
    (b"bytes", b"x" + long(b"plain text")),
    (b"void", b"V"),
    (b"array", b"A" + long(b"b\x01" + b"f" + struct.pack(">f", 2.5))),
    (b"deep", nested(40)),
    (b"name-\xff", b"t\x00"),
]


@pytest.fixture
def round_trip(client, bridging):
    """Brings in one letter and sends it back. Returns the letter as it was stored."""

    def round_trip(broker, **options):
        with bridging(broker, **options):
            [letter] = dead_letters(client, 1)
            client.dead_letters.retry(letter.id)
            reaches(client, forwarded=1)
        return letter

    return round_trip


@pytest.fixture
def publisher(rabbit):
    with connect(parameters_for(rabbit.url)) as connection:
        yield Publisher(connection)


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_every_property_and_header_type_is_kept(open_site, round_trip, kind):
    site = open_site(kind)
    fields = {
        "content_type": "application/x-protobuf",
        "content_encoding": "gzip",
        "delivery_mode": 2,
        "priority": 3,
        "correlation_id": b"\xff\xfe",
        "reply_to": "replies",
        "expiration": "600000",
        "message_id": "m-1",
        "timestamp": 1_700_000_000,
        "type": "OrderPlaced",
        "user_id": pika.URLParameters(site.url).credentials.username,
        "app_id": "shop",
        "cluster_id": "east",
    }
    sent = Properties.parse(b"".join(pika.BasicProperties(**fields).encode()))
    sent.headers = EVERY_TYPE
    body = bytes(range(256))
    site.publish(body, properties=RawProperties(sent.encode()))
    site.fail(1)

    letter = round_trip(site.broker())
    assert (letter.name, letter.payload, letter.error.type) == ("OrderPlaced", body, "rejected")
    assert (letter.headers["int16"], letter.headers["amqp.message_id"]) == ("-2", "m-1")
    [(_, properties, arrived_body)] = site.receive(1)
    arrived = Properties.parse(properties.encoded)
    assert (arrived_body, arrived.fields) == (body, sent.fields)
    ours = (b"redrive-stamp", b"x-delivery-count")
    assert sorted(each for each in arrived.headers if each[0] not in ours) == sorted(EVERY_TYPE)


def test_the_routing_key_is_kept_so_that_a_second_failure_is_routed(rabbit, client, round_trip):
    dlx = rabbit.exchange("dlx", "direct", {rabbit.dlq: "order.placed"})
    billing = rabbit.declare("billing", dead_letter_to=None, dead_letter_exchange=dlx)
    orders = rabbit.exchange("orders", "topic", {billing: "order.*"})
    rabbit.publish(b"order", "order.placed", exchange=orders)
    rabbit.receive(1, billing, reject=True)
    letter = round_trip(rabbit.broker())
    assert (letter.name, letter.headers["amqp.exchange"]) == ("order.placed", orders)
    [(method, _, _)] = rabbit.receive(1, billing, reject=True)
    assert method.routing_key == "order.placed"
    eventually(lambda: rabbit.depth(rabbit.dlq) == 1)

    rabbit.channel.queue_delete(billing)
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="NOT_FOUND"):
        rabbit.connection.channel().exchange_declare(method.exchange, passive=True)


def test_a_routing_key_that_is_not_text_is_kept(rabbit, round_trip):
    rabbit.publish(b"order", b"\xff", exchange=rabbit.exchange("all", "fanout", {rabbit.work: ""}))
    rabbit.fail(1)
    round_trip(rabbit.broker())
    assert rabbit.receive(1)[0][0].routing_key == b"\xff"


def test_cc_does_not_fan_out(rabbit, round_trip):
    email = rabbit.declare("email")
    death = {"queue": rabbit.work, "reason": "rejected", "routing-keys": [rabbit.work]}
    rabbit.publish(b"order", rabbit.dlq, headers={"CC": [email], "x-death": [death]})
    rabbit.receive(1, email)
    round_trip(rabbit.broker())
    [(_, properties, _)] = rabbit.receive(1)
    assert (properties.headers["CC"], rabbit.depth(email)) == ([email], 0)


def test_another_users_id_moves_to_a_header(rabbit, publisher):
    for _ in range(2):
        properties = Properties({"user_id": b"someone-else"}, [])
        publisher.publish(rabbit.work.encode(), rabbit.work.encode(), properties, b"")
    for _, arrived, _ in rabbit.receive(2):
        assert arrived.user_id is None
        assert arrived.headers == {"redrive-original-user-id": "someone-else"}


def test_headers_too_large_for_a_frame_do_not_cost_the_connection(publisher):
    properties = Properties({}, [(b"big", b"S" + long(b"x" * 131_072))])
    with pytest.raises(Undeliverable, match="frame"):
        publisher.publish(b"q", b"q", properties, b"")


def test_to_overrides_and_no_expiry_can_drop_the_message_there(rabbit, round_trip):
    other = rabbit.declare("other", dead_letter_to=None)
    rabbit.publish(b"order", expiration="0")
    assert round_trip(rabbit.broker(), to=other).error.type == "expired"
    [(method, properties, _)] = rabbit.receive(1, other)
    assert (method.routing_key, properties.expiration, rabbit.depth()) == (other, None, 0)


def test_a_retry_loop_is_traced_to_the_consumer_and_starts_afresh(rabbit, round_trip):
    looping = rabbit.declare("looping", dead_letter_to="wait")
    rabbit.declare("wait", dead_letter_to="looping", message_ttl=1)
    rabbit.publish(b"order", looping)
    rabbit.receive(1, looping, reject=True)
    rabbit.receive(1, looping, reject=True)
    [(_, tired, body)] = rabbit.receive(1, looping)
    assert tired.headers["x-death"][0]["reason"] == "expired"
    rabbit.publish(body, rabbit.dlq, properties=tired)

    letter = round_trip(rabbit.broker())
    assert (letter.error.type, letter.failures[0].attempt) == ("rejected", 2)
    [(_, properties, _)] = rabbit.receive(1, looping)
    assert list(properties.headers) == ["redrive-stamp"]


def test_a_quorum_queues_delivery_limit_is_named(open_site, round_trip):
    site = open_site("quorum")
    limited = site.declare("limited", delivery_limit=0)
    site.publish(b"order", limited)
    method, _, _ = site.channel.basic_get(limited)
    site.channel.basic_reject(method.delivery_tag, requeue=True)
    assert round_trip(site.broker()).error.type == "delivery_limit"
    site.receive(1, limited)


def test_a_frameworks_error_is_stored_and_not_sent_back(rabbit, round_trip):
    headers = {
        "MT-Fault-ExceptionType": "System.TimeoutException",
        "MT-Fault-Message": "gateway timed out",
        "MT-Fault-InputAddress": f"rabbitmq://broker/{rabbit.work}",
        "MT-Reason": "fault",
        "tenant": "acme",
    }
    rabbit.publish(b"order", rabbit.dlq, headers=headers)
    error = round_trip(rabbit.broker()).error
    assert (error.type, error.message) == ("System.TimeoutException", "gateway timed out")
    assert set(rabbit.receive(1)[0][1].headers) == {"tenant", "redrive-stamp"}


def test_the_watch_covers_the_waits_that_the_message_shows(rabbit, server, client, bridging):
    deaths = [
        {"queue": "wait", "reason": "expired", "count": 3, "original-expiration": "600000"},
        {"queue": rabbit.work, "reason": "rejected", "count": 3},
    ]
    rabbit.publish(b"order", rabbit.dlq, headers={"x-death": deaths})
    with bridging(rabbit.broker(), watch_for=None, trust_watch=True):
        reaches(client, dead=1)
        task = redrive_all(client)
        reaches(client, forwarded=1)
    watch_lasts(server, task, 3 * 600 + 60)


@pytest.mark.parametrize("differs_in", ["message_id", "queue"])
def test_a_stamp_copied_onto_another_message_makes_a_new_letter(
    rabbit, client, bridging, round_trip, differs_in
):
    rabbit.publish(b"order", message_id="order")
    rabbit.fail(1)
    first = round_trip(rabbit.broker())
    [(_, properties, _)] = rabbit.receive(1)
    child = {"body": b"order", "message_id": "order", "queue": rabbit.work}
    child[differs_in] = rabbit.declare("next") if differs_in == "queue" else b"invoice"
    rabbit.publish(**child, headers=properties.headers)
    rabbit.receive(1, child["queue"], reject=True)
    with bridging(rabbit.broker()):
        [letter] = dead_letters(client, 1)
    assert letter.id != first.id and letter.payload == child["body"]


def test_a_nack_fails_only_that_letter(rabbit, client, bridging):
    client.queues.update("q", max_attempts=1)
    small = rabbit.declare("small", max_length=1, overflow="reject-publish")
    rabbit.publish(b"no room", small)
    rabbit.receive(1, small, reject=True)
    rabbit.publish(b"filler", small)
    rabbit.kill(bodies(2))
    with bridging(rabbit.broker()):
        reaches(client, dead=3)
        redrive_all(client)
        reaches(client, forwarded=2)
        [letter] = dead_letters(client, 1)
    assert (letter.payload, letter.error.type) == (b"no room", "Nacked")


def test_a_returned_message_is_not_logged(rabbit, client, bridging, caplog):
    caplog.set_level(logging.DEBUG)
    rabbit.kill([b"card 4242"])
    with bridging(rabbit.broker()):
        reaches(client, dead=1)
        rabbit.delete_work_queue()
        task = redrive_all(client)
        eventually(lambda: task.refresh().failed_again)
    assert "QueueNotFound" in caplog.text and "card 4242" not in caplog.text


def test_many_headers_never_cause_a_refusal(rabbit, round_trip):
    headers = {f"{number:03}" * 85: "é" * 250 for number in range(150)}
    rabbit.publish(b"order", headers=headers, type=b"\xff" * 255)
    rabbit.fail(1)
    round_trip(rabbit.broker())
    assert headers.items() <= rabbit.receive(1)[0][1].headers.items()


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_refused_messages_move_aside_and_the_rest_flow(
    open_site, client, bridging, monkeypatch, kind
):
    monkeypatch.setattr("redrive.client.bridges.rabbitmq.receiver._PREFETCH", 2)
    site = open_site(kind)
    for _ in range(3):
        site.publish(OVERSIZE, message_id="big")
    site.produce([b"small"])
    site.fail(4)
    with bridging(site.broker()):
        reaches(client, dead=1)
    drained(site)
    for _, properties, body in site.receive(3, site.refused_queue):
        assert (body, properties.message_id) == (OVERSIZE, "big")
        assert properties.headers["x-death"][0]["queue"] == site.work


def test_a_refused_message_that_cannot_move_is_held(rabbit, client, bridging, monkeypatch, caplog):
    monkeypatch.setattr("redrive.client.bridges.rabbitmq.receiver._PREFETCH", 2)
    rabbit.declare("dlq.refused", dead_letter_to=None, max_length=0, overflow="reject-publish")
    for body in (OVERSIZE, OVERSIZE, OVERSIZE, b"small"):
        rabbit.publish(body, rabbit.dlq)
    with bridging(rabbit.broker()):
        reaches(client, dead=1)
    eventually(lambda: rabbit.depth(rabbit.dlq) == 3)
    assert caplog.text.count("held unacknowledged") == 3


def test_a_dead_letter_queue_that_is_made_again_is_consumed_again(rabbit, client, bridging, caplog):
    rabbit.kill([b"before"])
    with bridging(rabbit.broker()):
        reaches(client, dead=1)
        rabbit.channel.queue_delete(rabbit.dlq)
        eventually(lambda: "NOT_FOUND" in caplog.text)
        rabbit.declare("dlq", dead_letter_to=None)
        rabbit.kill([b"after"])
        reaches(client, dead=2)


def test_only_the_queue_that_failed_gets_the_redrive(rabbit, client, bridging):
    billing, email = rabbit.work, rabbit.declare("email")
    orders = rabbit.exchange("orders", "fanout", {billing: "", email: ""})
    rabbit.publish(b"order", "order.placed", exchange=orders)
    rabbit.receive(1, email)
    rabbit.receive(1, billing, reject=True)
    with bridging(rabbit.broker()):
        reaches(client, dead=1)
        redrive_all(client)
        reaches(client, forwarded=1)
    assert (rabbit.depth(billing), rabbit.depth(email)) == (1, 0)


def test_one_of_a_hundred_points_at_a_deleted_queue(rabbit, client, bridging):
    gone = rabbit.declare("gone")
    rabbit.kill(bodies(100)[:50])
    rabbit.publish(b"orphan", gone)
    rabbit.receive(1, gone, reject=True)
    rabbit.kill(bodies(100)[50:99])
    with bridging(rabbit.broker()):
        reaches(client, dead=100)
        rabbit.channel.queue_delete(gone)
        redrive_all(client)
        reaches(client, forwarded=99)
    [letter] = dead_letters(client, 1)
    assert (letter.payload, letter.error.type) == (b"orphan", "QueueNotFound")
    assert gone in letter.error.message
    assert sorted(rabbit.consume(99)) == sorted(bodies(99))
