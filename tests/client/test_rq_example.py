"""examples/rq_bridge.py, with RQ's own worker and a real Redis."""

import secrets
import subprocess
import sys
from collections import Counter
from datetime import timedelta

import pytest
import redis
import rq

from examples import rq_bridge
from redrive.client import Client, UnavailableError
from tests.support.databases import service_url
from tests.support.processes import clean_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)

broken, runs = set(), Counter()


def send(cause, number):
    runs[cause, number] += 1
    if cause in broken:
        raise {"smtp": ConnectionError, "template": KeyError}[cause](f"{cause} is broken")


class BurstWorker(rq.SimpleWorker):
    """Leaves pytest's signals alone. Closing a command channel can take RQ a minute."""

    def subscribe(self):
        pass

    _install_signal_handlers = subscribe


class Site:
    def __init__(self, client, connection):
        self.client, self.redis, self.name = client, connection, f"test-{secrets.token_hex(6)}"
        self.queue = rq.Queue(self.name, connection=connection)
        self.jobs = []

    def fail(self, cause, count=1, **options):
        broken.add(cause)
        meta = {"tenant": 7}
        jobs = [self.queue.enqueue(send, cause, n, meta=meta, **options) for n in range(count)]
        self.jobs += jobs
        self.work()
        return jobs

    def work(self):
        worker = BurstWorker([self.queue], connection=self.redis)
        worker.work(burst=True, logging_level="CRITICAL")
        self.redis.delete(worker.key)

    def step(self, client=None):
        """Each step is a new bridge, as after a restart."""
        unpickled = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rq.serializers.DefaultSerializer, "loads", unpickled.append)
            rq_bridge.RqBridge(client or self.client, self.redis, self.name).step()
        assert unpickled == []

    def redrive(self, queued=1):
        task = self.client.dead_letters.redrive(queue=self.name)
        eventually(lambda: self.step() or self.queue.count == queued)
        return task

    def run_until(self, task, state):
        eventually(lambda: self.work() or self.step() or task.refresh().state == state)
        return task.refresh()

    def letters(self):
        return list(self.client.dead_letters.list(queue=self.name))


@pytest.fixture
def site(client):
    broken.clear()
    runs.clear()
    with redis.Redis.from_url(service_url("REDRIVE_TEST_REDIS_URL")) as connection:
        site = Site(client, connection)
        yield site
        for job in site.jobs:
            connection.delete(job.key, f"rq:results:{job.id}")
        site.queue.delete()
        for key in connection.scan_iter(f"*{site.name}*"):
            connection.delete(key)


def test_a_fixed_cause_recovers_and_a_broken_one_is_held(site):
    site.fail("smtp", 25)
    site.fail("template", 25, result_ttl=0)
    site.step()
    groups = site.client.dead_letters.groups(queue=site.name)
    assert {(each.sample_error.type, each.count) for each in groups} == {
        ("ConnectionError", 25),
        ("KeyError", 25),
    }
    assert {letter.name for letter in site.letters()} == {f"{__name__}.send"}

    broken.remove("template")
    task = site.run_until(site.client.dead_letters.redrive(queue=site.name), "paused")
    assert (task.recovered, task.forwarded) == (25, 0)
    assert sum(runs["smtp", n] > 1 for n in range(25)) <= 20
    assert len(site.letters()) == 25

    broken.clear()
    task = site.run_until(task.resume(), "completed")
    assert (task.recovered, task.forwarded, task.failed_again) == (50, 0, 0)
    assert {runs["template", n] for n in range(25)} == {2}
    assert all(job.get_meta() == {"tenant": 7} for job in site.jobs)


def test_a_job_that_was_only_requeued_is_not_recovered_however_long_it_waits(site, server):
    site.fail("smtp")
    site.step()
    task = site.redrive()
    server.advance(timedelta(days=30))
    eventually(lambda: site.step() or "Nobody is consuming" in task.refresh().detail)
    task = task.refresh()
    assert (task.in_flight, task.recovered, task.forwarded) == (1, 0, 0)


def test_a_requeued_job_that_vanishes_is_dead_again(site):
    [job] = site.fail("smtp")
    site.step()
    task = site.redrive()
    job.delete()
    assert site.run_until(task, "completed").failed_again == 1
    assert [letter.error.type for letter in site.letters()] == ["JobGone"]


def test_an_edited_letter_is_refused(site):
    site.fail("smtp")
    site.step()
    site.client.dead_letters.retry(site.letters()[0].id, payload="send('other', 1)")
    site.step()
    assert "undo the edit" in site.letters()[0].error.message
    assert site.queue.count == 0


def test_failures_wait_in_rq_while_redrive_is_away(site, server):
    site.fail("smtp", 2)
    server.stop()
    away = Client(server.address, token=server.token, retry_for=0)
    with away, pytest.raises(UnavailableError):
        site.step(away)
    server.start()
    url = service_url("REDRIVE_TEST_REDIS_URL")
    subprocess.run(
        [sys.executable, rq_bridge.__file__, site.name, "--once", "--redis", url],
        env=clean_environment(REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token),
        check=True,
    )
    assert len(site.letters()) == 2


def test_a_crash_before_the_settlement_does_not_run_the_job_twice(site, server):
    site.fail("smtp")
    site.step()
    broken.clear()
    task = site.client.dead_letters.redrive(queue=site.name)
    [delivery] = site.client.claim(site.name, wait=20)
    rq_bridge.RqBridge(site.client, site.redis, site.name).requeue(delivery)
    site.work()
    server.advance(timedelta(hours=1))
    assert site.run_until(task, "completed").recovered == 1
    assert runs["smtp", 0] == 2
