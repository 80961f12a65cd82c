"""What a bridge tells Redrive of its broker, and what it does when the broker will not say."""

import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest

from redrive.client import RedriveError
from tests.bridges.sqs_site import answer_with
from tests.bridges.watching import (
    PAST_THE_WATCH,
    bodies,
    finishes,
    observed,
    reaches,
    says,
    watches_start,
)
from tests.support.waiting import eventually


def sent(client, letters):
    reaches(client, dead=letters)
    task = client.dead_letters.redrive(queue="q")
    reaches(client, forwarded=letters)
    return task


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_no_watch_ends_while_a_return_is_unread_behind_other_dead_letters(
    open_site, server, client, bridging, monkeypatch, kind
):
    monkeypatch.setattr("redrive.client.bridges.rabbitmq.receiver._PREFETCH", 2)
    site = open_site(kind)
    site.kill(bodies(1))
    with site.consumer(prefetch=1) as consumer:
        with bridging(site.broker()):
            task = sent(client, 1)
            watches_start(client)
        for body in bodies(20):
            site.publish(body, site.dlq)
        consumer.basic_reject(1, requeue=False)
        eventually(lambda: site.depth(site.dlq) == 21)
        server.advance(PAST_THE_WATCH)
        with bridging(site.broker()):
            done = task.wait()
    assert (done.forwarded, done.failed_again) == (0, 1)


@pytest.mark.parametrize("site", ["classic", "standard"], indirect=True)
def test_watches_end_while_other_dead_letters_keep_coming(site, server, client, bridging):
    broker, trickling = site.broker(), threading.Event()
    open_receiver = broker.open_receiver

    @contextmanager
    def never_finding_it_empty(source):
        def take_one_more(wait):
            if not trickling.is_set():
                return take(wait)
            site.publish("unrelated", site.dlq)
            return eventually(lambda: take(wait))

        with open_receiver(source) as receiver:
            take, receiver.take = receiver.take, take_one_more
            yield receiver

    broker.open_receiver = never_finding_it_empty
    site.kill(bodies(1))
    with bridging(broker):
        task = sent(client, 1)
        site.consume(1)
        trickling.set()
        finishes(server, client, lambda: task.refresh().forwarded == 1)


def test_a_return_hidden_by_a_bridge_that_died_is_waited_for(sqs, server, client, bridging):
    sqs.kill(bodies(1))
    with bridging(sqs.broker()):
        task = sent(client, 1)
    sqs.fail(1)
    sqs.api.set_queue_attributes(QueueUrl=sqs.dlq, Attributes={"VisibilityTimeout": "600"})
    [hidden] = sqs.api.receive_message(QueueUrl=sqs.dlq)["Messages"]
    with bridging(sqs.broker()):
        for _ in range(4):
            observed(client)
            server.advance(PAST_THE_WATCH)
        sqs.api.change_message_visibility(
            QueueUrl=sqs.dlq, ReceiptHandle=hidden["ReceiptHandle"], VisibilityTimeout=0
        )
        done = task.wait()
    assert (done.forwarded, done.failed_again) == (0, 1)


def test_a_stale_zero_just_after_the_send_is_no_evidence(sqs, client, bridging):
    def stale(parsed, **_):
        zeros = {"ApproximateNumberOfMessages": "0", "ApproximateNumberOfMessagesNotVisible": "3"}
        parsed["Attributes"] |= zeros

    sqs.kill(bodies(1))
    sqs.bridge_api.meta.events.register("after-call.sqs.GetQueueAttributes", stale)
    with bridging(sqs.broker()):
        sent(client, 1)
        through = observed(client)[-1].consumed_through.ToDatetime()
        assert through <= client.observe_broker("q").now.ToDatetime() - timedelta(minutes=1)


def test_a_missing_destination_is_a_problem_that_holds_up_nothing_else(
    rabbit, server, client, bridging, caplog
):
    other = rabbit.declare("other")
    rabbit.kill(bodies(1))
    with bridging(rabbit.broker()):
        task = sent(client, 1)
        rabbit.delete_work_queue()
        says(task, "NOT_FOUND")
        rabbit.publish(b"order", other)
        rabbit.receive(1, other, reject=True)
        reaches(client, dead=1)
        second = client.dead_letters.redrive(queue="q", name=other)
        rabbit.receive(1, other)
        finishes(server, client, lambda: second.refresh().forwarded == 1)
    assert task.refresh().forwarded == 0
    assert caplog.text.count("gives no evidence") == 1 and "will keep trying" not in caplog.text


@pytest.mark.parametrize("queue", ["work", "dlq"])
def test_a_missing_permission_is_a_problem(sqs, server, client, bridging, caplog, queue):
    def deny(request, **_):
        asks_for_counts = b"Approximate" in request.body or b"VisibilityTimeout" in request.body
        if denying and asks_for_counts and (sqs.prefix + queue).encode() in request.body:
            return answer_with(403, "AccessDenied")
        return None

    denying = True
    sqs.kill(bodies(1))
    sqs.bridge_api.meta.events.register("before-send.sqs.GetQueueAttributes", deny)
    with bridging(sqs.broker()):
        task = sent(client, 1)
        sqs.consume(1)
        says(task, "AccessDenied")
        denying = False
        finishes(server, client, lambda: task.refresh().forwarded == 1)
    assert "will keep trying" not in caplog.text and "dummy-session-token" not in caplog.text


def test_an_absent_broker_is_a_problem_until_it_is_back(rabbit, server, client, bridging):
    rabbit.kill(bodies(1))
    with bridging(rabbit.broker()), rabbit.consumer(prefetch=1):
        task = sent(client, 1)
        rabbit.proxy.go_down()
        says(task, f"127.0.0.1:{rabbit.proxy.port}")
        rabbit.proxy.come_back()
        finishes(server, client, lambda: task.refresh().forwarded == 1)


def test_an_idle_bridge_asks_its_broker_for_no_counts(sqs, client, bridging):
    asked, rounds, observe = [], [], client.observe_broker
    client.observe_broker = lambda *given, **named: rounds.append(1) or observe(*given, **named)
    hook = lambda params, **_: asked.extend(params["AttributeNames"])  # noqa: E731
    sqs.bridge_api.meta.events.register("provide-client-params.sqs.GetQueueAttributes", hook)
    with bridging(sqs.broker()):
        eventually(lambda: len(rounds) > 2)
    assert set(asked) == {"QueueArn"}


def test_a_server_that_takes_no_evidence_does_not_end_the_bridge(rabbit, client, bridging, caplog):
    def unimplemented(*_, **__):
        error = RedriveError("no such method")
        error.code = "UNIMPLEMENTED"
        raise error

    client.observe_broker = unimplemented
    with bridging(rabbit.broker()):
        eventually(lambda: "takes no evidence" in caplog.text)
        rabbit.kill(bodies(1))
        sent(client, 1)
    assert caplog.text.count("takes no evidence") == 1


@pytest.mark.parametrize(("kind", "warns"), [("fifo", True), ("standard", False)])
def test_a_fifo_bridge_marks_letters_stored_earlier_as_ordered(
    open_site, client, bridging, bury, caplog, kind, warns
):
    caplog.set_level("INFO", "redrive.bridge")
    bury(queue="q", error="one cause")
    bury(queue="q", error="another")
    with bridging(open_site(kind).broker()):
        eventually(lambda: "taking dead letters" in caplog.text)
    assert bool(client.dead_letters.preview(queue="q").detail) == warns
