"""What the core does whatever its broker, tried on one."""

import threading
from contextlib import contextmanager

import pytest

from redrive.client import Client, PermissionDeniedError
from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from tests.bridges.watching import bodies, count, dead_letters, drained, reaches, redrive_all
from tests.support.waiting import eventually


def logged(caplog, words):
    return eventually(lambda: words in caplog.text)


def report_once(site, bridging, meddled):
    reported = threading.Event()
    with bridging(site.broker(), meddled("after", "report", reported.set)):
        assert reported.wait(30)
    drained(site)


@pytest.mark.parametrize("kind", ["classic", "standard"])
def test_a_repeated_report_does_not_count_against_a_newer_redrive(
    open_site, client, bridging, meddled, stored, kind
):
    site = open_site(kind)
    stored(site, 1)
    with bridging(site.broker()):
        redrive_all(client)
        reaches(client, forwarded=1)
    site.fail(1)
    with bridging(site.broker(), meddled("after", "report", site.proxy.go_down)):
        reaches(client, dead=1)
    site.proxy.come_back()
    eventually(lambda: site.depth(site.dlq) == 1)

    task = redrive_all(client).wait()
    [held] = client.claim("q")
    report_once(site, bridging, meddled)
    assert client.extend(held) == []
    assert (task.refresh().failed_again, count(client, "dead")) == (0, 0)


def test_results_wait_for_an_absent_server(
    rabbit, server, client, bridging, meddled, stored, caplog
):
    stored(rabbit, 3)
    redrive_all(client).wait()
    with bridging(rabbit.broker(), meddled("before", "settle", server.stop)):
        logged(caplog, "Settle failed with 'UNAVAILABLE'")
        server.start()
        with Client(server.address, token=server.token) as client:
            reaches(client, forwarded=3)
    assert rabbit.depth() == 3


def test_a_lease_is_renewed_while_the_broker_is_slow(
    sqs, server, client, bridging, meddled, stored
):
    stored(sqs, 1)
    renewed = threading.Event()
    slow = meddled("before", "extend", renewed.set)
    sqs.bridge_api.meta.events.register(
        "before-send.sqs.SendMessageBatch", lambda **_: renewed.wait(30) and None
    )
    with bridging(sqs.broker(), slow, lease=2):
        redrive_all(client)
        reaches(client, forwarded=1)
    assert renewed.is_set()


def test_a_stop_gives_back_what_was_not_sent(rabbit, client, bridging, meddled, stored):
    stored(rabbit, 30)
    redrive_all(client).wait()
    bridge = Bridge(
        meddled("before", "settle", lambda: bridge.stop()),
        rabbit.broker(),
        Settings(queue="q", poll=0.05),
    )
    bridge.run()
    assert (count(client, "forwarded"), count(client, "pending"), rabbit.depth()) == (20, 10, 20)
    assert {each.attempt for each in client.claim("q", max_deliveries=10)} == {1}


def test_a_bridge_that_may_not_report_takes_no_delivery(open_site, server):
    site = open_site("quorum")
    strict = site.declare("strict", dead_letter_to=None, delivery_limit=1)
    site.publish(b"payment", strict)
    with Client(server.address, token=server.create_token("viewer", "viewer")) as viewer:
        bridge = Bridge(viewer, site.broker(strict), Settings(queue="q"))
        with pytest.raises(PermissionDeniedError):
            bridge.run()
    [(method, _, _)] = site.receive(1, strict)
    assert not method.redelivered


def test_an_item_from_no_broker_needs_a_destination(rabbit, client, bridging):
    client.enqueue("q", "order", kind="effect", headers={"tenant": "acme"})
    with bridging(rabbit.broker()):
        [letter] = dead_letters(client, 1)
    assert letter.error.type == "NoDestination" and "--to" in letter.error.message
    with bridging(rabbit.broker(), to=rabbit.work):
        client.dead_letters.retry(letter.id)
        reaches(client, forwarded=1)
        rabbit.fail(1)
        [again] = dead_letters(client, 1)
    assert (again.id, len(again.failures)) == (letter.id, 2)


def test_a_stream_blocks_rather_than_go_out_of_order(rabbit, client, bridging):
    client.streams.subscribe("s", source="log", queue="q")
    client.append("log", ["one", "two"])
    with bridging(rabbit.broker(), to=rabbit.work):
        [stream] = eventually(lambda: list(client.streams.blocked()))
    assert (stream.error.type, rabbit.depth()) == ("NotForABridge", 0)


def test_a_refused_message_is_set_aside_before_anything_is_acknowledged(rabbit, client, bridging):
    broker, steps = rabbit.broker(), []
    open_receiver = broker.open_receiver

    @contextmanager
    def taking_both_at_once(source):
        def take_both(wait):
            taken = take(wait)
            return taken and (taken if len(taken) == 2 else taken + eventually(lambda: take(wait)))

        with open_receiver(source) as receiver:
            take, set_aside, acknowledge = receiver.take, receiver.set_aside, receiver.acknowledge
            receiver.take = take_both
            receiver.set_aside = lambda each: steps.append("set aside") or set_aside(each)
            receiver.acknowledge = lambda all: steps.append(len(all)) or acknowledge(all)
            yield receiver

    broker.open_receiver = taking_both_at_once
    rabbit.kill_oversize()
    rabbit.kill(bodies(1))
    with bridging(broker):
        reaches(client, dead=1)
    assert steps == ["set aside", 2]
