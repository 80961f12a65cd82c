"""Handlers that hang."""

import asyncio
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from redrive import client as library
from redrive.client import Worker
from tests.support.processes import clean_environment

TIMEOUT = 0.2


@pytest.fixture
def hang():
    """Blocks a thread until the test is over."""
    over = threading.Event()
    yield lambda *_: over.wait()
    over.set()


def counts(client):
    return client.queues.get("jobs").counts


def test_hung_threads_kill_their_items_and_the_rest_flow(client, hang):
    client.enqueue_many("jobs", ["hang", "", "", "", ""] * 4)

    def stuck_here(delivery):
        if delivery.payload:
            hang()

    Worker(client, "jobs", stuck_here, concurrency=2, timeout=TIMEOUT).run(until_idle=True)
    letters = list(client.dead_letters.export())
    assert [(each.error.type, each.attempts) for each in letters] == [("HandlerTimeout", 1)] * 4
    assert "in stuck_here" in letters[0].error.trace
    assert counts(client).done == 16


def test_an_async_handler_is_cancelled_and_retried(client):
    client.queues.update("jobs", backoff_initial=60)
    id, cleaned_up = client.enqueue("jobs", b""), []

    async def stuck_here(_):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            cleaned_up.append(counts(client).processing)

    Worker(client, "jobs", stuck_here, timeout=TIMEOUT).run(until_idle=True)
    error = client.dead_letters.get(id).failures[0].error
    assert (error.type, cleaned_up, counts(client).pending) == ("HandlerTimeout", [1], 1)
    assert "in stuck_here" in error.trace


@pytest.mark.parametrize(("then", "dead"), [(0, 0), (3_600, 1)], ids=["returns", "goes on"])
def test_an_async_handler_that_swallows_its_cancellation_is_not_done(
    client, monkeypatch, then, dead
):
    monkeypatch.setattr("redrive.client.worker.time_limits._CLEANUP_SECONDS", TIMEOUT)
    client.queues.update("jobs", backoff_initial=60)
    client.enqueue("jobs", b"")

    async def handler(_):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(then)

    Worker(client, "jobs", handler, timeout=TIMEOUT).run(until_idle=True)
    assert (counts(client).dead, counts(client).pending) == (dead, 1 - dead)


def test_no_member_of_a_hung_batch_runs_again(client, hang):
    client.enqueue_many("jobs", [b""] * 3)
    Worker(client, "jobs", hang, batch_size=3, timeout=TIMEOUT).run(until_idle=True)
    assert [each.error.type for each in client.dead_letters.list()] == ["HandlerTimeout"] * 3


def test_a_cancelled_batch_blames_only_the_member_that_hangs(client):
    client.queues.update("jobs", max_attempts=1)
    ids = client.enqueue_many("jobs", ["", "hang"])

    async def handler(batch):
        await asyncio.sleep(3_600 * any(delivery.payload for delivery in batch))

    Worker(client, "jobs", handler, batch_size=2, timeout=TIMEOUT).run(until_idle=True)
    assert ([each.id for each in client.dead_letters.list()], counts(client).done) == (ids[1:], 1)


@pytest.mark.parametrize("policy", ["block", "park", "retry_forever"])
def test_a_hung_thread_blocks_its_stream_whatever_the_policy(client, hang, policy):
    client.queues.update("jobs", stream_failure=policy)
    client.streams.subscribe("stream", source="source", queue="jobs")
    client.append("source", ["first", "second"])
    Worker(client, "jobs", hang, batch_size=2, timeout=TIMEOUT).run(until_idle=True)
    [stream] = client.streams.blocked()
    assert (stream.blocked_position, stream.error.type) == (1, "HandlerTimeout")
    client.streams.unblock("stream")
    assert client.claim("jobs")[0].text == "first"


def test_too_many_abandoned_threads_end_the_run(client, hang, monkeypatch):
    monkeypatch.setattr("redrive.client.worker.state.MOST_ABANDONED", 2)
    client.enqueue_many("jobs", [b""] * 5)
    with pytest.raises(library.HandlerTimeout, match="restart"):
        Worker(client, "jobs", hang, concurrency=1, timeout=0.05).run()
    assert (counts(client).dead, counts(client).pending) == (2, 3)


def test_an_abandoned_thread_does_not_keep_the_process_alive(client, server):
    client.enqueue("jobs", b"")
    program = (
        "import time; from redrive.client import Client, Worker\n"
        "Worker(Client(), 'jobs', lambda _: time.sleep(3600), timeout=0.05).run(until_idle=True)"
    )
    environment = clean_environment(REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token)
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=30)
    assert counts(client).dead == 1


def test_an_abandoned_call_whose_lease_ran_out_does_not_start_again(client, server, hang):
    id, calls = client.enqueue("jobs", b""), []

    def handler(delivery):
        calls.append(delivery.id)
        server.advance(timedelta(minutes=2))
        hang()

    # With one slot, the next claim comes only after the timeout.
    Worker(client, "jobs", handler, concurrency=1, timeout=1).run(until_idle=True)
    assert calls == [id] and client.dead_letters.get(id).error.type == "HandlerTimeout"
