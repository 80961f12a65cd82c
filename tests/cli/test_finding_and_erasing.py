import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from redrive.client import Letter, NonRetryableError
from redrive.v1.common_pb2 import Error


def test_suggestions_keep_the_search(redrive, client):
    letters = [Letter('{"a": "it\'s=1"}', "boom")] * 2
    id = client.report("jobs", letters)[0].id
    filter = ["--id", id, "--payload", "it's", "--field", "a=it's=1"]
    suggestions = redrive("groups", *filter).suggestions
    assert suggestions and all(each[-6:] == filter for each in suggestions)
    assert redrive(*suggestions[-1], "--dry-run", "--json").records[0]["count"] == 1
    assert redrive("list", "--field", "a").code == redrive("list", "--id", "").code == 2


def test_a_search_shows_on_a_terminal_that_it_is_working(redrive, bury, monkeypatch):
    bury()
    assert redrive("list", "--payload", "0").err == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    for line in (["list"], ["groups"], ["start", "--dry-run"], ["erase", "--dry-run"]):
        assert "Searching" in redrive(*line, "--payload", "0").err


def test_ctrl_c_cancels_a_search(spawn):
    """The server here is a stand-in, whose search never ends."""
    began, cancelled = threading.Event(), threading.Event()

    def search(request, context):
        context.add_callback(cancelled.set)
        began.set()
        cancelled.wait(60)
        return b""

    methods = {"GroupDeadLetters": grpc.unary_unary_rpc_method_handler(search)}
    service = grpc.method_handlers_generic_handler("redrive.v1.RecoveryService", methods)
    with ThreadPoolExecutor(1) as threads:
        slow = grpc.server(threads, [service])
        port = slow.add_insecure_port("127.0.0.1:0")
        slow.start()
        try:
            process = spawn("groups", "--payload", "x", "--address", f"127.0.0.1:{port}")
            assert began.wait(30)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130 and cancelled.wait(30)
        finally:
            slow.stop(None).wait()


def test_a_redrive_to_another_queue_never_suggests_a_hidden_value(redrive, client, bury, working):
    def refuse(delivery):
        raise NonRetryableError("still broken")

    bury(2)
    client.queues.update("other")
    working(refuse, "other")
    started = redrive("start", "--queue", "jobs", "--payload", "1", "--to-queue", "other", "--yes")
    assert started.code == 3
    assert ["groups", "--queue", "other", "--payload", "1"] in started.suggestions
    [task] = client.redrives.list()
    assert (task.to_queue, task.filter_hidden) == ("other", True)
    assert "--payload '(hidden)' --to-queue other" in redrive("receipt", task.id).out
    client.report("jobs", Letter("(hidden)", "boom"))
    assert redrive("watch", task.id).suggestions == [["receipt", task.id]]


def test_erase_takes_what_it_counted_and_says_what_it_left(redrive, client, bury, block, answering):
    block("s", queue="jobs")
    client.streams.skip("s", 2)
    dead, discarded, pending = bury(3)
    client.dead_letters.discard(discarded)
    client.dead_letters.retry(pending)
    assert redrive("erase", "--yes").code == redrive("erase", "--queue", "jobs").code == 2
    late = []
    answering("y\n", lambda: late.extend(bury()))
    result = redrive("erase", "--queue", "jobs")
    asked = " ".join(result.err.split())
    for said in ("Erase 3 items?", "never be done: 2", "still hold them: 1", "have changed: 1"):
        assert said in asked
    assert result.code == 1 and [each.id for each in client.dead_letters.list()] == late
    shown = redrive("show", dead).out
    assert "were erased" in shown and "Payload," not in shown
    assert redrive("erase", *late, "--yes", "--json").records[0]["count"] == 1
    assert redrive("status", "--json").records[0]["erased"] == 4
    assert redrive("erase", dead, "--yes").code == 8


def test_a_note_is_shown_as_text_with_its_group(redrive, bury):
    bury(fingerprint="g")
    assert redrive("note", "g", "[b]ask Ana\x1b[2J", "--reason", "handover").code == 0
    for line in (["groups"], ["start", "--all", "--dry-run"]):
        assert "ago: [b]ask Ana\\x1b[2J" in redrive(*line).out
    assert "Check its id" in redrive("note", "typo", "text").out
    assert redrive("note", "g").code == 2
    assert redrive("note", "g", "--clear", "--json").records[0]["note"] is None
    assert "Ana" not in redrive("groups").out


@pytest.fixture
def viewed(server, client, bury, block, monkeypatch):
    error = Error(type="Declined", message="HTTP 503 for secret", trace="secret")
    ids = bury(2, error=error, headers={"card": "secret"})
    task = client.dead_letters.redrive(queue="jobs").pause()
    block("s")
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("v", "viewer"))
    return ids[0], task.id


def test_a_viewer_is_told_once_how_to_see_more(redrive, viewed):
    letter, task = viewed
    for line in (
        *(["groups"], ["list"], ["show", letter], ["list", "--error", "x"]),
        *(["streams", "blocked"], ["streams", "blocked", "s"], ["receipt", task], ["watch", task]),
    ):
        result = redrive(*line)
        printed = result.out + result.err
        assert printed.count("--see-errors") == 1 and "secret" not in printed, line
    shown = redrive("show", letter).out
    assert "card: (hidden)" in shown and "503 (hidden)" in shown
    assert "Group" in redrive("streams", "blocked").out
    assert redrive("groups", "--json").err == ""
