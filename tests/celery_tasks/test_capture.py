"""Which endings of a task become letters, and what those say."""

import pytest

from tests.bridges.watching import count, dead_letters
from tests.celery_tasks.deployment import on_one_broker
from tests.support.waiting import eventually

JSON = {"content_type": "application/json", "content_encoding": "utf-8"}


def causes(letters):
    return sorted((each.name, each.error.type) for each in letters)


def fail_in_every_way(shop):
    """Returns what should arrive. No pool is needed for these."""
    shop["plain"].delay(1)
    # On Redis, a process that has not yet published to this topic exchange would drop the retry.
    shop["autoretried"].apply_async((1,), queue=shop.mail, routing_key="mail.eu")
    shop["retried"].delay(1)
    shop["polls"].delay("secret")
    shop["declined"].delay(1)
    shop["rejects"].delay()
    shop["rejects"].delay(requeue=True)  # It was acknowledged as it started, so nothing requeues.
    shop["late"].delay()
    shop["customized"].delay()
    shop["fine"].apply_async(expires=-1)
    shop["fine"].apply_async(countdown=0.2, expires=0.1)
    shop.app.send_task("renamed")
    shop.publish(shop.work, b"{", headers={"task": "plain", "id": "1"}, **JSON)
    shop.publish(shop.work, b"x", headers={"task": "plain", "id": "2"}, content_type="text/csv")
    zipped = {"task": "plain", "id": "3", "compression": "application/x-gzip"}
    shop.publish(shop.work, b"\xff", headers=zipped, **JSON)
    shop.publish(shop.work, b'{"hello": 1}', **JSON)
    return [
        ("", "NotATask"),
        ("autoretried", "ConnectionError"),
        ("customized", "LookupError"),
        ("declined", "CardDeclined"),
        *[("fine", "TaskRevokedError")] * 2,
        ("late", "ValueError"),
        ("plain", "ContentDisallowed"),
        ("plain", "DecodeError"),
        ("plain", "ValueError"),
        ("plain", "error"),
        ("polls", "MaxRetriesExceededError"),
        *[("rejects", "Reject")] * 2,
        ("renamed", "NotRegistered"),
        ("retried", "TimeoutError"),
    ]


def all_letters(shop, client, expected):
    """Once a last failure has made the same trip, so that one too many would be seen."""
    eventually(lambda: count(client, "dead") >= expected)
    shop.app.send_task("last")
    eventually(lambda: list(client.dead_letters.list(queue="q", name="last")))
    return [each for each in dead_letters(client, count(client, "dead")) if each.name != "last"]


def test_each_final_failure_arrives_once_with_its_real_error(shop, client):
    expected = fail_in_every_way(shop)
    letters = all_letters(shop, client, len(expected))
    assert causes(letters) == expected

    by_name = {each.name: each for each in letters}
    declined, retried = by_name["declined"].error, by_name["retried"].error
    assert declined.message == "declined with do_not_honor"
    assert 'raise CardDeclined("4242"' in declined.trace
    assert retried.message == "the bank is slow"
    assert "in retried" in retried.trace
    assert by_name["polls"].error.message == "Can't retry polls"
    assert by_name["rejects"].error.message == "out of stock"
    assert by_name["autoretried"].failures[-1].attempt == 3
    assert (len(shop.runs("own request")), len(shop.runs("own base"))) == (1, 1)


@on_one_broker
def test_a_child_that_is_stopped_makes_a_letter_unless_its_task_is_requeued(shop, client):
    shop.mend("requeued")
    shop["requeued"].delay("killed")
    shop["killed"].delay()
    shop["exits"].delay()
    shop["sleeps"].apply_async(soft_time_limit=1)
    shop["sleeps"].apply_async(time_limit=1)
    eventually(lambda: len(shop.runs("passed")) == 2)
    letters = all_letters(shop, client, 4)
    assert causes(letters) == [
        ("exits", "SystemExit"),
        ("killed", "WorkerLostError"),
        ("sleeps", "SoftTimeLimitExceeded"),
        ("sleeps", "TimeLimitExceeded"),
    ]
    assert all(each.error.message.startswith(each.name) for each in letters if each.name != "exits")
    assert any("time.sleep(60)" in each.error.trace for each in letters)


@on_one_broker
def test_what_will_run_again_or_was_meant_is_no_letter(shop, client):
    revoked = shop["fine"].s()
    shop.app.control.revoke(revoked.freeze().id, reply=True, limit=1, timeout=30)
    revoked.delay()
    shop.mend("passes_second_time", "requeued", "ignores")
    shop["passes_second_time"].delay()
    shop["requeued"].delay("rejected")
    shop["ignores"].delay()
    shop["private"].delay()
    eventually(lambda: len(shop.runs("passed")) == 5 and shop.runs("failed"))
    assert all_letters(shop, client, 0) == []
    assert shop.runs("passed", "fine") == []


@on_one_broker
def test_no_name_header_or_error_holds_an_argument(shop, client):
    for task in ("polls", "gives_up"):
        shop[task].apply_async(("hunter2",), shadow="for hunter2", headers={"tenant": "acme"})
    for letter in dead_letters(client, 2):
        assert b"hunter2" in letter.payload and "Can't retry" in letter.error.trace
        assert "hunter2" not in f"{letter.name} {letter.headers} {letter.error}"
        assert (letter.headers["tenant"], letter.headers["celery.queue"]) == ("acme", shop.work)


@pytest.mark.parametrize(
    ("idle_shop", "pool"), [("redis", "threads"), ("rabbitmq", "solo")], indirect=["idle_shop"]
)
def test_pools_that_do_not_fork(idle_shop, pool, client, bridging):
    shop = idle_shop
    shop["late"].apply_async(expires=0.001)  # With no worker, RabbitMQ would drop it.
    with shop.worker(pool), bridging(shop.broker()):
        expected = sorted([*fail_in_every_way(shop), ("late", "TaskRevokedError")])
        assert causes(all_letters(shop, client, len(expected))) == expected
        shop.mend("autoretried")
        task = client.dead_letters.redrive(queue="q", name="autoretried").wait()
        assert task.recovered == 1

        client.dead_letters.discard(queue="q")
        shop["has_broken_hook"].delay()
        [letter] = dead_letters(client, 1)
        assert letter.error.type == "OSError"
        assert "LookupError: no price" in letter.error.trace
