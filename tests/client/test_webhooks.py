import base64
import logging
import socket
import ssl
import threading
import traceback
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import standardwebhooks
import trustme

from redrive.client import (
    Delivery,
    InvalidArgumentError,
    NonRetryableWebhookError,
    WebhookError,
    Worker,
    webhook,
)
from redrive.v1 import work_pb2

SECRET = "whsec_" + base64.b64encode(b"a shared secret").decode()
PATH = "/hooks/hunter2?key=hunter2"


class Receiving(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(
            SimpleNamespace(
                path=self.path, headers=self.headers, body=body, port=self.client_address[1]
            )
        )
        self.server.answer(self)

    def handle(self):
        with suppress(OSError):  # The sender hangs up on the answers that never end.
            super().handle()

    def log_message(self, *_):
        pass


def status(code, headers=None, body=b""):
    def answer(request):
        request.send_response(code)
        for name, value in {"content-length": str(len(body)), **(headers or {})}.items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(body)

    return answer


def endless(start, piece, pause=0):
    def answer(request):
        request.wfile.write(start)
        while not request.server.closing.wait(pause):
            request.wfile.write(piece)

    return answer


@contextmanager
def receiving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiving) as http:
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        http.requests, http.answer, http.closing = [], status(204), threading.Event()
        http.url = f"{'https' if tls else 'http'}://127.0.0.1:{http.server_port}{PATH}"
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        try:
            yield http
        finally:
            http.closing.set()
            http.shutdown()


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def hook(receiver):
    with webhook(receiver.url, secret=SECRET) as hook:
        yield hook


def delivery(**fields):
    return Delivery(work_pb2.Delivery(id="id-1", attempt=1, **fields))


def verify(request, secret=SECRET):
    standardwebhooks.Webhook(secret).verify(request.body, dict(request.headers), json_parse=False)


def test_a_dead_effect_is_retried_under_the_same_key(client, receiver, hook):
    id = client.enqueue("hooks", b"\xff\x00binary", kind="effect")
    worker = Worker(client, "hooks", hook)
    receiver.answer = status(400)
    worker.run(until_idle=True)
    [letter] = client.dead_letters.effects.list()
    assert (letter.attempts, letter.error.type) == (1, "NonRetryableWebhookError")
    receiver.answer = status(200)
    client.dead_letters.retry(id)
    worker.run(until_idle=True)
    assert [request.headers["idempotency-key"] for request in receiver.requests] == [id, id]
    assert (receiver.requests[1].path, receiver.requests[1].body) == (PATH, b"\xff\x00binary")
    verify(receiver.requests[1])
    assert client.queues.get("hooks").counts.done == 1


def test_a_stream_blocks_on_a_refusal_and_goes_on_in_order(client, receiver, hook):
    client.streams.subscribe("webhook-1", source="account", queue="hooks")
    client.append("account", ["a", "b", "c"])
    receiver.answer = lambda request: status(400 if len(receiver.requests) == 2 else 200)(request)
    worker = Worker(client, "hooks", hook)
    worker.run(until_idle=True)
    assert [stream.blocked_position for stream in client.streams.blocked()] == [2]
    client.streams.unblock(stream_pattern="^webhook-")
    worker.run(until_idle=True)
    assert [each.headers["redrive-position"] for each in receiver.requests] == ["1", "2", "2", "3"]


def test_the_queue_waits_as_long_as_the_receiver_asks(client, server, receiver, hook):
    client.enqueue("hooks", b"")
    receiver.answer = status(429, {"retry-after": "3600"})
    Worker(client, "hooks", hook).run(until_idle=True)
    server.advance(timedelta(minutes=59))
    assert client.claim("hooks") == []
    server.advance(timedelta(minutes=2))
    assert client.claim("hooks")[0].attempt == 2


def test_the_stored_error_is_short_and_holds_no_secret(client, receiver, hook, caplog):
    id = client.enqueue("hooks", b"")
    receiver.answer = endless(b"HTTP/1.1 400 hunter2\r\nbad header\r\n\r\n", PATH.encode())
    with caplog.at_level(logging.DEBUG):
        Worker(client, "hooks", hook).run(until_idle=True)
    error = client.dead_letters.get(id).error
    assert error.message == "the receiver answered HTTP 400 Bad Request"
    assert "hunter2" not in f"{error} {caplog.text}"


@pytest.mark.parametrize(
    ("code", "error"),
    [(code, WebhookError) for code in (408, 429, 500, 503, 599)]
    + [(code, NonRetryableWebhookError) for code in (301, 307, 400, 404, 410)],
)
def test_what_each_status_means(receiver, hook, code, error):
    receiver.answer = status(code, {"location": receiver.url})
    with pytest.raises(error) as raised:
        hook(delivery())
    assert (raised.value.status, len(receiver.requests)) == (code, 1)


