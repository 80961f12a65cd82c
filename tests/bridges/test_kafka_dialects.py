"""Each framework's headers, laid out as its own source writes them."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.client.bridges.broker import Undeliverable
from redrive.client.bridges.kafka import dialects
from redrive.client.bridges.kafka.records import Record, describe, restore

NOW = 1_800_000_000_000
OWN = [("tenant", b"acme"), ("x-original-url", b"/a")]
LISTENER = "org.springframework.kafka.listener.ListenerExecutionFailedException"
TIMESTAMPED = "org.springframework.kafka.listener.TimestampedException"
NO_INK = "com.acme.NoInkException"
TRACE = (
    f"{LISTENER}: Listener failed\r\n\tat a.b(C.java:1)\r\n"
    f"Caused by: {TIMESTAMPED}: Exception thrown at noon\r\n"
    f"Caused by: {NO_INK}: tray 2\r\n\t... 9 more\r\nCaused by: java.io.IOException: dry\r\n"
)


def named(prefix, *pairs):
    return [(prefix + n, v.encode() if isinstance(v, str) else v) for n, v in pairs]


def binary(prefix, topic="orders"):
    place = ("partition", (2).to_bytes(4)), ("offset", (0x3132).to_bytes(8))
    return named(prefix, ("topic", topic), *place, ("timestamp", NOW.to_bytes(8)))


def decimal(prefix, topic="orders"):
    return named(prefix, ("topic", topic), ("partition", "2"), ("offset", str(0x3132)))


def spring_error(prefix):
    return named(
        f"{prefix}exception-",
        *[("fqcn", LISTENER), ("cause-fqcn", TIMESTAMPED)],
        *[("message", "Listener failed"), ("stacktrace", TRACE)],
    )


def quarkus(prefix, topic="orders", reason="tray 2"):
    error = named(prefix, ("exception-class-name", NO_INK), ("reason", reason))
    return error + decimal(prefix, topic)


def hop(attempt, minutes_ago):
    return named(
        "retry_topic-",
        ("original-timestamp", (NOW - 600_000).to_bytes(6)),
        ("attempts", attempt.to_bytes(4)),
        ("backoff-timestamp", (NOW - minutes_ago * 60_000).to_bytes(6)),
    )


GROUP = [("kafka_dlt-original-consumer-group", b"billing")]
WRITTEN = {
    "spring": (
        [
            *OWN,
            *binary("kafka_dlt-original-", "older"),
            *spring_error("kafka_dlt-"),
            *binary("kafka_dlt-original-"),
            *GROUP,
            ("springDeserializerExceptionValue", b"\xac"),
        ],
        ("billing", 1, 0),
    ),
    "spring, a bad key": (
        [
            *OWN,
            *named("kafka_dlt-key-exception-", ("fqcn", NO_INK), ("message", "tray 2")),
            *binary("kafka_dlt-original-"),
        ],
        ("", 1, 0),
    ),
    "retryable topic": (
        [
            *OWN,
            *binary("kafka_original-"),
            *GROUP,
            *hop(2, 9),
            *hop(3, 0),
            *spring_error("kafka_"),
            *hop(4, 0),
        ],
        ("billing", 3, 10),
    ),
    "cloud stream": ([*OWN, *binary("x-original-"), *spring_error("x-")], ("", 1, 0)),
    "connect, after spring": (
        [
            *OWN,
            *spring_error("kafka_dlt-"),
            *decimal("__connect.errors.", "older"),
            *decimal("__connect.errors."),
            ("__connect.errors.connector.name", b"s3"),
            *named("__connect.errors.exception.", ("class.name", NO_INK), ("message", "tray 2")),
        ],
        ("connect-s3", 1, 0),
    ),
    "streams": (
        [
            *OWN,
            *decimal("__streams.errors."),
            *named("__streams.errors.", ("exception", f"{NO_INK}: tray 2"), ("message", "tray 2")),
        ],
        ("", 1, 0),
    ),
    "quarkus": (
        [*quarkus("dead-letter-"), *quarkus("dead-letter-", "older", "stale"), *OWN],
        ("", 1, 0),
    ),
    "quarkus, delayed retries": (
        [
            *quarkus("delayed-retry-", "orders_retry_5000"),
            *quarkus("delayed-retry-", reason="old"),
            *OWN,
            ("delayed-retry-count", b"2"),
            ("delayed-retry-first-processing-timestamp", b"%d" % (NOW - 300000)),
        ],
        ("", 3, 5),
    ),
}


def dead(headers, key=b"k", value=b"v", **fields):
    return Record(key=key, value=value, headers=headers, topic="dlt", timestamp=NOW, **fields)


def sent_back(record, payload=None):
    message = describe(record)
    delivery = SimpleNamespace(payload=message.body if payload is None else payload)
    return restore(delivery, json.loads(json.dumps(message.envelope))).content.record


@pytest.mark.parametrize("writer", WRITTEN)
def test_the_real_error_and_place_are_read_and_no_trace_of_them_goes_back(writer):
    headers, (group, attempts, minutes) = WRITTEN[writer]
    failure = dialects.read_failure(headers, NOW)
    assert (failure.error.type, failure.error.message) == (NO_INK, "tray 2")
    assert (failure.topic, failure.partition, failure.offset) == ("orders", 2, 0x3132)
    assert (failure.group, failure.attempts) == (group, attempts)
    assert failure.time_to_fail == timedelta(minutes=minutes)
    assert sent_back(dead(headers)).headers == OWN


def test_quarkus_has_no_trace_so_its_cause_joins_the_message():
    cause = named("dead-letter-", ("cause-class-name", "IOException"), ("cause", "dry"))
    error = dead(quarkus("dead-letter-") + cause).failure.error
    assert error.message == "tray 2; caused by IOException: dry"


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        ([("value-data", b"\xff"), ("data", b"\xff")], (None, b"\xff")),
        ([("data", b"\xff")], (None, b"\xff")),
        ([("key", "true"), ("key-data", b"\xff"), ("data", b"\xff")], (b"\xff", None)),
    ],
)
def test_what_quarkus_could_not_deserialize_does_not_go_back_as_a_null(kept, expected):
    headers = quarkus("dead-letter-") + named("deserialization-failure-", *kept)
    record = sent_back(dead(headers, None, None))
    assert (record.key, record.value, record.headers) == (*expected, [])


def test_an_edited_tombstone_has_a_value():
    assert sent_back(dead([], value=None), b"new").value == b"new"


def test_a_record_that_was_not_copied_exactly_is_not_sent():
    with pytest.raises(Undeliverable, match="unreadable"):
        sent_back(dead([], flaw="unreadable"))


def test_a_record_at_the_same_offset_of_a_new_topic_is_another_letter():
    records = [dead([]), dead([], value=b"w"), dead([("a", b"")]), dead([], offset=1)]
    records.append(Record(key=b"k", value=b"v", headers=[], topic="dlt", timestamp=NOW + 1))
    assert len({describe(each).unique_id for each in records}) == 5


NAMES = sorted({name for headers, _ in WRITTEN.values() for name, _ in headers})
VALUES = st.none() | st.binary(max_size=12) | st.integers().map(b"%d".__mod__)


@given(st.lists(st.tuples(st.sampled_from(NAMES), VALUES)), VALUES, VALUES)
def test_no_header_can_stop_a_record_or_change_it(headers, key, value):
    record = sent_back(dead(headers, key, value))
    assert (record.key, record.value) == (key, value)
    assert record.headers == [each for each in headers if each[0] in dict(OWN)]
