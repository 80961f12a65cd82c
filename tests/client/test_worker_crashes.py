"""Handlers that take the whole process with them, or fork it."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from redrive.client import Worker
from tests.support.processes import clean_environment
from tests.support.waiting import eventually

CRASHING = """
import os, time
from redrive.client import Client, Worker

def handler(delivery):
    time.sleep(0.03 if delivery.text == "poison" else 0.06)
    if delivery.text == "poison":
        os._exit(9)

Worker(Client(), "jobs", handler).run(until_idle=True)
"""


def run_program(server, program):
    environment = clean_environment(REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token)
    return subprocess.run([sys.executable, "-c", program], env=environment, timeout=50).returncode


def crash(api, server):
    """What the server sees when a Worker dies with everything that is due."""
    while api.Claim(queue="jobs", max_deliveries=100, concurrent=True).deliveries:
        pass
    server.advance(timedelta(minutes=2))


def test_only_the_item_that_kills_the_process_is_blamed(client, server):
    client.queues.update("jobs", max_attempts=3)
    ids = client.enqueue_many("jobs", ["good"] * 3 + ["poison"] + ["good"] * 37)
    crashes = 0
    while run_program(server, CRASHING):
        crashes += 1
        assert crashes <= 5
        server.advance(timedelta(minutes=5))
    assert [each.id for each in client.dead_letters.list()] == [ids[3]]
    assert [id for id in ids if client.dead_letters.get(id).failures] == [ids[3]]
    assert client.queues.get("jobs").counts.done == 40


@pytest.mark.parametrize("ordered", [False, True])
def test_a_suspect_is_blamed_only_once_it_runs_alone(client, api, server, ordered):
    if ordered:
        client.streams.subscribe("stream", source="source", queue="jobs")
        client.append("source", ["first", "second"])
    else:
        client.enqueue("jobs", "first")

    def claim_and_crash(*, alone=False):
        [first, *_] = api.Claim(queue="jobs", max_deliveries=9, concurrent=True).deliveries
        if alone:
            assert api.settle([first], alone={}) == []
        server.advance(timedelta(minutes=2))
        return first.attempt, first.isolated, first.suspect

    assert claim_and_crash() == (1, False, False)
    assert claim_and_crash() == (1, True, False)
    assert claim_and_crash() == (1, True, True)
    assert claim_and_crash(alone=True) == (1, True, True)
    assert claim_and_crash() == (2, True, True)


def test_one_crash_leaves_its_work_running_side_by_side(client, api, server):
    client.enqueue_many("jobs", [b""] * 3)
    crash(api, server)
    together = threading.Barrier(3)
    Worker(client, "jobs", lambda _: together.wait(60)).run(until_idle=True)
    assert client.queues.get("jobs").counts.done == 3


def test_a_slow_suspect_holds_up_other_work_for_one_lease_and_another_suspect_to_its_end(
    client, api, server, running
):
    client.enqueue_many("jobs", ["slow", "suspect"])
    crash(api, server)
    crash(api, server)
    client.enqueue("jobs", "later")
    over, began = threading.Event(), []

    def handler(delivery):
        began.append(delivery.text)
        return delivery.text != "slow" or over.wait()

    with running(Worker(client, "jobs", handler, lease=1)):
        try:
            eventually(lambda: "later" in began)
            assert began == ["slow", "later"]
        finally:
            over.set()
        eventually(lambda: client.queues.get("jobs").counts.done == 3)


FORKING = """
import multiprocessing, os, signal, time
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
from redrive.client import Client, Worker

def linger(started):
    started.set()
    time.sleep(5)

def handler(_):
    forking = multiprocessing.get_context("fork")
    child = forking.Process(target=linger, args=(started := forking.Event(),))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    assert child.exitcode == -signal.SIGTERM

Worker(Client(), "jobs", handler, concurrency=1).run(until_idle=True)
"""


def test_a_handler_can_fork_as_documented_and_end_its_child(client, server):
    client.enqueue_many("jobs", [b""] * 3)
    assert run_program(server, FORKING) == 0
    assert client.queues.get("jobs").counts.done == 3
