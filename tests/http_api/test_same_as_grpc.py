"""Every RPC, from every role, over both transports."""

import json
import re
from datetime import timedelta

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from grpc_status import rpc_status

from tests.support import notices, web
from tests.support.api import METHODS, PAUSED, Api, request_for

HOUR = timedelta(hours=1)
ERROR = {"type": "Declined", "message": "HTTP 502 for order 7", "trace": "at pay()"}
# These differ from one run to the next. Ids are numbered as they first appear.
VARYING = re.compile(r"At$|Token$|^receipt$|^url$|^longest|^histogram(Start|End)$|^now$|Id$")
ID = re.compile(r"\b[0-9a-f]+-[0-9a-f]{12}\b|\bs[0-9a-f]+-\d+\b")


def calls_in(server, api):
    """Builds a world, and returns a call of every RPC that can succeed in it."""
    api.bury(queue="q", error={"type": "Earlier"})
    notices.make_due(server)
    dead = api.bury(6, error=ERROR, headers={"tenant": "acme"}, payload=b"\xff{}")
    api.enqueue(2, "live")
    held = api.claim(2, "live", lease=HOUR)
    api.subscribe("s", "log", "ordered", events=3)
    api.subscribe("t", "log", "parking")
    for queue in ("ordered", "parking"):
        api.fail(api.claim(1, queue), non_retryable=True)
    api.bury(2, "slow")
    slowly = {"batch_size": 1, "batch_pause": HOUR}
    task = api.start(filter={"queue": "slow"}, pace=slowly, unguarded=True)
    api.task_when(task, moved=1)
    api.PauseRedrive(id=task)
    api.task_when(task, state=PAUSED)
    q = {"queue": "q"}
    return [
        ("WatchNotices", {"after": 0, "end_when_caught_up": True}),
        *((name, {}) for name in ("ListRedrives", "ListBlocked", "ListStreams", "ListQueues")),
        *((name, {"filter": q}) for name in ("ListDeadLetters", "ExportDeadLetters")),
        ("ListDeadLetters", {}),
        ("ListDeadLetters", {"filter": {"queue": ""}}),
        ("ListDeadLetters", {"filter": q | {"error_contains": "order"}}),
        ("GetDeadLetter", {"id": dead[0]}),
        ("GetDeadLetter", {"id": "missing"}),
        ("GroupDeadLetters", {"filter": q}),
        ("PreviewRedrive", {"filter": q}),
        ("Retry", {"ids": dead[:1], "payload": b"\0\xfe", "reason": "é\n"}),
        ("Discard", {"ids": dead[1:3]}),
        ("Restore", {"ids": dead[1:2]}),
        ("MarkLost", {"ids": dead[1:2]}),
        ("Edit", {"edits": [{"id": dead[3], "payload": b""}]}),
        ("Revert", {"ids": dead[3:4]}),
        ("Erase", {"ids": dead[4:5]}),
        ("SetGroupNote", {"fingerprint": "abc", "queue": "q", "note": "known"}),
        ("Redrive", {"filter": {"queue": "slow"}, "unguarded": True, "detach": True}),
        ("WatchRedrive", {"id": task, "end_on_pause": True}),
        *((name, {"id": task}) for name in ("GetRedrive", "ListRedriveOutcomes", "PauseRedrive")),
        ("UpdateRedrive", {"id": task, "pace": {"max_rate": 0.001}}),
        *((name, {"id": task}) for name in ("ResumeRedrive", "Cancel", "ResumeRedrive")),
        ("GetEvent", {"source": "log", "position": 1}),
        ("Skip", {"name": "t", "position": 1}),
        ("Unblock", {"names": ["s"]}),
        ("Reset", {"names": ["t"]}),
        ("Prioritize", {"names": ["s"], "priority": -3}),
        ("TrimSource", {"source": "log", "through_position": 2**62}),
        ("PutRule", {"name": "r", "filter": q | {"error_contains": "none"}, "every": HOUR}),
        ("PutRule", {"name": "r"}),
        ("DeleteRule", {"name": "r"}),
        ("ListRules", {}),
        ("GetCaller", q),
        ("CreateSignInLink", {}),
        ("GetQueue", {"name": "q"}),
        ("UpdateQueue", {"name": "q", "backoff": {"initial": timedelta(milliseconds=1500)}}),
        ("Enqueue", {"queue": "q", "items": [{"payload": b"\xfb\xff", "headers": {"a_b": "c"}}]}),
        *((name, q | {"letters": [{"error": ERROR}]}) for name in ("Report", "CheckReport")),
        ("Append", {"source": "log", "events": [{"payload": b"e"}]}),
        ("Subscribe", {"streams": [{"name": "u", "source": "log", "queue": "more"}]}),
        ("Unsubscribe", {"names": ["u"]}),
        ("Claim", {"queue": "q", "max_deliveries": 5}),
        ("Extend", {"receipts": [held[0].receipt]}),
        ("Settle", {"settlements": [{"receipt": held[0].receipt, "done": {}}]}),
        ("Confirm", {"queue": "live", "ids": [held[1].id]}),
        ("ObserveBroker", q),
        ("ListAuditEvents", {}),
        ("WatchNotices", {"after": 0, "latest": 1}),
    ]


def over_grpc(server, token, name, request):
    with Api(server.address, token) as api:
        try:
            answer = api.send(name, request.SerializeToString())
            return [
                MessageToDict(each) for each in (answer if hasattr(answer, "cancel") else [answer])
            ]
        except grpc.RpcError as error:
            return MessageToDict(rpc_status.from_call(error))


def over_http(server, token, name, request):
    response = web.post(server, name, MessageToDict(request), token)
    if response.status != 200:
        return response.json()
    is_stream = METHODS[name].server_streaming
    return [
        json.loads(each) for each in (response.data.splitlines() if is_stream else [response.data])
    ]


def steady(value, ids):
    if isinstance(value, dict):
        if "moved" in value:
            # How fast it has lately moved depends on the clock.
            value = {name: each for name, each in value.items() if name not in ("rate", "timeLeft")}
        return {
            name: "varies" if VARYING.search(name) else steady(each, ids)
            for name, each in sorted(value.items())
        }
    if isinstance(value, list):
        return [steady(each, ids) for each in value]
    if isinstance(value, str):
        return ID.sub(lambda id: f"id{ids.setdefault(id[0], len(ids))}", value)
    return value


@pytest.mark.parametrize("role", ["admin", "operator", "viewer", "worker", "confined", "stranger"])
def test_both_transports_give_the_same_answers_and_audit_rows(server, api, role, monkeypatch):
    notices.only_when_asked(monkeypatch)

    def story(send):
        server.reset()
        if role == "confined":
            token = server.create_token(role, "operator", queues=["q", "ordered"])
        else:
            token = "rdv_made_up" if role == "stranger" else server.create_token(f"a {role}", role)
        answers = [
            [name, send(server, token, name, request_for(name, fields))]
            for name, fields in calls_in(server, api)
        ]
        return steady([*answers, ["audit", [MessageToDict(row) for row in api.audit()]]], {})

    by_grpc, by_http = story(over_grpc), story(over_http)
    for one, other in zip(by_grpc, by_http, strict=True):
        assert one == other
    succeeded = {name for name, answer in by_http[:-1] if isinstance(answer, list)}
    if role in ("admin", "stranger"):
        assert succeeded == ({*METHODS} if role == "admin" else set())