def test_retry_after_in_both_forms(receiver, hook):
    def wait(value):
        receiver.answer = status(503, {"retry-after": value})
        with pytest.raises(WebhookError) as raised:
            hook(delivery())
        return raised.value.retry_after

    later = format_datetime(datetime.now(UTC) + timedelta(hours=10), usegmt=True)
    assert timedelta(hours=9) < wait(later) <= timedelta(hours=10)
    assert wait("120") == timedelta(minutes=2)
    assert wait("9" * 30) == timedelta(days=1)
    assert wait("soon") is wait("9" * 5_000) is None


@pytest.mark.parametrize(
    "answer",
    [endless(b"", b"", 0.02), endless(b"HTTP/1.1 200 OK\r\nx: ", b"y", 0.02)],
    ids=["silent", "dripping headers"],
)
def test_the_timeout_covers_the_whole_answer(receiver, answer):
    receiver.answer = answer
    with webhook(receiver.url, timeout=0.2) as hook, pytest.raises(WebhookError, match="in time"):
        hook(delivery())


@pytest.mark.parametrize(
    "answer",
    [
        endless(b"HTTP/1.1 200 OK\r\n\r\n", b"y" * 4_096),
        endless(b"HTTP/1.1 200 OK\r\ncontent-length: 60000\r\n\r\n", b"y", 0.02),
        endless(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n", b"1\r\ny\r\n", 0.02),
        endless(
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n",
            b"1000\r\n" + b"y" * 4_096 + b"\r\n",
        ),
    ],
    ids=["flood", "drip", "chunked drip", "chunked flood"],
)
def test_a_success_counts_even_if_its_body_never_ends(receiver, answer):
    with webhook(receiver.url, timeout=3_600) as hook:
        receiver.answer = answer
        hook(delivery())
        receiver.answer = status(200)
        hook(delivery())
    assert len({request.port for request in receiver.requests}) == 2


@pytest.mark.parametrize("answer", [status(204), status(200, body=b"thanks")])
def test_connections_are_reused(receiver, hook, answer):
    receiver.answer = answer
    for _ in range(3):
        hook(delivery())
    assert len({request.port for request in receiver.requests}) == 1


def test_a_network_error_is_retried_and_names_no_part_of_the_url():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}{PATH}"
        with webhook(url) as hook, pytest.raises(WebhookError, match="refused") as raised:
            hook(delivery())
    trace = "".join(traceback.format_exception(raised.value))
    assert "hunter2" not in trace
    assert "127.0.0.1" not in trace


def test_an_items_headers_neither_route_nor_sign(receiver, hook):
    headers = {
        "Host": "elsewhere.invalid",
        "Webhook-Signature": "v1,forged",
        "Authorization": "Bearer x",
        "Content-Type": "text/plain\r\nx-injected: 1",
    }
    hook(delivery(headers=headers, name="naïve\r\nx-injected: 2"))
    [request] = receiver.requests
    verify(request)
    assert request.headers.get_all("host") == [f"127.0.0.1:{receiver.server_port}"]
    assert request.headers["authorization"] is request.headers["x-injected"] is None
    assert request.headers["content-type"] == "text/plain%0D%0Ax-injected: 1"
    assert request.headers["redrive-name"] == "na%C3%AFve%0D%0Ax-injected: 2"


def test_rotating_secrets_credentials_and_chosen_headers(receiver):
    other = base64.b64encode(b"the next secret").decode()
    url = receiver.url.replace("://", "://me:p%40ss@")
    options = {"headers": {"X-Fixed": "mine"}, "forward_headers": ["X-Tenant", "x-fixed"]}
    with webhook(url, secret=[SECRET, other], **options) as hook:
        hook(delivery(headers={"x-tenant": "7", "x-fixed": "theirs"}))
    [request] = receiver.requests
    verify(request)
    verify(request, other)
    assert request.headers["authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert (request.headers["x-tenant"], request.headers["x-fixed"]) == ("7", "mine")


def test_https_checks_the_certificate(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with receiving(tls) as receiver:
        with webhook(receiver.url) as hook, pytest.raises(WebhookError, match="CERTIFICATE"):
            hook(delivery())
        with webhook(receiver.url, ca_file=tmp_path / "ca.pem") as hook:
            hook(delivery())
    assert [request.path for request in receiver.requests] == [PATH]


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "ftp://127.0.0.1/hunter2"},
        {"url": "http://127.0.0.1:port/hunter2"},
        {"url": "127.0.0.1/hunter2"},
        {"secret": ""},
        {"secret": []},
        {"secret": "hunter2é"},
        {"headers": {"webhook-id": "hunter2"}},
        {"headers": {"x": "hunter2\n"}},
        {"forward_headers": "Host"},
        {"timeout": 0},
    ],
)
def test_bad_settings_are_refused_without_quoting_them(wrong):
    with pytest.raises(InvalidArgumentError) as refusal:
        webhook(**{"url": "http://127.0.0.1/"} | wrong)
    assert [refusal.value.field] == list(wrong)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
