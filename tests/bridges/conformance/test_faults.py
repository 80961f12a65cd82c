"""The bridge, the server or the broker goes away at each step, and nothing is lost."""

import signal
from datetime import timedelta

import pytest

from redrive.client import Client
from tests.bridges.processes import bridge_process
from tests.bridges.watching import (
    bodies,
    bodies_in,
    count,
    dead_letters,
    drained,
    reaches,
    redrive_all,
)
from tests.support.waiting import eventually


@pytest.fixture
def killed(site, server, tmp_path):
    def killed(step):
        with bridge_process(server, tmp_path / "log", *site.arguments(), dies=step) as dying:
            assert dying.wait() == -signal.SIGKILL, (tmp_path / "log").read_text()
        site.forget_dead_bridges()

    return killed


def all_stored(site, client):
    """The letters, of which a message that was taken twice may have made two."""
    eventually(lambda: len(set(bodies_in(client.dead_letters.export(queue="q")))) == 3)
    drained(site)
    return bodies_in(client.dead_letters.export(queue="q"))


@pytest.mark.also_on("celery-rabbitmq")
def test_kills_on_either_side_of_report(site, client, bridging, killed):
    site.kill(bodies(3))
    killed("before report")
    assert count(client, "dead") == 0
    killed("after report")
    assert count(client, "dead") > 0
    eventually(lambda: site.unread() == 3)
    with bridging(site.broker()):
        stored = all_stored(site, client)
    assert len(stored) <= (3 if site.has_unique_ids else 6)


@pytest.mark.also_on("fifo")
def test_kills_on_either_side_of_the_send(site, server, client, bridging, killed, stored):
    stored(site, 3)
    redrive_all(client).wait()
    for step, sent in (("after claim", 0), ("before settle", 3)):
        killed(step)
        assert (count(client, "forwarded"), site.waiting() > 0) == (0, sent > 0)
        server.advance(timedelta(minutes=1))
    with bridging(site.broker()):
        reaches(client, forwarded=3)
    arrived = site.consume(site.waiting())
    assert set(arrived) == set(bodies(3))
    assert len(arrived) <= (3 if site.drops_resends else 6)


@pytest.mark.also_on("fifo")
def test_a_return_that_comes_while_its_unsettled_letter_is_pending(
    site, server, client, bridging, killed, stored
):
    stored(site, 1)
    redrive_all(client).wait()
    killed("before settle")
    client.queues.update("q", paused=True)
    server.advance(timedelta(minutes=1))
    site.fail(1)
    eventually(lambda: site.unread() == 1)
    with bridging(site.broker()):
        drained(site)
        if not site.drops_resends:
            client.queues.update("q", paused=False)
            reaches(client, forwarded=1, dead=0)
            site.fail(1)
        # Where the resend would be dropped as a repeat, the return has to be kept.
        assert bodies_in(dead_letters(client, 1)) == bodies(1)


@pytest.mark.also_on("celery-rabbitmq")
def test_a_cut_between_report_and_acknowledgement(site, client, bridging, meddled, caplog):
    site.kill(bodies(3))
    with bridging(site.broker(), meddled("after", "report", site.go_down)):
        eventually(lambda: f"taking from {site.source!r} failed" in caplog.text)
        eventually(lambda: site.unread() == 3)
        site.come_back()
        stored = all_stored(site, client)
    assert len(stored) <= (3 if site.has_unique_ids else 6)


@pytest.mark.also_on("celery-rabbitmq")
def test_a_cut_before_the_send_uses_no_attempt(site, client, bridging, meddled, stored, caplog):
    client.queues.update("q", max_attempts=1)
    stored(site, 3)
    task = redrive_all(client).wait()
    with bridging(site.broker(), meddled("after", "claim", site.go_down)):
        eventually(lambda: "sending to the broker failed" in caplog.text)
        reaches(client, pending=3, dead=0)
        site.come_back()
        reaches(client, forwarded=3)
    assert set(site.consume(site.waiting())) == set(bodies(3))
    assert task.refresh().failed_again == 0


def test_messages_in_hand_wait_for_an_absent_server(site, server, bridging, meddled, caplog):
    site.kill(bodies(3))
    with bridging(site.broker(), meddled("before", "report", server.stop)):
        eventually(lambda: "Report failed with 'UNAVAILABLE'" in caplog.text)
        server.start()
        with Client(server.address, token=server.token) as client:
            assert all_stored(site, client) == bodies(3)
