"""Mixed incidents, with real workers and default settings."""

import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest

from redrive.client import NonRetryableError, Worker
from redrive.v1 import redrives_pb2 as pb
from tests.support.api import COMPLETED, PAUSED, RUNNING
from tests.support.waiting import eventually

ALL = {"all": True}
WAIT = {"wait": timedelta(milliseconds=100)}


def bury_causes(api, causes, queue="q", **request):
    """One letter for each entry, named after its cause."""
    letters = [{"fingerprint": each, "name": each, "error": {"message": each}} for each in causes]
    return [
        result.id
        for start in range(0, len(letters), 1000)
        for result in api.Report(queue=queue, letters=letters[start:][:1000], **request).results
    ]


class Handlers:
    """`broken` holds queues, and pairs of a queue and a cause."""

    def __init__(self, *broken, error=NonRetryableError):
        self.broken, self.error, self.calls = set(broken), error, []

    def letters_seen(self, queue, cause=None):
        return len({id for q, c, id in self.calls if q == queue and cause in (None, c)})

    @contextmanager
    def working(self, client, *queues):
        with ExitStack() as stack:
            for queue in queues:
                worker = Worker(client, queue, lambda each, queue=queue: self._handle(queue, each))
                thread = threading.Thread(target=worker.run)
                thread.start()
                stack.callback(thread.join)
                stack.callback(worker.stop)
            yield

    def _handle(self, queue, delivery):
        self.calls.append((queue, delivery.name, delivery.id))
        if not self.broken.isdisjoint({queue, (queue, delivery.name)}):
            raise self.error("gateway is down")


def by_cause(task):
    return {(group.queue, group.fingerprint): group for group in task.groups}


@pytest.mark.parametrize("error", [NonRetryableError, ConnectionError])
def test_healthy_groups_finish_while_broken_ones_are_held_and_one_resume_recovers_all(
    api, client, error
):
    for _ in range(2):
        bury_causes(api, ["smtp", "bounce", "quota"] * 100, "mail")
        bury_causes(api, ["card", "bank"] * 75, "payments")
    handlers = Handlers("payments", ("mail", "quota"), error=error)
    with handlers.working(client, "mail", "payments"):
        id = api.start(filter=ALL)
        api.task_when(id, state=PAUSED)
        task = eventually(lambda: (now := api.task(id)).held == now.in_flight and now)
        assert handlers.letters_seen("payments") == 20 >= handlers.letters_seen("mail", "quota")
        assert (task.pause_cause, task.recovered) == (pb.PAUSE_CAUSE_FAILING, 400)
        assert "Queue 'payments' is held: 20 of the last 20 first attempts failed" in task.detail
        assert "Cause 'quota' in queue 'mail' is held" in task.detail
        states = [(group.fingerprint, group.state) for group in task.groups]
        assert states[:3] == [(each, pb.GROUP_STATE_HELD) for each in ("quota", "card", "bank")]
        assert {state for _, state in states[3:]} == {pb.GROUP_STATE_FINISHED}
        held = task.groups[0]
        assert "gateway is down" in held.detail and held.sample_error.message == "quota"
        for count in ("moved", "remaining", "recovered", "in_flight", "held"):
            assert sum(getattr(group, count) for group in task.groups) == getattr(task, count)
        assert api.counts("payments").pending == api.counts("mail").pending == 0

        handlers.broken.clear()
        api.ResumeRedrive(id=id)
        task = api.task_when(id, state=COMPLETED)
    assert (task.moved, task.recovered, task.detail) == (900, 900, "")
    outcomes = api.all_of("ListRedriveOutcomes", id=id, page_size=1000)
    assert Counter(each.result for each in outcomes) == {pb.REDRIVE_RESULT_RECOVERED: 900}


@pytest.mark.parametrize(("count", "size"), [(50, 30), (1_500, 1), (320, 21)])
def test_a_wholly_broken_queue_sees_twenty_however_many_causes_it_has(api, client, count, size):
    bury_causes(api, [f"c{number}" for number in range(count) for _ in range(size)])
    handlers = Handlers("q")
    with handlers.working(client, "q"):
        id = api.start()
        task = api.task_when(id, state=PAUSED, held=20)
        assert len({cause for _, cause, _ in handlers.calls}) == len(handlers.calls) <= 20
        assert len(task.groups) == min(count, 100) and task.remaining == count * size - 20
        handlers.broken.clear()
        api.ResumeRedrive(id=id)
        task = api.task_when(id, state=COMPLETED)
    assert task.recovered == count * size
    assert all(group.recovered == group.moved > 0 for group in task.groups)


def test_small_groups_past_the_hundred_largest_are_shown_as_one(api):
    bury_causes(api, [f"c{number}" for number in range(150)] + ["twice"] * 2)
    task = api.task(api.start())
    assert task.group_count == 101
    sizes = [(group.fingerprint, group.moved + group.remaining) for group in task.groups]
    assert {("", 51), ("twice", 2)} < set(sizes)


