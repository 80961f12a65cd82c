"""Reading where and why a RabbitMQ message failed."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.client.bridges.rabbitmq.history import is_about_the_failure, read_history

SPRING_TRACE = """org.springframework.amqp.ListenerExecutionFailedException: Listener threw
\tat org.springframework.Container.run(Container.java:1)
Caused by: java.net.SocketTimeoutException: Read timed out
\tat shop.Gateway.charge(Gateway.java:7)
"""
SPRING = {"x-exception-message": "Read timed out", "x-exception-stacktrace": SPRING_TRACE}
NSERVICEBUS = {"NServiceBus.ExceptionInfo.ExceptionType": "Boom"}


def at(second):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


def deaths(*newest_first):
    pairs = (each.split() for each in newest_first)
    return {"x-death": [{"queue": queue, "reason": reason} for queue, reason in pairs]}


@pytest.mark.parametrize(
    ("headers", "queue", "error_type"),
    [
        ({}, None, "unknown"),
        (deaths("work rejected"), b"work", "rejected"),
        (deaths("wait expired", "work rejected"), b"work", "rejected"),
        (deaths("second rejected", "first rejected"), b"second", "rejected"),
        (deaths("work expired", "delay expired"), b"work", "expired"),
        (deaths("dlq rejected", "work maxlen"), b"work", "maxlen"),
        (SPRING | deaths("delay expired"), None, "java.net.SocketTimeoutException"),
        (
            SPRING | {"x-original-exchange": "orders", "x-original-routingKey": "order.placed"},
            None,
            "java.net.SocketTimeoutException",
        ),
        (
            SPRING | {"x-original-exchange": "", "x-original-routingKey": "work"},
            b"work",
            "java.net.SocketTimeoutException",
        ),
        (
            {"NServiceBus.ExceptionInfo.ExceptionType": "Boom", "NServiceBus.FailedQ": "Sales"}
            | deaths("nsb.delay rejected"),
            b"Sales",
            "Boom",
        ),
    ],
)
def test_the_queue_and_the_cause(headers, queue, error_type):
    history = read_history(headers, b"dlq")
    assert (history.queue, history.error.type) == (queue, error_type)


values = st.one_of(
    st.none(), st.integers(), st.text(), st.binary(), st.just("expired"), st.just("9" * 200)
)
fields = ["queue", "reason", "count", "time", "routing-keys", "exchange", "original-expiration"]
entries = st.fixed_dictionaries(dict.fromkeys(fields, values | st.lists(values, max_size=2)))
others = [*SPRING, "x-original-exchange", "x-original-routingKey", "MT-Fault-InputAddress"]


@given(
    st.fixed_dictionaries(
        {"x-death": values | st.lists(entries | values, max_size=3)},
        optional=dict.fromkeys(others, values),
    )
)
def test_any_headers_can_be_read(headers):
    history = read_history(headers, b"dlq")
    assert history.queue is None or 0 < len(history.queue) <= 255


def death(queue, reason, count, second):
    return {"queue": queue, "reason": reason, "count": count, "time": at(second)}


@pytest.mark.parametrize(
    ("headers", "failed_at"),
    [
        ({"x-death": [death("work", "rejected", 1, 5)]}, at(5)),
        ({"x-death": [death("wait", "expired", 1, 9), death("work", "rejected", 1, 5)]}, at(9)),
        # An entry keeps the time of its first death.
        ({"x-death": [death("work", "rejected", 4, 5), death("wait", "expired", 3, 9)]}, at(17)),
        ({"x-death": [death("work", "rejected", 4, 5)]}, None),
        (
            {"x-death": [death("work", "rejected", 1, 5)], "MT-Fault-Message": "no"}
            | {"MT-Fault-Timestamp": "2030-01-01T00:00:30.0000000Z"},
            at(30),
        ),
        (NSERVICEBUS | {"NServiceBus.TimeOfFailure": "2030-01-01 00:00:30:000000 Z"}, at(30)),
        (NSERVICEBUS | {"NServiceBus.TimeOfFailure": "yesterday"}, None),
        (SPRING | {"x-death": [death("work", "rejected", 1, 5)]}, None),
    ],
)
def test_failed_at_is_never_an_earlier_death(headers, failed_at):
    assert read_history(headers, b"dlq").failed_at == failed_at


def test_a_wait_queues_own_ttl_shows_in_the_times_of_the_deaths():
    loop = [death("work", "rejected", 4, 5), death("wait", "expired", 3, 305)]
    assert read_history({"x-death": loop}, b"dlq").time_in_retries == timedelta(seconds=900)


def test_spring_names_the_queue_of_a_redriven_message_by_the_bridges_exchange():
    original = {"x-original-exchange": "redrive.to.work", "x-original-routingKey": "order.placed"}
    assert read_history(SPRING | original, b"dlq").queue == b"work"


@pytest.mark.parametrize(
    "header", ["MT-Redelivery-Count", "NServiceBus.Retries", "NServiceBus.Retries.Timestamp"]
)
def test_a_used_up_retry_budget_is_not_sent_back(header):
    assert is_about_the_failure(header)
