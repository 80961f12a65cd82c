"""What a redriven task is given, and when it counts as recovered."""

import json
from datetime import UTC, datetime
from decimal import Decimal

from celery import chord, group

from tests.bridges.watching import dead_letters, reaches, redrive_all
from tests.celery_tasks.deployment import on_one_broker
from tests.support.waiting import eventually


def redriven(client, **filter):
    return client.dead_letters.redrive(queue="q", **filter).wait()


def test_it_runs_with_its_exact_arguments_id_queue_and_priority(shop, client):
    args = [[1, "zoë"], Decimal("1.10"), datetime(2030, 1, 2, tzinfo=UTC), 2**70, b"\xff"]
    mail = {"queue": shop.mail, "routing_key": "mail.eu", "priority": 5}
    ways = [{}, {"serializer": "pickle"}, {"compression": "gzip"}, mail]
    ways.append({"serializer": "pickle", "compression": "bzip2", "countdown": 0.01})
    results = [
        shop["plain"].apply_async(args, {"a": None}, headers={"tenant": "acme"}, **way)
        for way in ways
    ]
    letters = dead_letters(client, 5)
    assert sorted(each.headers["celery.queue"] for each in letters) == [shop.mail] + [shop.work] * 4
    shop.mend("plain")
    assert redriven(client).recovered == 5

    def seen(event):
        names = ("id", "args", "kwargs", "priority")
        return {(*map(run.get, names), run["headers"]["tenant"]) for run in shop.runs(event)}

    assert seen("passed") == seen("failed")
    assert all("[[1, 'zoë'], Decimal('1.10')" in run["args"] for run in shop.runs("passed"))
    eventually(
        lambda: (
            [each.backend.get_task_meta(each.id, cache=False)["status"] for each in results]
            == ["SUCCESS"] * 5
        )
    )


def test_each_redrive_has_a_fresh_retry_budget_and_stays_one_letter(shop, client):
    # Its retry goes to another queue, and is serialized afresh.
    shop["retried"].apply_async((1,), {"queue": shop.mail}, queue=shop.work)
    shop["autoretried"].delay()
    ids = {letter.id for letter in dead_letters(client, 2)}
    shop.reset()
    redrive_all(client)
    eventually(lambda: len(shop.runs("failed")) == 5)
    letters = dead_letters(client, 2)
    assert {(each.id, len(each.failures)) for each in letters} == {(id, 2) for id in ids}
    assert [run["retries"] for run in shop.runs("failed", "autoretried")] == [0, 1, 2]
    shop.mend("retried", "autoretried")
    assert redriven(client).recovered == 2


@on_one_broker
def test_a_retry_on_another_queue_is_still_the_same_letter(shop, client):
    shop["retried"].delay()
    [letter] = dead_letters(client, 1)
    client.dead_letters.retry(letter.id, payload=json.dumps([[], {"queue": shop.mail}, {}]))
    eventually(lambda: len(shop.runs("failed")) == 4)
    [again] = dead_letters(client, 1)
    assert (again.id, len(again.failures)) == (letter.id, 2)


def test_an_expired_task_that_is_redriven_late_runs(shop, client):
    expired = shop["fine"].apply_async((7,), expires=-1)
    shop["plain"].apply_async(expires=3600)
    dead_letters(client, 2)
    shop.mend("plain")
    assert redriven(client).recovered == 2
    [run] = shop.runs("passed", "fine")
    assert run["args"] == "[7]" and run["id"] != expired.id


@on_one_broker
def test_a_task_of_protocol_1_gets_a_fresh_budget_too(shop, client):
    fields = {"task": "autoretried", "id": "old", "args": [3], "kwargs": {}, "retries": 2}
    shop.publish(shop.work, fields, serializer="json")
    dead_letters(client, 1)
    shop.mend("autoretried")
    assert redriven(client).recovered == 1
    assert [(run["id"], run["args"], run["retries"]) for run in shop.runs("passed")] == [
        ("old", "[3]", 0)
    ]


@on_one_broker
def test_only_a_task_that_finished_its_work_is_recovered(shop, client):
    shop["ignores"].delay()
    shop["replaces"].delay()
    shop.app.send_task("renamed")
    dead_letters(client, 3)
    shop.mend("ignores", "replaces")
    task = redriven(client)
    assert (task.recovered, task.failed_again) == (1, 2)
    assert {each.error.type for each in dead_letters(client, 2)} == {"Ignore", "NotRegistered"}


@on_one_broker
def test_a_chain_goes_on_and_a_group_gets_its_member(shop, client):
    plain, fine = shop["plain"], shop["fine"]
    (fine.s("a") | plain.s() | fine.s("last step")).delay()
    (plain.s("b") | group(fine.s(), fine.s()) | fine.s("after the group")).delay()
    chord([fine.s("c")], plain.s()).delay()
    group(plain.s("d"), fine.s("e")).delay()
    dead_letters(client, 4)
    shop.mend("plain")
    assert redriven(client).recovered == 4
    wanted = {"['a', 'last step']", "[['b', 'b'], 'after the group']"}
    eventually(lambda: wanted <= {run["args"] for run in shop.runs("passed", "fine")})


@on_one_broker
def test_a_member_of_a_chord_is_not_sent_unless_it_is_taken_out(shop, client):
    plain, fine = shop["plain"], shop["fine"]
    chord([plain.s(1), fine.s(2)], fine.s("body")).delay()
    chord([plain.s(3) | fine.s(), fine.s(4)], fine.s("body")).delay()
    chord([plain.s(5).set(serializer="pickle"), fine.s(6)], fine.s("body")).delay()
    assert {each.headers["celery.chord"] for each in dead_letters(client, 3)} == {"true"}
    shop.mend("plain")
    task = redriven(client)
    assert (task.recovered, task.failed_again, shop.runs("passed", "plain")) == (0, 3, [])
    letters = dead_letters(client, 3)
    assert {each.error.type for each in letters} == {"PartOfChord"}

    [first] = [each for each in letters if each.payload.startswith(b"[[1]")]
    client.dead_letters.retry(first.id, payload="[[1], {}, {}]")
    reaches(client, done=1, dead=2)


@on_one_broker
def test_a_member_of_a_chord_that_was_sent_unawares_is_not_confirmed(shop, client):
    member = shop["fine"].s().set(headers={"redrive-stamp": "x"}, serializer="pickle")
    member.apply_async(chord=shop["fine"].s(), group_id=shop.prefix)
    assert dead_letters(client, 1)[0].error.type == "PartOfChord"