def test_a_queue_with_many_groups_does_not_hide_another(api):
    bury_causes(api, [f"c{number}" for number in range(150)])
    api.bury(queue="other")
    groups = api.task(api.start(filter=ALL)).groups
    assert Counter(group.queue for group in groups) == {"q": 99, "other": 1}


def test_many_held_causes_are_named_in_one_sentence(api, client):
    bury_causes(api, ["good"] * 40 + [f"c{number}" for number in range(8)] * 30)
    with Handlers(*(("q", f"c{number}") for number in range(8))).working(client, "q"):
        task = api.task_when(api.start(), state=PAUSED)
    assert task.detail.startswith("Causes 'c0', 'c1', 'c2', 'c3', 'c4' and others in queue 'q'")
    assert [group.failing for group in task.groups] == [True] * 8 + [False]


def test_queues_without_a_worker_hold_up_nothing_and_are_named(api, server):
    names = [f"idle{number:02}" for number in range(21)]
    for name in names:
        api.bury(1, queue=name)
    api.bury(500, queue="served")
    api.bury(30, queue="was-last")
    id = api.start(filter=ALL)
    while api.task(id).recovered < 500 + len(names):
        api.finish(api.claim(queue="served", **WAIT))
        if api.task(id).recovered == 500:
            api.finish([each for name in names for each in api.claim(queue=name)])
    task = api.task_when(id, detail="No worker is claiming from queue 'was-last'.")
    assert (task.groups[0].queue, task.groups[0].state) == ("was-last", pb.GROUP_STATE_WAITING)
    server.advance(timedelta(seconds=10))
    task = api.task_when(id, state=PAUSED)
    assert (task.pause_cause, task.held) == (pb.PAUSE_CAUSE_SILENCE, 20)
    assert "'was-last'" in task.detail and api.claim(queue="was-last") == []


def test_a_queue_whose_worker_left_does_not_use_up_the_tasks_room(api, server):
    api.bury(4_500, queue="left")
    api.bury(4_500, queue="stays")
    id = api.start(filter=ALL)
    for queue in ("left", "stays"):
        while by_queue(api.task(id))[queue].recovered < 1_000:
            api.finish(api.claim(queue=queue, **WAIT))
    eventually(lambda: api.counts("left").pending >= 2_000)
    server.advance(timedelta(seconds=5))
    api.claim(1, queue="stays", lease=timedelta(hours=1))
    eventually(lambda: api.counts("stays").pending > 2_500)
    assert api.task(id).state == RUNNING


def by_queue(task):
    return {group.queue: group for group in task.groups}


def deliver_all(api, id):
    delivered = []
    while api.task(id).state == RUNNING:
        held = api.claim(**WAIT)
        api.finish(held)
        delivered += [each.id for each in held]
    return delivered


@pytest.mark.parametrize("ordered", [False, True])
def test_each_group_keeps_its_order_and_an_ordered_queue_keeps_it_past_the_canaries(api, ordered):
    causes = ["b" if place % 10 == 0 else "a" for place in range(1_500)]
    ids = bury_causes(api, causes, ordered=ordered)
    assert ("ordered broker" in api.PreviewRedrive(filter=ALL).detail) == ordered
    assert api.PreviewRedrive(filter={"fingerprint": "a"}).detail == ""
    delivered = deliver_all(api, api.start())
    members = {
        cause: [id for id, c in zip(ids, causes, strict=True) if c == cause] for cause in "ab"
    }
    for group in members.values():
        assert [id for id in delivered if id in set(group)] == group
    if ordered:
        later = set(members["a"][20:] + members["b"][20:])
        assert [id for id in delivered if id in later] == [id for id in ids if id in later]


def test_a_limit_takes_the_oldest_whatever_their_causes(api):
    ids = bury_causes(api, ["a"] * 40 + ["b"] * 40 + ["c"] * 40)
    assert sorted(deliver_all(api, api.start(limit=50))) == sorted(ids[:50])


def test_a_groups_remaining_falls_when_its_letters_are_taken_by_hand(api):
    ids = bury_causes(api, ["a"] * 40 + ["b"] * 40)
    id = api.start()
    api.task_when(id, moved=20)
    api.Discard(ids=ids[-5:])
    assert {cause: g.remaining for (_, cause), g in by_cause(api.task(id)).items()} == {
        "a": 30,
        "b": 25,
    }
    assert len(deliver_all(api, id)) == 75


def test_a_sparse_filter_reaches_letters_beyond_one_look(api):
    first = api.bury(name="rare")
    api.bury(10_500)
    last = api.bury(name="rare")
    assert deliver_all(api, api.start(filter={"name": "rare"})) == first + last


def test_letters_that_move_together_keep_their_groups_whatever_the_fingerprint(api):
    causes = ['a"b', "a\\", "$.é", "1"]
    letters = [{"fingerprint": cause} for _ in range(100) for cause in causes]
    api.Report(queue="q", letters=letters)
    id = api.start()
    eventually(lambda: api.finish(api.claim()) or api.task(id).recovered == 400)
    assert {each.fingerprint: each.recovered for each in api.task(id).groups} == dict.fromkeys(
        causes, 100
    )
