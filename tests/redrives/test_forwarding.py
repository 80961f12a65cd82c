"""Letters that were handed to a broker: evidence, confirmations and late returns."""

from datetime import timedelta

import pytest

from redrive.v1 import redrives_pb2 as pb
from tests.support.api import COMPLETED, DEAD, DONE, PAUSED, PENDING, RUNNING, Api, invalid
from tests.support.waiting import eventually

MINUTE = timedelta(minutes=1)
TO_THE_BROKER = {"destination": "orders"}


def forward_canary(api, count=200, how=TO_THE_BROKER):
    ids, id = api.bury(count), api.start()
    api.task_when(id, moved=min(count, 20))
    api.settle(api.claim(), forwarded=how)
    return ids, id


def observe(api, *times, **seen):
    now = api.ObserveBroker(queue="q").now
    observation = {"destination": "orders", **dict.fromkeys(times, now), **seen}
    return api.ObserveBroker(queue="q", observations=[observation])


def test_a_letter_counts_as_forwarded_only_after_evidence_and_then_its_whole_watch(api, server):
    _, id = forward_canary(api)
    server.advance(5 * MINUTE)
    assert observe(api, "returns_reported_through").destinations == ["orders"]
    observe(api, "consumed_through", "returns_reported_through")
    server.advance(MINUTE / 2)
    observe(api, "returns_reported_through")
    server.advance(5 * MINUTE)
    task = api.task(id)
    assert (task.moved, task.forwarded) == (20, 0) and "The bridge is gone" in task.detail
    assert observe(api, "returns_reported_through").destinations == []
    assert api.task(id).forwarded == 20
    eventually(lambda: api.task(id).moved > 20)


def test_evidence_covers_only_what_was_forwarded_before_it_and_to_that_place(api, server):
    api.bury(3)
    id = api.start()
    api.task_when(id, moved=3)
    early, elsewhere, late = api.claim()
    api.settle([early], forwarded=TO_THE_BROKER)
    api.settle([elsewhere], forwarded={"destination": "other"})
    then = api.ObserveBroker(queue="q").now
    api.settle([late], forwarded=TO_THE_BROKER)
    observe(api, consumed_through=then)
    server.advance(MINUTE)
    observe(api, "returns_reported_through")
    forwarded = api.all_of("ListRedriveOutcomes", id=id, result=pb.REDRIVE_RESULT_FORWARDED)
    assert [each.id for each in forwarded] == [early.id]


@pytest.mark.parametrize(
    ("seen", "words", "pauses"),
    [
        ({"unattended": True, "backlog": 20}, "Nobody is consuming from 'orders'", True),
        ({"problem": "access\x1b refused"}, "no evidence about 'orders': access refused", True),
        ({"backlog": 12_000}, "a backlog of 12,000", False),
    ],
)
def test_progress_says_what_the_bridge_is_waiting_for(api, server, seen, words, pauses):
    _, id = forward_canary(api)
    observe(api, **seen)
    task = api.task(id)
    [group] = task.groups
    assert group.state == pb.GROUP_STATE_WAITING and group.detail == task.detail
    assert words in task.detail and "Confirm" in task.detail and "--trust-watch" in task.detail
    for _ in range(3):
        server.advance(4 * MINUTE)
        observe(api, **seen)
    assert api.task_when(id, state=PAUSED if pauses else RUNNING).moved == 20


@pytest.mark.parametrize(("backlog", "state"), [(0, PAUSED), (5, RUNNING)])
def test_letters_that_need_a_confirmation_are_never_told_to_trust_the_watch(
    api, server, backlog, state
):
    _, id = forward_canary(api)
    seen = [{"destination": "orders", "backlog": backlog}]
    for _ in range(4):
        server.advance(4 * MINUTE)
        api.ObserveBroker(queue="q", observations=seen, needs_confirmation=True)
    task = api.task_when(id, state=state)
    assert "`redrive lost TASK`" in task.detail and "--trust-watch" not in task.detail
    # Its confirmations may be waiting in the broker.
    server.advance(MINUTE)
    assert api.task(id).detail.endswith(
        "The bridge is gone, so letters forwarded from queue 'q' wait."
    )


def test_a_lost_canary_is_a_failure_and_goes_again_on_a_resume(api, server):
    ids, id = forward_canary(api, 30)
    with Api(server.address, server.create_token("ann", "operator", queues=["other"])) as outsider:
        assert outsider.MarkLost(ids=ids).ids == []
    assert api.MarkLost(ids=ids, dry_run=True).ids == ids[:20]
    assert api.MarkLost(ids=ids, reason="the node died").ids == ids[:20]
    assert api.task_when(id, state=PAUSED).held == 20
    assert api.letter(ids[0]).error.type == "Lost"
    assert api.audit(action="dead_letter.mark_lost")[-1].reason == "the node died"

    api.ResumeRedrive(id=id)
    sent = api.claim(wait=timedelta(seconds=30))
    api.settle(sent, forwarded=TO_THE_BROKER)
    api.Confirm(queue="q", ids=[each.id for each in sent])
    assert api.MarkLost(ids=ids).ids == []


