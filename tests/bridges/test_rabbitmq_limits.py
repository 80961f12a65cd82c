"""What a RabbitMQ broker forbids or limits: grants, streams, frames and deliveries."""

import pika
import pytest

from redrive.client import Client
from redrive.client.bridges.broker import BrokerRefusal
from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from tests.bridges.watching import bodies, bodies_in, dead_letters, reaches, redrive_all
from tests.support.waiting import eventually


def test_a_header_cannot_name_a_queue_that_the_bridge_may_not_bind(rabbit, client, bridging):
    # As with a missing grant, RabbitMQ refuses a binding, though the default exchange reaches it.
    locked = rabbit.prefix + "locked"
    rabbit.channel.queue_declare(locked, exclusive=True)
    death = {"queue": locked, "reason": "rejected", "routing-keys": [locked]}
    rabbit.publish(b"order", rabbit.dlq, headers={"x-death": [death]})
    with bridging(rabbit.broker()):
        reaches(client, dead=1)
        task = redrive_all(client)
        eventually(lambda: task.refresh().failed_again or rabbit.depth(locked))
    assert rabbit.depth(locked) == 0
    assert dead_letters(client, 1)[0].error.type == "Refused"
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="NOT_FOUND"):
        rabbit.connection.channel().exchange_declare(f"redrive.to.{locked}", passive=True)


def test_a_stream_is_refused_as_a_source(rabbit):
    stream = rabbit.declare("stream", dead_letter_to=None, queue_type="stream")
    with pytest.raises(BrokerRefusal, match="is a stream"), rabbit.broker().open_receiver(stream):
        pass


def test_a_small_negotiated_frame_fails_only_the_letter_that_does_not_fit(
    rabbit, client, bridging, monkeypatch
):
    def tune(connection, frame):
        frame.method.frame_max = 8_192
        real(connection, frame)

    rabbit.kill([b"order 0"], {"large": "x" * 20_000})
    rabbit.kill([b"order 1"])
    real = pika.connection.Connection._on_connection_tune
    monkeypatch.setattr(pika.connection.Connection, "_on_connection_tune", tune)
    with bridging(rabbit.broker()):
        reaches(client, dead=2)
        redrive_all(client)
        reaches(client, forwarded=1)
        assert dead_letters(client, 1)[0].error.type == "HeadersTooLarge"
    assert rabbit.consume(1) == [b"order 1"]


@pytest.fixture
def strict(open_site):
    """Its source drops a message that is given back even once."""
    site = open_site("quorum")
    site.source = site.dlq = site.declare("strict", dead_letter_to=None, delivery_limit=0)
    for body in bodies(3):
        site.put(body, {}, site.source)
    return site


def test_a_delivery_limit_drops_nothing_while_redrive_is_away(
    strict, server, bridging, meddled, monkeypatch
):
    monkeypatch.setattr("redrive.client.bridges.rabbitmq.receiver._LONGEST_HOLD", 0)
    with bridging(strict.broker(), meddled("before", "report", server.stop)):
        eventually(lambda: server._thread is None and strict.unread() == 3)
        strict.proxy.cut()  # As the consumer timeout would.
        server.start()
        with Client(server.address, token=server.token) as client:
            assert bodies_in(dead_letters(client, 3)) == bodies(3)


def test_a_delivery_limit_drops_nothing_when_a_bridge_is_stopped(strict, server, meddled):
    client = meddled("before", "report", lambda: (server.stop(), bridge.stop()))
    bridge = Bridge(client, strict.broker(), Settings(queue="q", poll=0.05))
    bridge.run()
    eventually(lambda: strict.unread() == 3)
