import json
import socket
from datetime import timedelta

import pytest

from redrive.server.http import exchange, listener
from redrive.server.settings import Settings
from redrive.store.errors import InvalidArgument
from tests.support import web
from tests.support.api import PENDING, one_batch_of
from tests.support.databases import ONLY_ON_SQLITE
from tests.support.waiting import eventually

pytestmark = ONLY_ON_SQLITE


def connection_to(server):
    host, port = server.settings.http_listen.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def head_of(method, token, length):
    return (
        f"POST /api/redrive.v1.WorkService/{method} HTTP/1.1\r\nhost: x\r\n"
        f"authorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n"
    ).encode()


@pytest.mark.parametrize(
    ("method", "body", "field", "saying"),
    [
        ("Discard", {"filter": {"all": True, "queu": "q"}}, "filter.queu", "which has queue, kind"),
        ("Discard", b'{"filter": {"queue": "a", "queue": "q"}}', "request", "twice"),
        (
            "Discard",
            {"filter": {"errorContains": "a", "error_contains": "b"}},
            "filter.error_contains",
            "twice",
        ),
        ("Unblock", {"filter": []}, "filter", "JSON object"),
        ("Discard", b"[]", "request", "JSON object"),
        ("Discard", b"{", "request", "line 1 column 2"),
        ("Discard", b"\xff", "request", "decode"),
        ("Discard", b"[" * 100_000, "request", "recursion"),
        ("Discard", {"filter": {"kind": "effect"}}, "request", "Invalid enum value"),
        ("Discard", {"filter": {"kind": True}}, "filter.kind", "KIND_MESSAGE"),
        ("Discard", {"reason": "\ud800"}, "request", "surrogate"),
        (
            "Enqueue",
            {"queue": "q", "items": [{"payload": '{"a": 1}'}]},
            "items[0].payload",
            "base64",
        ),
        (
            "Enqueue",
            {"queue": "q", "items": [{"payload": "hello world"}]},
            "items[0].payload",
            "base64",
        ),
        ("Enqueue", {"queue": "q", "items": [{"payload": {"a": 1}}]}, "items[0].payload", "base64"),
        ("Report", b'{"letters": [' + b"{}," * 2_000_000 + b"{}]}", "request", "250,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_request_that_could_be_misread_is_refused(server, api, method, body, field, saying):
    ids = api.bury()
    response = web.post(server, method, body)
    assert (response.status, response.json()["code"]) == (400, 3)
    [violation] = response.json()["details"][1]["fieldViolations"]
    assert violation["field"] == field
    assert saying in violation["description"]
    assert (api.dead_ids(), api.counts().pending) == (ids, 0)


def test_json_as_people_send_it_is_read(server, api):
    api.bury(2)
    for body in (b"", b"\n", b'\xef\xbb\xbf{"pageSize": 5}', b'{"page_size": "5", "filter": null}'):
        assert len(web.post(server, "ListDeadLetters", body).json()["deadLetters"]) == 2
    in_chunks = iter([b'{"queue": "q", "items": [{"payload": "-_8"},', b'{"payload": "+/8=\\n"}]}'])
    ids = web.post(server, "Enqueue", in_chunks).json()["ids"]
    assert [api.letter(id).payload for id in ids] == [b"\xfb\xff"] * 2


@pytest.mark.parametrize(("valid", "length", "status"), [(False, 9, b"401"), (True, 10**9, b"429")])
def test_a_stranger_or_a_huge_request_is_refused_before_its_body(server, valid, length, status):
    with connection_to(server) as connection:
        connection.sendall(head_of("Enqueue", server.token if valid else "rdv_made_up", length))
        assert connection.recv(100).split()[1] == status


def test_a_body_that_never_comes_gives_back_its_memory(server, monkeypatch):
    monkeypatch.setattr(exchange, "_SECONDS_FOR_A_BODY", 0.2)
    with connection_to(server) as connection:
        connection.sendall(head_of("Enqueue", server.token, 100) + b"{")
        assert connection.recv(100).split()[1] == b"400"
    assert server.server.parts.executors.work.bytes.used == 0


def test_a_connection_that_sends_no_request_is_closed(server, monkeypatch):
    monkeypatch.setattr(listener, "_SECONDS_FOR_HEADERS", 0.1)
    with connection_to(server) as connection:
        connection.sendall(b"POST / HT")
        assert connection.recv(100) == b""


def test_a_claim_ends_when_its_caller_leaves(server, api):
    body, taken = b'{"queue": "q", "wait": "50s"}', server.server.parts.executors.work.bytes
    with connection_to(server) as connection:
        connection.sendall(head_of("Claim", server.token, len(body)) + body)
        eventually(lambda: taken.used)
    eventually(lambda: not taken.used, timeout=20)
    [id] = api.enqueue()
    assert api.letter(id).state == PENDING


def test_a_page_elsewhere_cannot_call_with_what_a_browser_adds(server, api):
    ids = api.bury()
    for headers in ({"sec-fetch-site": "same-site"}, {"origin": "http://127.0.0.1:1"}):
        assert web.post(server, "Discard", {"ids": ids}, headers=headers).status == 403
    assert api.dead_ids() == ids


def test_an_unknown_rpc_or_verb_is_named(server):
    base = f"{server.settings.console_url}api/redrive.v1.RecoveryService"
    assert web.request("POST", f"{base}/Nope").json()["code"] == 12
    assert web.request("GET", f"{base}/Discard").status == 405


def test_a_stream_comes_line_by_line_and_ends_with_its_error(server, api):
    api.bury(3)
    request = {"filter": {"queue": "q"}, "unguarded": True}
    request["pace"] = {"batchSize": 1, "batchPause": "3600s"}
    with web.post(server, "Redrive", request, preload_content=False) as response:
        tasks = (json.loads(line) for line in response)
        assert next(each for each in tasks if each["task"]["moved"])["task"]["moved"] == 1
        server.advance(timedelta(hours=1))
        assert next(each for each in tasks if each["task"]["moved"] > 1)["task"]["moved"] == 2
        server.stop()
        assert [*tasks][-1]["error"]["details"][0]["reason"] == "SHUTTING_DOWN"


def test_a_stream_that_is_left_gives_back_its_place(server, api):
    api.bury(2)
    task, watchers = api.start(pace=one_batch_of(1)), server.server.parts.watchers
    with web.post(server, "WatchRedrive", {"id": task}, preload_content=False) as response:
        assert json.loads(response.readline())["task"]["id"] == task
    eventually(lambda: not watchers._open, timeout=4)


@pytest.mark.parametrize(
    "settings",
    [{"http_listen": "0.0.0.0:8051"}, {"console_url": "http://ops.example/"}],
)
def test_plain_text_beyond_loopback_is_refused(settings):
    with pytest.raises(InvalidArgument, match=r"http-listen: .* plain text|console-url: "):
        Settings(**settings).check()
