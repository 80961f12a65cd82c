import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta

import psycopg
import pytest

from redrive.client import AsyncClient, Client, Pace, Worker
from redrive.server.testing import ThrowawayServer
from redrive.server.waiting import long_polls
from redrive.store import tokens
from redrive.store.callers import Caller
from redrive.store.db.database import Database
from redrive.store.db.postgres import Postgres
from tests.support.api import Api, refused
from tests.support.databases import empty_database
from tests.support.processes import ServerProcess
from tests.support.waiting import eventually

LISTENERS = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"


@pytest.fixture
def shared_url():
    with empty_database("postgres") as url:
        yield url


@pytest.fixture
def pair(shared_url):
    with ThrowawayServer(shared_url) as first, ThrowawayServer(shared_url) as second:
        yield first, second


@pytest.fixture
def apis(pair):
    first, second = pair
    with Api(first.address, first.token) as one, Api(second.address, first.token) as other:
        yield one, other


def passes_work_across(one, other, queue):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(other.claim, queue=queue, wait=timedelta(seconds=60))
        eventually(lambda: queue in [each.name for each in one.ListQueues().queues])
        ids = one.enqueue(queue=queue)
        return [each.id for each in waiting.result(timeout=30)] == ids


@pytest.mark.parametrize("homes", ["shared", "separate"])
def test_four_servers_boot_at_once_on_an_empty_database(tmp_path, database_url, homes):
    folders = [tmp_path / (str(number) if homes == "separate" else "one") for number in range(4)]
    with ExitStack() as running, ThreadPoolExecutor(4) as pool:
        servers = [ServerProcess(folder, database_url) for folder in folders]
        for server in list(pool.map(running.enter_context, servers)):
            api = running.enter_context(Api(server.address, server.token))
            assert api.health() == "SERVING" and api.enqueue()
        assert api.counts().pending == 4


def test_wake_ups_cross_servers_and_come_back_after_listen_drops(apis, shared_url, monkeypatch):
    monkeypatch.setattr(long_polls, "_POLL_SECONDS", 600)
    with psycopg.connect(shared_url, autocommit=True) as admin:

        def listeners():
            return {pid for (pid,) in admin.execute(f"SELECT pid {LISTENERS}")}

        eventually(lambda: len(listeners()) == 2)
        assert passes_work_across(*apis, "before")
        dropped = listeners()
        admin.execute(f"SELECT pg_terminate_backend(pid) {LISTENERS}")
        eventually(lambda: len(listeners() - dropped) == 2)
        assert passes_work_across(*apis, "after")


def test_work_still_flows_where_listen_is_forbidden(request, monkeypatch):
    def forbidden(*_):
        raise psycopg.errors.FeatureNotSupported

    monkeypatch.setattr(Postgres, "listen", forbidden)
    monkeypatch.setattr(Postgres, "notify", forbidden)
    assert passes_work_across(*request.getfixturevalue("apis"), "q")


def test_a_client_fails_over_for_calls_watches_and_workers(pair):
    first, second = pair
    with Client([first.address, second.address], token=first.token, retry_for=30) as client:
        with Api(second.address, first.token) as api:
            ids = api.bury(40)
        task = client.dead_letters.redrive(queue="q", pace=Pace(max_rate=100))
        handled = set()
        worker = Worker(client, "q", lambda each: handled.add(each.id), lease=2)
        with ThreadPoolExecutor() as pool:
            running, watching = pool.submit(worker.run), pool.submit(task.wait)
            eventually(lambda: handled)
            first.stop()
            assert watching.result(timeout=60).recovered == 40
            worker.stop()
            running.result()
        assert handled == set(ids)

    async def enqueue():
        async with AsyncClient(f"{first.address}, {second.address}", token=first.token) as client:
            return await client.enqueue("q", b"not safe to repeat")

    assert asyncio.run(enqueue())


def test_two_supervisors_move_each_letter_once(apis):
    one, other = apis
    one.bury(1000)
    id = one.start(unguarded=True, pace={"batch_size": 7, "batch_pause": timedelta(0)})
    assert list(other.WatchRedrive(id=id))[-1].task.moved == other.counts().pending == 1000
    assert len(other.audit("redrive.finish")) == 1


def test_a_revoked_token_loses_its_open_calls_on_every_server(pair, apis):
    first, second = pair
    apis[0].bury(30)
    id = apis[0].start()
    with (
        Api(second.address, first.create_token("ana", "admin")) as ana,
        ThreadPoolExecutor() as pool,
    ):
        watcher = ana.WatchRedrive(id=id)
        next(watcher)
        polls = [pool.submit(ana.claim, queue="idle", wait=timedelta(minutes=1)) for _ in range(3)]
        eventually(lambda: len(ana.ListQueues().queues) == 2)
        tokens.revoke(first.database, Caller("test"), "ana")
        for finish in (lambda: list(watcher), *(poll.result for poll in polls)):
            with refused("UNAUTHENTICATED", saying="revoked"):
                finish()


def test_notices_that_a_pooler_hands_to_a_working_connection_do_not_pile_up(shared_url):
    with closing(Database(shared_url)) as database, database.backend.engine.connect() as pooled:
        # A transaction pooler lends out the very session that LISTEN ran on.
        pooled.exec_driver_sql("LISTEN redrive")
        pooled.exec_driver_sql("NOTIFY redrive")
        pooled.commit()
        assert not pooled.connection.driver_connection._notifies_backlog
