"""The webhook against RFC 9110, RFC 7617 and Standard Webhooks."""

import base64
from datetime import timedelta

import pytest

from redrive.client import InvalidArgumentError, WebhookError, Worker, webhook
from tests.client.test_webhooks import SECRET, delivery, endless, receiving, status, verify

EARLY_HINTS = b"HTTP/1.1 103 Early Hints\r\nlink: </a.css>\r\n\r\n"


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.mark.parametrize("wait", ["0", "1", "Sun, 06 Nov 1994 08:49:37 GMT"])
def test_retry_after_never_shortens_the_backoff(client, server, receiver, wait):
    client.queues.update("hooks", backoff_initial=60)
    client.enqueue("hooks", b"")
    receiver.answer = status(503, {"retry-after": wait})
    with webhook(receiver.url) as hook:
        Worker(client, "hooks", hook).run(until_idle=True)
    server.advance(timedelta(seconds=10))
    assert (len(receiver.requests), client.claim("hooks")) == (1, [])


def test_interim_answers_are_passed_over(receiver):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 100\r\n\r\n" + EARLY_HINTS)
        status(200)(request)

    receiver.answer = answer
    with webhook(receiver.url) as hook:
        hook(delivery())
        hook(delivery())
    assert len({request.port for request in receiver.requests}) == 1


def test_interim_answers_do_not_extend_the_timeout(receiver):
    receiver.answer = endless(b"", EARLY_HINTS, 0.01)
    with webhook(receiver.url, timeout=0.1) as hook, pytest.raises(WebhookError, match="in time"):
        hook(delivery())


@pytest.mark.parametrize(
    ("code", "headers", "connections"),
    [
        (413, {"retry-after": "5"}, 1),
        (421, {}, 2),
        (425, {}, 1),
        (503, {"retry-after": f"Sun, 06 Nov {'9' * 30} 08:49:37 GMT"}, 1),
    ],
)
def test_answers_that_invite_another_try(receiver, code, headers, connections):
    receiver.answer = status(code, headers)
    with webhook(receiver.url) as hook:
        for _ in range(2):
            with pytest.raises(WebhookError):
                hook(delivery())
    assert len({request.port for request in receiver.requests}) == connections


def test_a_user_with_no_password_keeps_the_colon(receiver):
    with webhook(receiver.url.replace("://", "://key@")) as hook:
        hook(delivery())
    assert receiver.requests[0].headers["authorization"].split()[1] == "a2V5Og=="


@pytest.mark.parametrize(
    ("secret", "reason"),
    [
        ("whsk_" + base64.b64encode(bytes(32)).decode(), "asymmetric"),
        ("whpk_" + base64.b64encode(bytes(32)).decode(), "asymmetric"),
        ("not base64, this!", "base64"),
        ("whsec_abcd-_efgh", "base64"),
        (f"{SECRET},{SECRET}", "base64"),
    ],
)
def test_a_secret_that_no_receiver_could_share_is_refused(secret, reason):
    with pytest.raises(InvalidArgumentError, match=reason):
        webhook("http://127.0.0.1/", secret=secret)


@pytest.mark.parametrize("secret", ["whsec_YWJjZA", "YWJjZA==\n", " whsec_YWJj\nZA=="])
def test_padding_and_white_space_do_not_change_a_secret(receiver, secret):
    with webhook(receiver.url, secret=secret) as hook:
        hook(delivery())
    verify(receiver.requests[0], "whsec_YWJjZA==")
