import json
import signal
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from redrive.client.cli.commands import notices as commands
from tests.support.notices import look, make_due


@pytest.fixture
def announce(server, bury):
    def announce(queue):
        look(server, after=timedelta(hours=2))
        bury(queue=queue)
        make_due(server)

    return announce


@pytest.fixture
def chat(monkeypatch):
    """Answers with each of `statuses`, and then with 200. The command's waits are only noted."""
    chat = SimpleNamespace(statuses=[], queues=[], waits=[])
    monkeypatch.setattr(commands, "time", SimpleNamespace(sleep=chat.waits.append))

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status = chat.statuses.pop(0) if chat.statuses else 200
            if status == 200 and body["text"]:
                chat.queues.append(body["queue"])
            self.send_response(status)
            if status == 429:
                self.send_header("retry-after", "90")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        chat.url = f"http://127.0.0.1:{receiver.server_port}/secret-path"
        yield chat
        receiver.shutdown()


def test_notices_are_printed_as_text_or_as_json(redrive, announce):
    assert redrive("notices", "--no-follow").out == "No notices.\n"
    announce("jobs")
    announce("[red]\u202e")
    first, second = redrive("notices", "--no-follow").out.splitlines()
    assert "cause.new" in first and "queue 'jobs'" in first and "'[red]\\u202e'" in second
    [record] = redrive("notices", "--no-follow", "--after", 1, "--json").records
    assert (record["position"], record["queue"]) == (2, "[red]\u202e")
    assert redrive("notices", "--after", 1, "-n", 1).code == 2


def test_notices_follows_until_ctrl_c(spawn, announce):
    announce("old")
    process = spawn("notices", "--json")
    assert json.loads(process.stdout.readline())["queue"] == "old"
    announce("new")
    assert json.loads(process.stdout.readline())["queue"] == "new"
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]


def test_notify_outlasts_an_outage_in_order_and_at_the_receivers_pace(redrive, announce, chat):
    def notify(url=chat.url):
        return redrive("notify", "--url", url, "--until-idle", "--json")

    announce("before")
    assert notify().code == notify(f"{chat.url}-too").code == 0
    announce("a")
    announce("b")
    chat.statuses = [429, *[503] * 12]
    result = notify()
    assert chat.queues == ["a", "b"] and "secret-path" not in result.out + result.err
    assert [each["delivered"] for each in result.records] == [False] * 13 + [True] * 2
    assert chat.waits[0] == 90 and min(chat.waits) >= 1
    notify(f"{chat.url}-too")
    assert chat.queues == [*"abab"]


def test_a_refusal_stops_notify_and_loses_nothing(redrive, announce, chat):
    redrive("notify", "--url", chat.url, "--until-idle")
    announce("a")
    chat.statuses = [404]
    result = redrive("notify", "--url", chat.url, "--until-idle")
    assert result.code == 1 and "HTTP 404" in result.err
    advice = result.err.split()[-2:]
    assert redrive("notify", "--url", f"{chat.url}-mended", *advice, "--until-idle").code == 0
    assert chat.queues == ["a"]


def test_notify_needs_only_a_workers_token_and_ends_on_sigterm(
    server, spawn, announce, chat, tmp_path
):
    (token := tmp_path / "token").write_text(server.create_token("chat", "worker"))
    process = spawn("notify", "--url", chat.url, "--token-file", token)
    assert "Posting notices" in process.stderr.readline()
    announce("a")
    assert process.stdout.readline() == "Notice 1 delivered\n"
    process.terminate()
    assert (process.wait(), chat.queues) == (0, ["a"])


def test_unsubscribing_removes_the_stream(redrive, client, chat):
    redrive("notify", "--url", chat.url, "--until-idle")
    assert len(list(client.streams.list())) == 1
    for count in (1, 0):
        result = redrive("notify", "--url", chat.url, "--unsubscribe", "--json")
        assert (result.records, list(client.streams.list())) == ([{"count": count}], [])
