"""Faults that users of other recovery systems have reported, on both databases."""

import signal

import pytest

from tests.bridges.processes import bridge_process
from tests.bridges.watching import bodies, count, dead_letters, finishes, reaches, redrive_all
from tests.support.waiting import eventually


@pytest.fixture
def server(grpc_server):
    grpc_server.start()
    grpc_server.reset()
    return grpc_server


@pytest.mark.parametrize("site", ["classic", "fifo"], indirect=True)
def test_a_redrive_pauses_after_the_canary_and_all_arrive_once_mended(
    site, server, client, bridging
):
    site.kill(bodies(30))
    with bridging(site.broker()):
        reaches(client, dead=30)
        task = client.dead_letters.redrive(queue="q")
        reaches(client, forwarded=20)
        site.fail(20)
        reaches(client, dead=30)
        paused = task.wait()
        assert (paused.state, paused.moved, paused.to_message().held) == ("paused", 20, 20)
        assert site.depth() == 0

        task.resume()
        arrived = site.consume(20)
        finishes(server, client, lambda: count(client, "forwarded") == 30)
        assert sorted(arrived + site.consume(10)) == sorted(bodies(30))
        finishes(server, client, lambda: task.refresh().finished)
        done = task.wait()
    assert (done.state, done.forwarded, done.recovered) == ("completed", 30, 0)
    site.wait_until_drained()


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


def test_three_rounds_are_one_letter_with_three_deaths(site, client, bridging):
    with bridging(site.broker()):
        site.kill([b"order"])
        [first] = dead_letters(client, 1)
        for _ in range(2):
            client.dead_letters.retry(first.id)
            reaches(client, forwarded=1)
            site.fail(1)
            [letter] = dead_letters(client, 1)
    assert (letter.id, len(letter.failures)) == (first.id, 3)
    assert [failure.attempt for failure in letter.failures] == [1, 1, 1]


def test_a_fifo_redrive_inside_the_deduplication_window_arrives(fifo, client, bridging):
    # moto deduplicates only against messages it still holds, hence the second with this body.
    fifo.publish("order", group="customer-7")
    fifo.fail(1)
    with bridging(fifo.broker()):
        [letter] = dead_letters(client, 1)
        fifo.publish("order", group="other")
        client.dead_letters.retry(letter.id)
        reaches(client, forwarded=1)
    groups = [message["Attributes"]["MessageGroupId"] for message in fifo.receive(2)]
    assert groups == ["other", "customer-7"]


@pytest.mark.parametrize(("kind", "letters"), [("quorum", range(4, 7)), ("fifo", [3])])
def test_a_kill_between_report_and_ack_loses_nothing(
    open_site, server, client, bridging, tmp_path, kind, letters
):
    site = open_site(kind)
    site.kill(bodies(3))
    with bridge_process(server, tmp_path / "log", *site.arguments(), dies="after report") as dying:
        assert dying.wait() == -signal.SIGKILL
    assert count(client, "dead") > 0
    eventually(lambda: site.depth(site.dlq) == 3)
    with bridging(site.broker()):
        site.wait_until_drained()
        eventually(lambda: count(client, "dead") in letters)
    stored = dead_letters(client, count(client, "dead"))
    assert {letter.payload for letter in stored} == set(bodies(3))
