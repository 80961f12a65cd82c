"""Leases, stopping and outages."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from redrive.client import Client, UnauthenticatedError, Worker
from redrive.client.worker import coordinator, slot
from redrive.client.worker.heartbeat import Heartbeat
from tests.support.waiting import eventually


def counts(client):
    return client.queues.get("jobs").counts


class Gate:
    """A handler that is instant, except that it stops at the payload "wait" until opened."""

    def __init__(self):
        self.reached, self.open, self.seen = threading.Event(), threading.Event(), []

    def __call__(self, delivery):
        self.seen.append(delivery)
        if delivery.payload == b"wait":
            self.reached.set()
            assert self.open.wait(30)


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.open.set()


@pytest.fixture
def hoard(client):
    """A backlog whose quick start leads a worker to claim far beyond the item that stalls it."""
    client.enqueue_many("jobs", [b""] * 100 + [b"wait"] + [b""] * 299)


@pytest.fixture
def renewals(monkeypatch):
    """The jobs that the worker has heard back about from Extend."""
    renewed, collect = [], Heartbeat.collect

    def noting(heartbeat, now):
        was_busy = heartbeat._call.busy
        collect(heartbeat, now)
        if was_busy and not heartbeat._call.busy:
            renewed.extend(heartbeat._renewing)

    monkeypatch.setattr(Heartbeat, "collect", noting)
    return renewed


def test_heartbeats_keep_a_lease_for_longer_than_it_lasts(client, running, gate, renewals):
    client.enqueue("jobs", b"wait")
    with running(Worker(client, "jobs", gate, lease=1, concurrency=1)):
        eventually(lambda: len(renewals) >= 4)
        assert client.claim("jobs") == []
        gate.open.set()
    assert (len(gate.seen), counts(client).done) == (1, 1)


def test_a_stalled_worker_hands_back_its_hoard(client, running, gate, hoard):
    with running(Worker(client, "jobs", gate, concurrency=1)):
        assert gate.reached.wait(60)
        eventually(lambda: (counts(client).processing, counts(client).done) == (1, 100))
        assert {each.attempt for each in client.claim("jobs", max_deliveries=1_000)} == {1}
        gate.open.set()


def test_work_whose_lease_is_lost_is_not_started(client, running, gate, renewals, monkeypatch):
    monkeypatch.setattr(slot, "_STREAM_TURN_SECONDS", 60)
    client.streams.subscribe("stream", source="source", queue="jobs")
    client.append("source", ["wait", "late"])
    with running(Worker(client, "jobs", gate, lease=1, concurrency=2)):
        assert gate.reached.wait(60)
        client.streams.unsubscribe("stream")
        eventually(lambda: any(job.lost for job in renewals))
        gate.open.set()
        client.enqueue("jobs", "next")
        eventually(lambda: counts(client).done == 1)
    assert [delivery.text for delivery in gate.seen] == ["wait", "next"]


def test_stop_finishes_what_runs_and_releases_the_rest(client, running, gate, hoard, monkeypatch):
    monkeypatch.setattr(coordinator, "_MAX_UNSTARTED_SECONDS", 60)
    worker = Worker(client, "jobs", gate, concurrency=1)
    with running(worker) as run:
        assert gate.reached.wait(60)
        worker.stop()
        eventually(lambda: counts(client).processing == 1)
        assert not run.done()
        gate.open.set()
    assert (counts(client).done, counts(client).pending, len(gate.seen)) == (101, 299, 101)
    assert {each.attempt for each in client.claim("jobs", max_deliveries=1_000)} == {1}


def test_stop_mid_stream_leaves_the_next_event_untried(client):
    client.streams.subscribe("stream", source="source", queue="jobs")
    client.append("source", ["first", "second"])
    worker = Worker(client, "jobs", lambda _: worker.stop())
    worker.run()
    [delivery] = client.claim("jobs")
    assert (delivery.text, delivery.attempt) == ("second", 1)


def test_work_is_not_started_after_its_lease_has_run_out_unheard(client, monkeypatch):
    monkeypatch.setattr(slot, "_STREAM_TURN_SECONDS", 1_000)
    client.streams.subscribe("stream", source="source", queue="jobs")
    client.append("source", ["first", "second"])
    seen = []

    def handler(delivery):
        seen.append(delivery.text)
        # As if the process had been suspended for longer than the lease.
        monkeypatch.setattr(slot, "monotonic", lambda: time.monotonic() + 100)
        client.queues.update("jobs", paused=True)

    Worker(client, "jobs", handler).run(until_idle=True)
    assert seen == ["first"]


def test_a_reset_voids_the_rest_of_a_run(client, running, gate, caplog, monkeypatch):
    monkeypatch.setattr(slot, "_STREAM_TURN_SECONDS", 60)
    client.streams.subscribe("stream", source="source", queue="jobs")
    client.append("source", ["reset", "wait", "late"])

    def handler(delivery):
        if delivery.text == "reset":
            client.queues.update("jobs", paused=True)
            client.streams.reset("stream")
        gate(delivery)

    with running(Worker(client, "jobs", handler, concurrency=3)):
        eventually(lambda: "rejected" in caplog.text)
        gate.open.set()
        eventually(lambda: caplog.text.count("rejected") >= 2)
    assert "late" not in [delivery.text for delivery in gate.seen]


def test_a_stop_before_the_run_is_not_missed(client, gate):
    client.enqueue("jobs", b"")
    worker = Worker(client, "jobs", gate)
    worker.stop()
    worker.run()
    assert gate.seen == []


def test_a_run_leaves_no_threads_or_signal_handlers_behind(client):
    before = signal.getsignal(signal.SIGTERM)
    Worker(client, "jobs", print).run(until_idle=True)
    assert signal.getsignal(signal.SIGTERM) is before
    assert not [each for each in threading.enumerate() if each.name.startswith("redrive-handler")]


def test_results_are_kept_through_a_restart(client, server, running, gate, caplog):
    client.enqueue("jobs", b"wait")
    with running(Worker(client, "jobs", gate)):
        assert gate.reached.wait(60)
        server.stop()
        try:
            gate.open.set()
            eventually(lambda: "Settle failed" in caplog.text)
        finally:
            server.start()
        eventually(lambda: counts(client).done == 1)
        client.enqueue("jobs", b"after")
        eventually(lambda: counts(client).done == 2)
    assert [delivery.text for delivery in gate.seen] == ["wait", "after"]


def test_a_stop_does_not_wait_for_ever_on_an_absent_server(client, server, running, gate, caplog):
    client.enqueue("jobs", b"wait")
    try:
        with running(Worker(client, "jobs", gate, lease=0.5, concurrency=1)):
            assert gate.reached.wait(60)
            server.stop()
            gate.open.set()
    finally:
        server.start()
    assert "1 results unsent" in caplog.text


def test_a_token_that_stops_working_ends_the_run_with_results_unsent(client, server, gate):
    client.enqueue("jobs", b"wait")
    with (
        Client(server.address, token=server.create_token("w", "worker")) as doomed,
        ThreadPoolExecutor(1) as executor,
    ):
        run = executor.submit(Worker(doomed, "jobs", gate, concurrency=1).run)
        assert gate.reached.wait(60)
        server.reset()
        gate.open.set()
        with pytest.raises(UnauthenticatedError):
            run.result()


WORKER_PROGRAM = """
import sys
from redrive.client import Client, Worker

