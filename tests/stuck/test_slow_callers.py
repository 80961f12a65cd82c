"""Slow reads, slow hooks and waiting tasks take nothing from other work."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from sqlalchemy import text

from redrive.server.access import authentication
from redrive.server.background import supervisor
from redrive.server.testing import ThrowawayServer
from redrive.store.db.database import reads
from redrive.store.letters import reading
from redrive.store.redrives import runner
from tests.support.api import CANCELLED, PAUSED, Api, refused
from tests.support.waiting import eventually

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
def server(grpc_server):
    grpc_server.start()
    grpc_server.reset()
    return grpc_server


def test_stopping_a_redrive_never_waits_for_searches(api, server, monkeypatch):
    api.bury(30)
    task, over = api.start(), threading.Event()
    monkeypatch.setattr(reading, "list_letters", lambda *_, **__: over.wait(60))
    with ThreadPoolExecutor(20) as pool:
        searches = [pool.submit(api.code_of, "ListDeadLetters") for _ in range(20)]
        try:
            eventually(lambda: server.server.parts.executors.reads.calls.used == 20)
            assert [each.id for each in api.ListRedrives().tasks] == [task]
            assert api.UpdateQueue(name="q", paused=True).queue.paused
            assert api.PauseRedrive(id=task).task.state == PAUSED
            assert api.Cancel(id=task).task.state == CANCELLED
            assert not any(search.done() for search in searches)
        finally:
            over.set()


def test_a_search_stops_when_its_caller_leaves(api, server, backend, monkeypatch):
    ended = threading.Event()

    @reads
    def endless(tx, *_, **__):
        try:
            tx.execute(text(ENDLESS)).one()
        finally:
            ended.set()

    def still_running(tx):
        query = text("SELECT FROM pg_stat_activity WHERE query = :q AND state = 'active'")
        return backend == "postgres" and tx.execute(query, {"q": ENDLESS}).rowcount

    monkeypatch.setattr(reading, "list_letters", endless)
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        api.send("ListDeadLetters", b"", timeout=0.5)
    assert ended.wait(30)
    eventually(lambda: not server.database.run(still_running, write=False))


def test_ordinary_tokens_never_wait_for_a_slow_identity_hook(monkeypatch):
    over = threading.Event()

    def identify(credentials):
        if credentials.token.endswith("sso"):
            over.wait(60)

    with (
        ThrowawayServer(identify=identify) as server,
        Api(server.address, server.token) as api,
        Api(server.address, "rdv_sso") as slow,
        ThreadPoolExecutor(40) as pool,
    ):
        try:
            calls = [pool.submit(slow.is_up) for _ in range(40)]
            eventually(lambda: server.server.parts.executors.hook_for_others.calls.used == 40)
            assert api.enqueue() and not any(call.done() for call in calls)
            monkeypatch.setattr(authentication, "_HOOK_SECONDS", 0.1)
            with refused("UNAVAILABLE", saying="identity function did not answer"):
                slow.ListQueues()
        finally:
            over.set()


def test_waiting_tasks_are_looked_at_ever_less_and_still_hear_of_a_result(api, server, monkeypatch):
    monkeypatch.setattr(supervisor, "_TICK_SECONDS", 0.02)
    api.bury(100, "busy")
    for number in range(20):
        api.bury(1, f"q{number}")
    waiting = [api.start(filter={"queue": f"q{number}"}) for number in range(20)]
    rests = server.server.supervisor._rests
    eventually(lambda: sum(rest > 1 for rest in rests.copy().values()) == 20)

    stepped, step = [], runner.step
    monkeypatch.setattr(runner, "step", lambda *args: stepped.append(args[1]) or step(*args))
    busy = api.start(
        filter={"queue": "busy"}, unguarded=True, pace={"batch_size": 1, "batch_pause": {}}
    )
    api.task_when(busy, moved=100)
    assert len(stepped) < 200
    api.finish(api.claim(queue="q7"))
    eventually(lambda: api.task(waiting[7]).HasField("finished_at"))
