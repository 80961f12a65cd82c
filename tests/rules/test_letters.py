"""What a rule does about dead letters, and when."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import func, select

from chaos.rig.recounter import miscounts
from redrive.client import AsyncClient
from redrive.store.db import schema
from redrive.v1.rules_pb2 import PROBE_RESULT_FAILED, PROBE_RESULT_PASSED, PROBE_RESULT_UNKNOWN
from tests.counts.history import count_all
from tests.rules.world import BAD, DAY, HOUR, MINUTE
from tests.support.api import CANCELLED, COMPLETED
from tests.support.waiting import eventually

SECONDS = timedelta(seconds=15)
COUNTS = ("moved", "remaining", "failed_again", "taken_back", "leading_error_count")


def test_the_wait_doubles_up_to_six_times_and_a_probe_is_one_attempt(world, api):
    world.bury(10)
    world.put()
    world.skip(4 * MINUTE)
    assert world.work() == 0
    world.skip(MINUTE)
    for minutes in (10, 20, 30, 30):
        assert world.work() == 1
        world.skip(SECONDS)
        rule = world.rule
        wait = rule.next_probe_at.ToDatetime() - rule.last_probe_at.ToDatetime()
        assert (wait // MINUTE, rule.last_probe) == (minutes, PROBE_RESULT_FAILED)
        world.skip((minutes - 1) * MINUTE)
        assert world.work() == 0
        world.skip(MINUTE)
    assert list(world.tries.values()) == [1] * 4
    assert world.tasks() == []
    [row] = api.audit(identity="rule:r")
    assert (row.action, '"count": 5' in row.detail) == ("rule.probe", True)


def test_the_last_try_is_saved_for_a_day_even_by_rules_that_overlap(world):
    [id] = world.bury()
    world.put("a")
    world.put("b", filter={"all": True})
    world.wait(20 * HOUR, step=4 * HOUR)
    assert world.tries == {id: 2}
    assert "saved for a day" in world.rule.detail
    world.wait(4 * DAY, step=DAY)
    assert world.tries == {id: 3}
    assert (world.rule.given_up, world.rule.HasField("next_probe_at")) == (1, False)


def test_a_probe_that_died_of_another_error_gets_its_last_try_when_the_outage_ends(world, api):
    world.bury(3, error={"type": "Timeout"})
    world.put()
    world.skip(5 * MINUTE)
    for _ in range(2):  # Under its first fingerprint, and then under its second.
        assert world.work() == 1
        world.skip(SECONDS)
    world.wait(10 * MINUTE)
    assert max(world.tries.values()) == 2
    world.is_down = False
    world.wait(HOUR)
    assert api.counts().done == 3


def test_many_causes_share_twenty_probes(world, api):
    api.Report(queue="q", letters=[{"fingerprint": f"cause-{n}"} for n in range(45)])
    world.put()
    world.wait(5 * MINUTE)
    assert len(world.calls) == 20
    world.is_down = False
    world.wait(20 * MINUTE)
    assert (api.counts().done, len(world.tasks())) == (45, 1)  # For those that died alike.


def test_a_rule_ends_its_held_task_and_untried_letters_keep_their_tries(world, api):
    world.bury(40)
    world.put()
    task = world.probe_passes()
    api.task_when(task, moved=20)
    api.fail(api.claim(11))
    ended = api.task_when(task, state=CANCELLED, in_flight=0)
    assert (ended.started_by, ended.failed_again, ended.taken_back) == ("rule:r", 11, 9)
    spent = select(func.sum(schema.items.c.rule_tries))
    assert world.read(spent) == [(12,)]
    world.wait(10 * MINUTE)
    assert (api.counts().done, world.tasks()[-1].state) == (40, COMPLETED)


def test_what_a_rules_ended_task_stored_for_each_letter_is_deleted_in_time(world, api):
    world.bury(40)
    world.put(filter={"queue": "q", "error_contains": "gateway"})
    task = world.probe_passes()
    api.task_when(task, moved=20)
    api.fail(api.claim(11), "the gateway is slow")
    api.task_when(task, state=CANCELLED, in_flight=0)
    world.wait(30 * MINUTE)
    assert api.counts().done == 40
    before = api.task(task)
    world.skip(31 * DAY)
    world.tidy()
    world.delete_old_outcomes()
    for table in (schema.outcomes, schema.passes, schema.task_letters):
        assert world.read(select(table)) == []
    after = api.task(task)
    assert [getattr(after, name) for name in COUNTS] == [getattr(before, name) for name in COUNTS]


def test_no_change_to_a_letter_or_a_rule_gives_it_new_tries(world, api):
    [id] = world.bury()
    changes = [
        lambda: world.put(every=MINUTE),
        lambda: (api.DeleteRule(name="r"), world.put("other")),
        lambda: (api.Discard(ids=[id]), api.Restore(ids=[id])),
        lambda: api.Edit(edits=[{"id": id, "payload": b"mended"}]),
        lambda: api.Report(queue="q", letters=[{"id": id, "error": BAD}]),
        lambda: (api.Retry(ids=[id]), api.fail(api.claim(), "a new error", non_retryable=True)),
        lambda: (world.server.stop(), world.server.start(), eventually(api.is_up)),
    ]
    world.put()
    for change in changes * 2:
        change()
        world.wait(2 * DAY, step=2 * DAY)
    assert world.tries == {id: 3}


def test_a_paused_queue_is_not_probed_and_a_probe_waits_for_a_worker(world, api):
    world.bury(3)
    api.UpdateQueue(name="q", paused=True)
    world.put()
    world.skip(HOUR)
    assert (api.counts().pending, "is paused" in world.rule.detail) == (0, True)
    api.UpdateQueue(name="q", paused=False)
    for _ in range(3):
        world.skip(HOUR)
    assert (api.counts().pending, "No worker is claiming" in world.rule.detail) == (1, True)
    api.DeleteRule(name="r")
    assert api.PreviewRedrive(filter={"queue": "q"}).count == 3


def test_a_probe_that_a_worker_gives_back_is_an_ordinary_letter_again(world, api):
    world.bury(2)
    world.put()
    world.skip(5 * MINUTE)
    api.settle(api.claim(), release={})
    world.skip(SECONDS)
    world.tidy()
    assert world.rule.last_probe == PROBE_RESULT_UNKNOWN
    assert api.PreviewRedrive(filter={"queue": "q"}).count == 2


def test_a_forwarded_probe_passes_only_on_evidence(world, api):
    world.bury(3)
    world.put()
    world.skip(5 * MINUTE)
    [probe] = api.claim()
    api.settle([probe], forwarded={"destination": "there", "watch_for": MINUTE})
    world.skip(HOUR)
    assert (world.tasks(), "Confirm" in world.rule.detail) == ([], True)
    api.Report(
        queue="q", letters=[{"id": probe.id, "fingerprint": world.rule.causes[0].fingerprint}]
    )
    world.skip(SECONDS)
    assert (world.tasks(), world.rule.last_probe) == ([], PROBE_RESULT_FAILED)
    world.skip(10 * MINUTE)
    [probe] = api.claim()
    api.settle([probe], forwarded={"destination": "there", "watch_for": MINUTE})
    api.Confirm(queue="q", ids=[probe.id])
    world.skip(SECONDS)
    assert (len(world.tasks()), world.rule.last_probe) == (1, PROBE_RESULT_PASSED)
    world.tidy()
    left = select(schema.outcomes).where(schema.outcomes.c.redrive < 0)
    assert world.read(left) == []


def test_a_search_takes_only_its_letters_and_new_causes_are_found(world, api):
    world.is_down = False
    others = world.bury(2, payload=b"other")
    world.put(filter={"queue": "q", "payload_contains": "acme"})
    for error in ({"type": "Timeout"}, BAD):
        world.bury(3, error, payload=b"acme")
        world.wait(10 * MINUTE)
        assert sorted(api.dead_ids()) == sorted(others)


def test_many_servers_run_a_rule_once(world, api):
    world.bury(5)
    world.put()
    world.is_down = False
    with ThreadPoolExecutor(4) as servers:
        for _ in range(2):
            assert world.work() <= 1
            world.server.advance(5 * MINUTE)
            list(servers.map(lambda _: world.run_rules(), range(4)))
    assert (len(world.calls), len(world.tasks())) == (1, 1)


def test_the_server_runs_rules_by_itself(api):
    api.bury(3)
    api.PutRule(name="r", filter={"queue": "q"}, every=timedelta(seconds=1))
    while api.counts().done < 3:
        deliveries = api.claim(wait=timedelta(seconds=30))
        assert deliveries
        api.finish(deliveries)


def test_the_async_client_has_rules_too(server):
    async def put_list_and_delete():
        async with AsyncClient(server.address, token=server.token) as client:
            await client.rules.put("a", all=True, every=60)
            await client.rules.put_for_streams("b", all=True, max_tries=5)
            await client.rules.delete("a")
            return [(rule.name, rule.max_tries) async for rule in client.rules.list()]

    assert asyncio.run(put_list_and_delete()) == [("b", 5)]


def test_the_stored_counts_follow_a_probe(world, server):
    world.bury(3)
    world.put()
    count_all(server.database)
    world.skip(30 * MINUTE)
    assert world.api.counts().pending == 1
    assert not server.database.run(lambda tx: list(miscounts(tx)), write=False)
