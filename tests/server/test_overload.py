import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from redrive.server.waiting import long_polls, watching
from redrive.store import tokens
from redrive.store.callers import Caller
from redrive.store.redrives import progress
from redrive.store.values import HOUR
from redrive.store.work import claims, enqueuing
from redrive.v1 import work_pb2, work_pb2_grpc
from tests.support.api import CANCELLED, Api, refused
from tests.support.waiting import eventually


def test_operator_calls_get_through_while_work_calls_pile_up(api, server, monkeypatch):
    [id] = api.bury()
    flood_over = threading.Event()
    monkeypatch.setattr(server.server.parts.executors.work.calls, "most", 10)

    def stuck(database, caller, *_):
        caller.require()
        flood_over.wait(60)

    monkeypatch.setattr(enqueuing, "enqueue", stuck)
    with ThreadPoolExecutor(15) as pool:
        flood = [pool.submit(api.code_of, "Enqueue") for _ in range(15)]
        eventually(lambda: sum(call.done() for call in flood) == 5)
        assert api.Retry(ids=[id]).results[0].retried and api.health() == "SERVING"
        flood_over.set()
    assert sorted(call.result() for call in flood) == ["OK"] * 10 + ["RESOURCE_EXHAUSTED"] * 5


def test_a_request_past_the_size_limit_is_refused(api):
    with pytest.raises(grpc.RpcError) as refusal:
        api.enqueue(17, payload=b"x" * 2**20)
    assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert api.ListQueues().queues == []


def test_open_streams_and_waiting_claims_are_limited(api, monkeypatch):
    monkeypatch.setattr(watching, "MOST_WATCHERS", 1)
    monkeypatch.setattr(long_polls, "MOST_LONG_POLLS", 0)
    with refused("RESOURCE_EXHAUSTED", saying="claims are waiting"):
        api.claim(wait=timedelta(seconds=1))
    api.bury(30)
    first = api.Redrive(filter={"queue": "q"})
    id = next(first).task.id
    with refused("RESOURCE_EXHAUSTED", saying="progress streams are open"):
        next(api.Redrive(filter={"all": True}))
    assert len(api.ListRedrives().tasks) == 1 and api.start(limit=1) != id
    first.cancel()


def test_watchers_of_one_task_share_one_count(api, monkeypatch):
    api.bury(30)
    id = api.start()
    watchers = [api.WatchRedrive(id=id) for _ in range(200)]
    assert all(next(watcher).task.id == id for watcher in watchers)
    reads, read = [], progress.get
    monkeypatch.setattr(progress, "get", lambda *a, **k: reads.append(1) or read(*a, **k))
    api.Cancel(id=id)
    assert all(list(watcher)[-1].task.state == CANCELLED for watcher in watchers)
    assert len(reads) < 20


def test_work_claimed_for_a_caller_that_hung_up_goes_back_unblamed(api, monkeypatch):
    ids = api.enqueue()
    claimed, hung_up, claim = threading.Event(), threading.Event(), claims.claim

    def slow_to_answer(*args):
        result = claim(*args)
        claimed.set()
        hung_up.wait(30)
        return result

    given_back = long_polls.LongPolls._give_back
    monkeypatch.setattr(
        long_polls.LongPolls, "_give_back", lambda *args: hung_up.set() or given_back(*args)
    )
    monkeypatch.setattr(claims, "claim", slow_to_answer)
    request = work_pb2.ClaimRequest(queue="q", lease={"seconds": 3_600})
    call = work_pb2_grpc.WorkServiceStub(api.channel).Claim.future(request, metadata=api.metadata)
    claimed.wait(30)
    call.cancel()
    assert [(each.id, each.attempt) for each in eventually(api.claim)] == [(ids[0], 1)]


def test_a_token_expires(server):
    identity = tokens.Identity("brief", tokens.Role.VIEWER)
    token = tokens.create(server.database, Caller("test"), identity, lifetime=HOUR)
    with Api(server.address, token) as brief:
        assert brief.is_up()
        server.advance(timedelta(hours=1))
        with refused("UNAUTHENTICATED", saying="expired"):
            brief.ListQueues()


def test_a_burst_of_calls_waits_its_turn_and_is_not_cancelled(api, server):
    stub, backlog_taken = health_pb2_grpc.HealthStub(api.channel), threading.Event()
    api.health()
    server._loop.call_soon_threadsafe(backlog_taken.wait, 30)
    calls = [stub.Check.future(health_pb2.HealthCheckRequest(), timeout=60) for _ in range(3500)]
    backlog_taken.set()
    assert {call.code() for call in calls} == {grpc.StatusCode.OK}
