"""The guard through a bridge, where it takes a broker that shows its consumers at work."""

import json

import pytest

from redrive.client.bridges import stamps
from redrive.client.cli.app import run
from tests.bridges.processes import bridge_process
from tests.bridges.watching import (
    PAST_THE_WATCH,
    WATCH,
    bodies,
    canary_of,
    count,
    finishes,
    observed,
    reaches,
    says,
    stays_at_the_canary,
    watches_start,
)
from tests.support.waiting import eventually


def test_a_consumer_behind_a_backlog_never_widens_the_window(rabbit, server, client, bridging):
    def take(number):
        for _ in range(number):
            assert rabbit.channel.basic_get(rabbit.work, auto_ack=True)[0]

    rabbit.kill(bodies(30))
    rabbit.produce([b"backlog"] * 51)
    with bridging(rabbit.broker()), rabbit.consumer(prefetch=1):
        task = canary_of(client, 30)
        stays_at_the_canary(server, client, task)
        says(task, "backlog")
        take(50)
        stays_at_the_canary(server, client, task)

        # The queue is never seen empty: the falls add up.
        rabbit.produce([b"later"] * 5)
        observed(client)
        take(20)
        finishes(server, client, lambda: task.refresh().forwarded == 20)
    assert rabbit.depth() >= 5


def test_a_consumer_that_stops_with_the_canary_in_hand_never_widens_the_window(
    rabbit, server, client, bridging
):
    rabbit.kill(bodies(30))
    with bridging(rabbit.broker()):
        with rabbit.consumer(prefetch=100):
            task = canary_of(client, 30)
            watches_start(client)
        eventually(lambda: rabbit.depth() == 20)
        stays_at_the_canary(server, client, task)


def test_a_killed_bridge_counts_nothing_and_the_next_finishes_the_job(
    rabbit, server, client, bridging, tmp_path
):
    rabbit.kill(bodies(5))
    with rabbit.consumer(prefetch=100) as consumer:
        with bridge_process(server, tmp_path / "log", *rabbit.arguments()):
            reaches(client, dead=5)
            task = client.dead_letters.redrive(queue="q")
            reaches(client, forwarded=5)
        # The process may have been killed before it said so.
        now = client.observe_broker("q").now
        client.observe_broker("q", [{"destination": rabbit.work, "consumed_through": now}])
        consumer.basic_reject(1, requeue=False)
        eventually(lambda: rabbit.depth(rabbit.dlq) == 1)
        server.advance(PAST_THE_WATCH)
        says(task, "The bridge is gone")
        assert task.refresh().forwarded == 0
        with bridging(rabbit.broker()):
            done = task.wait()
    assert (done.forwarded, done.failed_again, done.to_message().returned_late) == (4, 1, 0)


@pytest.mark.parametrize(
    "size", [40, pytest.param(2_000, marks=[pytest.mark.full_size, pytest.mark.timeout(300)])]
)
def test_a_consumer_that_confirms_waits_for_no_watch(rabbit, client, bridging, size):
    def handle(channel, method, properties, body):
        id = stamps.from_rabbitmq(rabbit.work, properties.headers, properties.message_id, body)
        client.confirm("q", id)
        channel.basic_ack(method.delivery_tag)

    rabbit.kill(bodies(size))
    with bridging(rabbit.broker(), watch_for=None), rabbit.consumer(100, handle):
        reaches(client, dead=size)
        done = client.dead_letters.redrive(queue="q").wait()
    print(f"{size} recovered in {done.finished_at - done.started_at}")
    assert (done.state, done.recovered, done.forwarded) == ("completed", size, 0)


def test_the_confirm_command_takes_the_id_from_an_sqs_message(
    sqs, server, client, bridging, capsys, monkeypatch
):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("app", "worker", queues=["q"]))
    sqs.kill(bodies(2))
    with bridging(sqs.broker()):
        reaches(client, dead=2)
        task = client.dead_letters.redrive(queue="q")
        reaches(client, forwarded=2)
    first, second = (stamps.from_sqs(sqs.work, each) for each in sqs.receive(2))
    assert run(["confirm", first, "--queue", "q", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"count": 1}
    assert run(["confirm", first, second, "--queue", "q"]) == 0
    assert capsys.readouterr().out.startswith("Confirmed 1 letter.\nPassed over 1 id")
    assert task.wait().recovered == 2


def test_trusting_the_watch_also_frees_letters_that_were_waiting_for_evidence(
    rabbit, server, client, bridging
):
    rabbit.kill(bodies(30))
    with bridging(rabbit.broker()):
        task = canary_of(client, 30)
    with bridging(rabbit.broker(), trust_watch=True):
        finishes(server, client, lambda: task.refresh().forwarded == 20)
        reaches(client, forwarded=30)
    server.advance(PAST_THE_WATCH)
    assert task.wait().forwarded == 30
    assert rabbit.depth() == 30


def test_a_consumer_that_is_slow_to_fail_is_sent_two_rounds(rabbit, server, client, bridging):
    rabbit.kill(bodies(70))
    with bridging(rabbit.broker()), rabbit.consumer(prefetch=100) as consumer:
        task = canary_of(client, 70)
        watches_start(client)
        server.advance(WATCH)
        reaches(client, forwarded=60)
        watches_start(client)

        # Too few come back to hold the group, but the second round's watch now outlasts them.
        server.advance(WATCH * 0.8)
        consumer.basic_reject(1, requeue=False)
        eventually(lambda: task.refresh().to_message().returned_late == 1)
        assert count(client, "dead") == 70 - 60 + 1
        server.advance(WATCH * 0.8)
        observed(client)
        assert (task.refresh().forwarded, task.refresh().moved) == (20, 60)
