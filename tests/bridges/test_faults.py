"""The bridge, the server or the broker goes away at each step."""

import signal
import threading
from datetime import timedelta

import pytest

from redrive.client import Client, Letter, PermissionDeniedError
from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from tests.bridges.processes import bridge_process
from tests.bridges.watching import bodies, count, dead_letters, reaches, redrive_all
from tests.support.waiting import eventually


@pytest.fixture(params=["quorum", "fifo"])
def site(request, open_site):
    return open_site(request.param)


@pytest.fixture
def meddled(server):
    """A client for the bridge that runs `action` once, beside its first call with work in it."""
    with Client(server.address, token=server.token, retry_for=0) as client:

        def meddled(when, method, action):
            real, pending = getattr(client, method), [action]

            def call(*arguments, **options):
                if pending and when == "before" and isinstance(arguments[-1], list):
                    pending.pop()()
                result = real(*arguments, **options)
                if pending and when == "after" and any(each.id for each in result):
                    pending.pop()()
                return result

            setattr(client, method, call)
            return client

        yield meddled


def logged(caplog, words):
    return eventually(lambda: words in caplog.text)


def report_once(site, bridging, meddled):
    reported = threading.Event()
    with bridging(site.broker(), meddled("after", "report", reported.set)):
        assert reported.wait(30)
    site.wait_until_drained()


def stored_first(site, client, bridging, number):
    site.kill(bodies(number))
    with bridging(site.broker()):
        reaches(client, dead=number)


def test_a_kill_before_report_loses_nothing(site, server, client, bridging, tmp_path):
    site.kill(bodies(3))
    with bridge_process(server, tmp_path / "log", *site.arguments(), dies="before report") as dying:
        assert dying.wait() == -signal.SIGKILL
    with bridging(site.broker()):
        assert sorted(each.payload for each in dead_letters(client, 3)) == bodies(3)


@pytest.mark.parametrize("step", ["after claim", "before settle"])
def test_a_kill_on_the_way_out_loses_nothing(site, server, client, bridging, tmp_path, step):
    stored_first(site, client, bridging, 3)
    redrive_all(client).wait()
    with bridge_process(server, tmp_path / "log", *site.arguments(), dies=step) as dying:
        assert dying.wait() == -signal.SIGKILL
    assert count(client, "forwarded") == 0
    server.advance(timedelta(minutes=1))
    with bridging(site.broker()):
        reaches(client, forwarded=3)
    # Only a FIFO queue can tell that a message is a resend.
    copies = 2 if step == "before settle" and not getattr(site, "fifo", False) else 1
    assert sorted(site.consume(3 * copies)) == sorted(bodies(3) * copies)
    assert site.depth() == 0


def test_a_return_that_arrives_while_its_unsettled_letter_is_pending_is_not_lost(
    site, server, client, bridging, meddled, tmp_path
):
    stored_first(site, client, bridging, 1)
    redrive_all(client).wait()
    with bridge_process(server, tmp_path / "log", *site.arguments(), dies="before settle") as dying:
        dying.wait()
    client.queues.update("q", paused=True)
    server.advance(timedelta(minutes=1))
    site.fail(1)
    eventually(lambda: site.depth(site.dlq) == 1)
    report_once(site, bridging, meddled)
    if getattr(site, "fifo", False):
        # SQS will drop the resend as a repeat, so the return has to be kept.
        assert [each.payload for each in dead_letters(client, 1)] == bodies(1)
        return
    client.queues.update("q", paused=False)
    with bridging(site.broker()):
        reaches(client, forwarded=1, dead=0)
        site.fail(1)
        reaches(client, forwarded=0, dead=1)


@pytest.mark.parametrize("kind", ["classic", "standard"])
def test_a_repeated_report_does_not_count_against_a_newer_redrive(
    open_site, client, bridging, meddled, kind
):
    site = open_site(kind)
    stored_first(site, client, bridging, 1)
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


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_cut_connection_on_the_way_in_loses_nothing(
    site, client, bridging, meddled, caplog, when
):
    site.kill(bodies(3))
    with bridging(site.broker(), meddled(when, "report", site.proxy.go_down)):
        logged(caplog, f"taking from {site.dlq!r} failed")
        eventually(lambda: site.depth(site.dlq) == 3)
        site.proxy.come_back()
        site.wait_until_drained()
        eventually(
            lambda: len({each.payload for each in client.dead_letters.export(all=True)}) == 3
        )


