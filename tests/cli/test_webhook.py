import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

SECRET = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQ="


@pytest.fixture
def url():
    """A receiver that checks the signature, and answers with the status in the payload."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.send_response(Webhook(SECRET).verify(body, dict(self.headers))["status"])
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{receiver.server_port}"
        receiver.shutdown()


def test_it_delivers_signed_requests_and_reports_each(redrive, client, url, monkeypatch):
    monkeypatch.setenv("REDRIVE_WEBHOOK_SECRET", SECRET)
    good, bad = client.enqueue_many("hooks", ['{"status": 204}', '{"status": 410}'])
    result = redrive("webhook", "--queue", "hooks", "--url", url, "--until-idle", "--json")
    assert {each["id"]: each["delivered"] for each in result.records} == {good: True, bad: False}
    assert [letter.id for letter in client.dead_letters.list()] == [bad]


def test_an_empty_secret_does_not_mean_unsigned(redrive, url, monkeypatch):
    monkeypatch.setenv("REDRIVE_WEBHOOK_SECRET", "")
    assert redrive("webhook", "--queue", "hooks", "--url", url, "--until-idle").code == 2
