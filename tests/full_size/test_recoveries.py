"""Incidents at their real size, with a server process, real workers and default settings."""

import itertools
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest

from redrive.client import Client, NonRetryableError, Worker
from tests.support.api import COMPLETED, Api
from tests.support.processes import ServerProcess
from tests.support.waiting import eventually

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(600)]


@pytest.fixture
def process(tmp_path, database_url):
    with ServerProcess(tmp_path, database_url) as process:
        yield process


@pytest.fixture
def api(process):
    with Api(process.address, process.token) as api:
        yield api


@pytest.fixture
def client(process):
    with Client(process.address, token=process.token) as client:
        yield client


@contextmanager
def working(client, handler):
    worker = Worker(client, "q", handler)
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join()


@pytest.mark.parametrize("error", [NonRetryableError, ConnectionError])
def test_a_handler_that_is_still_broken_sees_twenty_of_ten_thousand(api, client, error):
    def broken(delivery):
        raise error("gateway is down")

    api.bury(10_000)
    with working(client, broken):
        task = client.dead_letters.redrive(queue="q").wait()
    print(task)
    assert (task.state, task.moved) == ("paused", 20) and "gateway is down" in task.detail


def test_with_one_poison_in_ten_the_counts_match_what_the_worker_saw(api, client):
    poison = set(api.bury(10_000)[::10])
    seen = []

    def handler(delivery):
        seen.append(delivery.id in poison)
        if delivery.id in poison:
            raise NonRetryableError("poison")

    with working(client, handler):
        task = client.dead_letters.redrive(queue="q").wait()
    assert task.state == "completed"
    assert {False: task.recovered, True: task.failed_again} == Counter(seen) == {0: 9000, 1: 1000}


@pytest.mark.parametrize("error", [NonRetryableError, ConnectionError])
def test_a_break_halfway_costs_at_most_5000_and_a_resume_completes(api, client, error):
    api.bury(100_000)
    calls, mended = itertools.count(), threading.Event()

    def handler(delivery):
        if next(calls) >= 50_000 and not mended.is_set():
            raise error("broke again")

    with working(client, handler):
        paused = client.dead_letters.redrive(queue="q").wait()
        print("moved before the pause:", paused.moved)
        assert paused.state == "paused" and paused.moved <= 55_000
        mended.set()
        task = paused.resume().wait()
    assert (task.state, task.recovered + task.failed_again) == ("completed", 100_000)
    assert task.failed_again <= 2_000, "only letters that a worker still held at the resume"


def test_live_items_do_not_wait_behind_a_redrive(api, client):
    api.bury(100_000)
    fast = {"batch_size": 5000, "batch_pause": timedelta(0)}
    api.task_when(api.start(unguarded=True, pace=fast), state=COMPLETED)
    handled, overtaken = [], []
    with working(client, lambda delivery: handled.append(delivery.name)):
        for count in range(1, 6):
            client.enqueue("q", b"", name="live")
            before = len(handled)
            eventually(lambda count=count: handled.count("live") == count)
            latest = len(handled) - 1 - handled[::-1].index("live")
            overtaken.append(latest - before)
    print("redriven letters handled while a live item waited:", overtaken)
    assert max(overtaken) <= 3_000 and len(handled) < 100_000


def test_sigkill_halfway_loses_none_and_moves_none_twice_in_flat_memory(api, process):
    def memory_kib():
        status = Path(f"/proc/{process.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0])

    ids = api.bury(100_000)
    id = api.start(unguarded=True, pace={"batch_pause": timedelta(milliseconds=2)})
    eventually(lambda: api.task(id).moved >= 5_000, 300)
    early = memory_kib()
    eventually(lambda: api.task(id).moved >= 50_000, 300)
    print("server KiB at 5,000 and at 50,000 moved:", early, memory_kib())
    assert memory_kib() - early < 20_000
    process.kill()
    process.start()
    eventually(api.is_up)
    eventually(lambda: api.task(id).state == COMPLETED, 300)
    assert api.task(id).moved == api.counts().pending == 100_000
    assert [each.id for each in api.all_of("ListRedriveOutcomes", id=id, page_size=1000)] == ids