def test_a_broker_outage_uses_no_attempts(site, client, bridging, meddled, caplog):
    client.queues.update("q", max_attempts=1)
    stored_first(site, client, bridging, 3)
    task = redrive_all(client).wait()
    with bridging(site.broker(), meddled("after", "claim", site.proxy.go_down)):
        logged(caplog, "sending to the broker failed")
        reaches(client, pending=3, dead=0)
        site.proxy.come_back()
        reaches(client, forwarded=3)
    assert sorted(site.consume(3)) == bodies(3)
    assert task.refresh().failed_again == 0


def test_messages_in_hand_wait_for_an_absent_server(
    site, server, client, bridging, meddled, caplog
):
    site.kill(bodies(3))
    with bridging(site.broker(), meddled("before", "report", server.stop)):
        logged(caplog, "Report failed with 'UNAVAILABLE'")
        server.start()
        with Client(server.address, token=server.token) as client:
            letters = dead_letters(client, 3)
    assert not any("amqp.redelivered" in letter.headers for letter in letters)
    site.wait_until_drained()


def test_results_wait_for_an_absent_server(site, server, client, bridging, meddled, caplog):
    stored_first(site, client, bridging, 3)
    redrive_all(client).wait()
    with bridging(site.broker(), meddled("before", "settle", server.stop)):
        logged(caplog, "Settle failed with 'UNAVAILABLE'")
        server.start()
        with Client(server.address, token=server.token) as client:
            reaches(client, forwarded=3)
    assert site.depth() == 3


def test_a_lease_is_renewed_while_the_broker_is_slow(sqs, server, client, bridging, meddled):
    stored_first(sqs, client, bridging, 1)
    renewed = threading.Event()
    slow = meddled("before", "extend", renewed.set)
    sqs.bridge_api.meta.events.register(
        "before-send.sqs.SendMessageBatch", lambda **_: renewed.wait(30) and None
    )
    with bridging(sqs.broker(), slow, lease=2):
        redrive_all(client)
        reaches(client, forwarded=1)
    assert renewed.is_set()


def test_a_stop_gives_back_what_was_not_sent(rabbit, client, bridging, meddled):
    stored_first(rabbit, client, bridging, 30)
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


@pytest.mark.parametrize("envelope", [b"\xff", b"[]", b'{"broker":"kafka"}', b'{"broker":"%s"}'])
def test_a_foreign_envelope_fails_only_its_letter(site, client, bridging, envelope):
    broker = site.broker()
    envelope = envelope.replace(b"%s", broker.name.encode())
    client.report("q", [Letter("bad", "boom", envelope=envelope), Letter("good", "boom")])
    with bridging(broker, to=site.work):
        redrive_all(client)
        reaches(client, forwarded=1)
        [letter] = dead_letters(client, 1)
    assert (letter.payload, letter.error.type) == (b"bad", "BadEnvelope")


def test_an_item_from_no_broker_needs_a_destination(site, client, bridging):
    client.enqueue("q", "order", kind="effect", headers={"tenant": "acme"})
    with bridging(site.broker()):
        [letter] = dead_letters(client, 1)
    assert letter.error.type == "NoDestination" and "--to" in letter.error.message
    with bridging(site.broker(), to=site.work):
        client.dead_letters.retry(letter.id)
        reaches(client, forwarded=1)
        site.fail(1)
        [again] = dead_letters(client, 1)
    assert (again.id, len(again.failures)) == (letter.id, 2)


def test_a_stream_blocks_rather_than_go_out_of_order(rabbit, client, bridging):
    client.streams.subscribe("s", source="log", queue="q")
    client.append("log", ["one", "two"])
    with bridging(rabbit.broker(), to=rabbit.work):
        [stream] = eventually(lambda: list(client.streams.blocked()))
    assert (stream.error.type, rabbit.depth()) == ("NotForABridge", 0)