def test_confirmed_letters_are_recovered_and_widen_the_window_at_once(api):
    ids, id = forward_canary(api, 21)
    assert api.Confirm(queue="q", ids=[*ids, ids[0], "unknown"]).count == 20
    [overtaken] = api.claim(wait=timedelta(seconds=30))
    assert api.Confirm(queue="q", ids=ids).count == 1
    assert api.settle([overtaken], forwarded=TO_THE_BROKER) == [overtaken.receipt]
    assert api.task_when(id, state=COMPLETED).recovered == 21
    assert observe(api).destinations == []


def test_confirm_changes_no_decided_result_and_no_other_item(api, server):
    [forwarded], id = forward_canary(api, 1, how={})
    server.advance(MINUTE)
    before = api.task_when(id, state=COMPLETED, forwarded=1)
    [dead], [pending] = api.bury(), api.enqueue()
    assert api.Confirm(queue="other", ids=[forwarded]).count == 0
    assert api.Confirm(queue="q", ids=[forwarded, dead, pending]).count == 1
    assert [api.letter(each).state for each in (forwarded, dead, pending)] == [DONE, DEAD, PENDING]
    assert api.task(id) == before
    with invalid("ids"):
        api.Confirm(queue="q", ids=["x"] * 1001)


@pytest.mark.parametrize("unguarded", [False, True])
def test_a_return_after_the_watch_is_counted_once_and_changes_no_outcome(api, server, unguarded):
    ids, id = api.bury(5), api.start(unguarded=unguarded)
    api.task_when(id, moved=5)
    api.settle(api.claim(), forwarded={})
    server.advance(MINUTE)
    api.task_when(id, state=COMPLETED, forwarded=5)
    for _ in range(2):
        api.Report(queue="q", letters=[{"id": each} for each in ids[:2]])
    task = api.task(id)
    assert (task.forwarded, task.returned_late, task.failed_again) == (5, 2, 0)
    assert [group.returned_late for group in task.groups] == ([] if unguarded else [2])
    assert api.PreviewRedrive(filter={"queue": "q"}).count == 2


def test_late_returns_hold_their_group(api, server):
    ids, id = forward_canary(api, how={})
    server.advance(MINUTE)
    api.settle(api.claim(1, wait=MINUTE), release={})
    api.task_when(id, moved=60)
    api.Report(queue="q", letters=[{"id": each} for each in ids[:20]])
    task = api.task_when(id, state=PAUSED)
    assert "20 forwarded letters came back after their watch" in task.detail
    assert task.held == 40 and api.claim() == []


def test_a_destination_that_nobody_consumes_from_holds_up_no_other(api):
    api.bury(100, fingerprint="a", payload=b"orders")
    api.bury(300, fingerprint="b", payload=b"mail")
    id = api.start()

    def forward_and_confirm_mail():
        claimed = api.claim()
        for place in ("orders", "mail"):
            sent = [each for each in claimed if each.payload.decode() == place]
            api.settle(sent, forwarded={"destination": place})
        observe(api, unattended=True)
        api.Confirm(queue="q", ids=[each.id for each in sent])
        return api.task(id).recovered == 300

    eventually(forward_and_confirm_mail)
    assert api.task(id).moved == 320


def test_what_a_cancelled_task_left_waiting_is_not_blamed_for_a_later_one(api):
    _, old = forward_canary(api, 1, {"destination": "gone"})
    api.Cancel(id=old)
    _, id = forward_canary(api, 50)
    seen = [{"destination": "gone", "problem": "no such queue"}, {"destination": "orders"}]
    api.ObserveBroker(queue="q", observations=seen)
    assert "watching for messages" in api.task(id).detail


def test_the_window_only_doubles_on_letters_that_nobody_confirmed(api, server):
    _, id = forward_canary(api, 400, how={})
    for moved in (60, 140, 300):
        server.advance(MINUTE)
        while api.task(id).moved < moved:
            api.settle(api.claim(wait=MINUTE / 1_000), forwarded={})
        api.settle(api.claim(), forwarded={})
        assert api.task(id).moved == moved


@pytest.mark.parametrize(
    ("late_by", "since", "lasts"), [(4, 0, 6), (4, 23 * 60, 6), (4, 25 * 60, 1), (61, 0, 1)]
)
def test_a_late_return_lengthens_the_queues_watches_for_a_day(api, server, late_by, since, lasts):
    def watch_one():
        [letter], id = forward_canary(api, 1)
        observe(api, "consumed_through")
        for minutes in range(1, 10):
            server.advance(MINUTE * 1.01)
            if not observe(api, "returns_reported_through").destinations:
                return letter, minutes
            assert "5 min longer, as a letter came back late" in api.task(id).detail
        return letter, None

    letter, _ = watch_one()
    server.advance(late_by * MINUTE)
    api.Report(queue="q", letters=[{"id": letter}])
    api.Discard(ids=[letter])
    server.advance(since * MINUTE)
    assert watch_one()[1] == lasts
