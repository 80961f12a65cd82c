import asyncio
import logging
import sys
import threading
from datetime import timedelta
from queue import SimpleQueue

import pytest

from redrive.client import (
    Client,
    InvalidArgumentError,
    NonRetryableError,
    PermissionDeniedError,
    RetryableError,
    UnauthenticatedError,
    Worker,
    settlements,
)
from redrive.client.worker.in_flight import InFlightCall
from redrive.client.worker.settler import Settler
from redrive.v1.common_pb2 import Error
from tests.support.waiting import eventually


def raising(error):
    def handler(_):
        raise error

    return handler


def counts(client):
    return client.queues.get("jobs").counts


def test_a_backlog_is_handled_once_each(client):
    ids, handled = client.enqueue_many("jobs", [b"x"] * 3_000), []
    Worker(client, "jobs", lambda delivery: handled.append(delivery.id)).run(until_idle=True)
    assert sorted(handled) == sorted(ids)
    assert counts(client).done == 3_000


def test_an_idle_worker_picks_up_new_work_and_settles_it_alone(client, running):
    with running(Worker(client, "jobs", lambda _: None)):
        for done in (1, 2):
            client.enqueue("jobs", b"")
            eventually(lambda done=done: counts(client).done == done)


def test_handlers_run_side_by_side_and_hold_no_more_than_they_run(client, running):
    client.enqueue_many("jobs", [b""] * 20)
    all_busy, go = threading.Barrier(4), threading.Event()

    def handler(_):
        if not go.is_set():
            all_busy.wait(60)
            go.wait(60)

    with running(Worker(client, "jobs", handler, concurrency=3)):
        all_busy.wait(60)
        assert counts(client).processing == 3
        go.set()
        eventually(lambda: counts(client).done == 20)


def test_an_error_is_retried_until_attempts_run_out(client):
    client.queues.update("jobs", max_attempts=3)
    id = client.enqueue("jobs", b"")
    Worker(client, "jobs", raising(RetryableError("later", retry_after=0))).run(until_idle=True)
    letter = client.dead_letters.get(id)
    assert [failure.attempt for failure in letter.failures] == [1, 2, 3]
    assert (letter.error.type, letter.error.message) == ("RetryableError", "later")
    assert "in handler" in letter.error.trace
    assert counts(client).dead == 1


def test_retry_after_replaces_the_backoff(client, server):
    client.enqueue("jobs", b"")
    error = RetryableError(retry_after=timedelta(hours=2))
    Worker(client, "jobs", raising(error)).run(until_idle=True)
    server.advance(timedelta(hours=1))
    assert client.claim("jobs") == []
    server.advance(timedelta(hours=1, seconds=1))
    assert client.claim("jobs")[0].attempt == 2


@pytest.mark.parametrize(
    ("error", "is_permanent", "dead"),
    [
        (NonRetryableError(), None, 1),
        (NonRetryableError(), lambda _: False, 1),
        (KeyError(), None, 0),
        (KeyError(), lambda error: isinstance(error, LookupError), 1),
        (OSError(), lambda error: isinstance(error, LookupError), 0),
        (KeyError(), lambda _: sys.exit(), 0),
    ],
)
def test_which_errors_are_permanent(client, error, is_permanent, dead):
    client.queues.update("jobs", backoff_initial=60)
    client.enqueue("jobs", b"")
    Worker(client, "jobs", raising(error), is_permanent=is_permanent).run(until_idle=True)
    assert (counts(client).dead, counts(client).pending) == (dead, 1 - dead)


class Unprintable(Exception):
    def __str__(self):
        raise KeyboardInterrupt


