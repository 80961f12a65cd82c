"""Reading where and why a RabbitMQ message failed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.client.bridges.rabbitmq.history import read_history

SPRING_TRACE = """org.springframework.amqp.ListenerExecutionFailedException: Listener threw
\tat org.springframework.Container.run(Container.java:1)
Caused by: java.net.SocketTimeoutException: Read timed out
\tat shop.Gateway.charge(Gateway.java:7)
"""
SPRING = {"x-exception-message": "Read timed out", "x-exception-stacktrace": SPRING_TRACE}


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