{define} handler(delivery):
    print("started", flush=True)
    sys.stdin.readline()

class Announcing(Worker):
    def stop(self):
        super().stop()
        print("stopping", flush=True)

Announcing(Client(), "jobs", handler, concurrency=1).run()
"""


def start_worker_process(server, define="def"):
    return subprocess.Popen(
        [sys.executable, "-c", WORKER_PROGRAM.format(define=define)],
        env=os.environ | {"REDRIVE_ADDRESS": server.address, "REDRIVE_TOKEN": server.token},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize(
    ("number", "define"),
    [(signal.SIGTERM, "def"), (signal.SIGINT, "def"), (signal.SIGTERM, "async def")],
)
def test_a_signal_stops_gracefully(client, server, number, define):
    client.enqueue_many("jobs", [b"", b""])
    with start_worker_process(server, define) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        assert process.stdout.readline() == "stopping\n"
    assert process.returncode == 0
    assert (counts(client).done, counts(client).pending) == (1, 1)


def test_a_second_signal_ends_the_process_and_the_work_comes_again(client, server):
    client.enqueue("jobs", b"")
    with start_worker_process(server) as process:
        assert process.stdout.readline() == "started\n"
        process.terminate()
        assert process.stdout.readline() == "stopping\n"
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    server.advance(timedelta(minutes=1))
    assert client.claim("jobs", wait=10)[0].isolated