class Uninitialised(RetryableError):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    "make_error",
    [
        Unprintable,
        Uninitialised,
        SystemExit,
        KeyboardInterrupt,
        StopIteration,
        GeneratorExit,
        lambda: ValueError("\ud800 and \x00"),
        lambda: ValueError("é" * 10_000_000),
        lambda: RetryableError(retry_after=float("nan")),
        lambda: RetryableError(retry_after="soon"),
        lambda: RetryableError(retry_after=timedelta.max),
    ],
)
def test_the_failure_path_never_fails(client, make_error):
    error = make_error()
    client.queues.update("jobs", max_attempts=1)
    client.enqueue_many("jobs", [b"", b""])
    Worker(client, "jobs", raising(error), concurrency=1).run(until_idle=True)
    assert [each.error.type for each in client.dead_letters.list()] == [type(error).__name__] * 2


def test_many_long_failures_are_settled_in_calls_that_fit(client):
    client.enqueue_many("jobs", [b""] * 1_000)
    error = Error(message="x" * 4_000, trace="y" * 16_000)
    answered, transport = SimpleQueue(), client._transport
    settler = Settler(InFlightCall("Settle", transport, transport.work.Settle, answered.put))
    # 20 MB of results, as gather during an outage.
    settler.entries += [
        (settlements.failure(delivery, error, non_retryable=True), None)
        for delivery in client.claim("jobs", max_deliveries=1_000)
    ]
    while settler.entries:
        settler.send(now=0)
        assert answered.get().exception() is None
        settler.collect(now=0)
    assert counts(client).dead == 1_000


def test_logs_hold_neither_payload_nor_error_text(client, caplog):
    client.enqueue("jobs", b"card 4242")
    with caplog.at_level(logging.DEBUG, "redrive.worker"):
        Worker(client, "jobs", raising(NonRetryableError("card 4242"))).run(until_idle=True)
    assert "NonRetryableError" in caplog.text
    assert "card 4242" not in caplog.text


def test_a_failed_batch_blames_only_the_poison(client):
    client.queues.update("jobs", max_attempts=1)
    ids = client.enqueue_many("jobs", ["a", "b", "poison", "c", "d", "e", "f"])
    batches = []

    def handler(batch):
        batches.append([delivery.text for delivery in batch])
        batch.clear()
        if "poison" in batches[-1]:
            raise NonRetryableError

    Worker(client, "jobs", handler, batch_size=5, concurrency=1).run(until_idle=True)
    assert batches[0] == ["a", "b", "poison", "c", "d"]
    assert ["poison"] in batches
    assert [letter.id for letter in client.dead_letters.list()] == [ids[2]]
    assert counts(client).done == 6


def test_a_coroutine_that_nobody_awaits_is_not_done(client):
    async def work(_):
        pass

    client.queues.update("jobs", max_attempts=1)
    id = client.enqueue("jobs", b"")
    Worker(client, "jobs", lambda delivery: work(delivery)).run(until_idle=True)
    assert "async def" in client.dead_letters.get(id).error.message


def test_a_refused_claim_ends_the_run(client, server):
    with Client(server.address, token="wrong") as stranger, pytest.raises(UnauthenticatedError):
        Worker(stranger, "jobs", print).run()
    limited = Client(server.address, token=server.create_token("w", "worker", queues=["mail"]))
    with limited, pytest.raises(PermissionDeniedError):
        Worker(limited, "jobs", print).run()
    with pytest.raises(InvalidArgumentError):
        Worker(client, "", print).run()


def generator(_):
    yield


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"handler": None}, TypeError),
        ({"handler": generator}, TypeError),
        ({"is_permanent": KeyError}, TypeError),
        ({"concurrency": 0}, InvalidArgumentError),
        ({"batch_size": 1_001}, InvalidArgumentError),
        ({"lease": 0}, InvalidArgumentError),
        ({"timeout": 0}, InvalidArgumentError),
        ({"timeout": float("inf")}, InvalidArgumentError),
        ({"is_permanent": asyncio.sleep}, TypeError),
    ],
)
def test_bad_settings_are_refused(wrong, error):
    with Client(token="") as client, pytest.raises(error):
        Worker(client, "jobs", **{"handler": print} | wrong)
