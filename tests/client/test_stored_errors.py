"""What is stored of an error that was wrapped, chained or grouped."""

import asyncio
from datetime import timedelta
from types import SimpleNamespace

import pytest

from redrive.client import NonRetryableError, RetryableError, Worker
from redrive.client.values.error_text import describe


def caused(outer, cause, how="__cause__"):
    setattr(outer, how, cause)
    return outer


def group(*errors):
    return ExceptionGroup("several", errors)


def circular():
    first, second = ValueError("a"), KeyError("b")
    return caused(first, caused(second, first))


def test_errors_inside_task_groups_keep_their_own_groups(client):
    errors = {"a": KeyError("sku"), "b": OSError("gone"), "c": NonRetryableError("bad card")}

    async def fail(error):
        raise error

    async def handler(delivery):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(fail(errors[delivery.text]))

    client.queues.update("jobs", max_attempts=3, backoff_initial=0.001)
    client.enqueue_many("jobs", list(errors))
    while client.queues.get("jobs").counts.dead < 3:
        Worker(client, "jobs", handler).run(until_idle=True)
    assert len(list(client.dead_letters.groups())) == 3
    stored = {(each.error.type, each.attempts) for each in client.dead_letters.list()}
    assert stored == {("KeyError", 3), ("OSError", 3), ("NonRetryableError", 1)}


REAL = KeyError("sku")


@pytest.mark.parametrize(
    ("error", "stored"),
    [
        (group(group(REAL)), "KeyError: 'sku'"),
        (group(NonRetryableError("no"), REAL), "KeyError: 'sku'"),
        (group(OSError("x"), REAL), "KeyError: 'sku'"),
        (caused(NonRetryableError(), REAL), "KeyError: 'sku'"),
        (NonRetryableError(REAL), "KeyError: 'sku'"),
        (caused(RetryableError(), group(REAL), "__context__"), "KeyError: 'sku'"),
        (caused(OSError("failed"), REAL), "OSError: failed; caused by KeyError: 'sku'"),
        (
            caused(OSError("failed"), caused(ValueError("x"), REAL, "__context__")),
            "OSError: failed; caused by KeyError: 'sku'",
        ),
        (caused(OSError("no 'sku'"), REAL), "OSError: no 'sku'"),
        (caused(caused(OSError("x"), REAL, "__context__"), None), "OSError: x"),
        (caused(TimeoutError(), asyncio.CancelledError()), "TimeoutError: "),
        (circular(), "ValueError: a; caused by KeyError: 'b'"),
    ],
)
def test_the_real_error_is_stored(error, stored):
    described = describe(error)
    assert f"{described.type}: {described.message}" == stored


def test_a_group_is_as_retryable_as_its_members(client, server):
    errors = {
        "dead": group(NonRetryableError(), group(KeyError())),
        "soon": group(NonRetryableError(), OSError()),
        "late": group(RetryableError(retry_after=0), RetryableError(retry_after=7_200)),
    }

    def handler(delivery):
        raise errors[delivery.text]

    client.queues.update("jobs", backoff_initial=60)
    client.enqueue_many("jobs", list(errors))
    worker = Worker(client, "jobs", handler, is_permanent=lambda error: isinstance(error, KeyError))
    worker.run(until_idle=True)
    server.advance(timedelta(hours=1))
    assert [each.payload for each in client.dead_letters.export()] == [b"dead"]
    assert [each.text for each in client.claim("jobs", max_deliveries=3)] == ["soon"]


@pytest.mark.parametrize(
    ("message", "url", "stored"),
    [
        (
            "timed out",
            "https://ada:secret@pay.example:8443/x?key=1",
            "timed out (https://pay.example:8443)",
        ),
        ("", "http://mail.example/", "(http://mail.example)"),
        ("503 from pay.example", "https://pay.example/x", "503 from pay.example"),
        ("timed out", "not a URL", "timed out"),
    ],
)
def test_an_http_clients_error_names_the_host_that_its_message_leaves_out(message, url, stored):
    error = OSError(message)
    error.request = SimpleNamespace(url=url)
    assert describe(error).message == stored
