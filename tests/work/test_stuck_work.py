"""What operators are shown of work that is pending or running."""

from datetime import timedelta

import pytest

from tests.support.api import DONE, EFFECT, PENDING, PROCESSING, invalid

HOUR = timedelta(hours=1)
LONG_LEASE = 10 * HOUR


def queue(api, name="q"):
    return api.GetQueue(name=name).queue


def hours(message, field):
    return getattr(message, field).ToTimedelta() // HOUR if message.HasField(field) else None


def listed(api, state, **fields):
    return [each.id for each in api.all_of("ListDeadLetters", state=state, page_size=2, **fields)]


def test_a_wait_counts_from_when_the_item_came_due(server, api):
    api.enqueue(2, delay=2 * HOUR)
    server.advance(HOUR)
    delayed = queue(api)
    assert (delayed.counts.due, hours(delayed, "longest_wait")) == (0, None)
    assert not delayed.unclaimed
    server.advance(2 * HOUR)
    due = queue(api)
    assert (due.counts.due, hours(due, "longest_wait"), due.unclaimed) == (2, 1, True)


def test_a_released_item_has_waited_since_its_claim(server, api):
    [id] = api.enqueue()
    api.settle(api.claim(), release={})
    server.advance(HOUR)
    assert (queue(api).counts.due, hours(queue(api), "longest_wait")) == (1, 1)
    assert api.letter(id).due_at.ToDatetime().year > 2020


@pytest.mark.parametrize("work", ["item", "stream"])
def test_a_queue_is_unclaimed_unless_it_is_paused_or_a_worker_is_busy(server, api, work):
    for name in ("idle", "paused", "busy"):
        if work == "item":
            api.enqueue(2, name)
        else:
            api.subscribe(f"{name}-1", queue=name, events=1)
            api.subscribe(f"{name}-2", queue=name, events=1)
    api.UpdateQueue(name="paused", paused=True)
    api.claim(1, "busy", lease=LONG_LEASE)
    server.advance(HOUR)
    queues = api.all_of("ListQueues")
    assert [each.name for each in queues if each.unclaimed] == ["idle"]
    assert [hours(each, "longest_wait") for each in queues] == [1, 1, 1]
    api.settle(api.claim(1, "idle"), release={})
    assert not queue(api, "idle").unclaimed


def test_a_run_counts_from_the_claim_however_often_its_lease_is_renewed(server, api):
    [id] = api.enqueue()
    held = api.claim(lease=LONG_LEASE)
    server.advance(HOUR)
    api.subscribe(events=1)
    held += api.claim(lease=LONG_LEASE)
    server.advance(HOUR)
    api.Extend(receipts=[each.receipt for each in held], lease=LONG_LEASE)

    def runs():
        return [hours(queue(api), name) for name in ("longest_item_run", "longest_stream_run")]

    assert runs() == [2, 1]
    assert (api.stream().claimed_at.seconds - api.letter(id).claimed_at.seconds) // 3600 == 1
    api.finish(held)
    assert runs() == [None, None]
    assert not api.stream().HasField("claimed_at") and not api.letter(id).HasField("claimed_at")


def test_pending_items_are_listed_by_queue_in_order_of_delivery(api):
    odd = "\\" * 255
    delayed, first, effects = api.enqueue(delay=HOUR), api.enqueue(3), api.enqueue(2, kind=EFFECT)
    others, [redriven, _] = api.enqueue(3, odd), api.bury(2)
    api.task_when(api.start(limit=1, unguarded=True), moved=1)
    in_queue = [*first, *effects, *delayed, redriven]
    assert listed(api, PENDING) == others + in_queue
    assert listed(api, PENDING, newest_first=True) == (others + in_queue)[::-1]
    assert listed(api, PENDING, filter={"queue": "q"}) == in_queue
    assert listed(api, PENDING, filter={"kind": EFFECT}) == effects


def test_processing_items_are_listed_longest_running_first(server, api):
    later, earlier = api.enqueue(3), api.enqueue(2, "other")
    api.claim(queue="other", lease=LONG_LEASE)
    server.advance(HOUR)
    api.claim(2)
    assert listed(api, PROCESSING) == earlier + later[:2]
    assert listed(api, PROCESSING, filter={"queue": "q"}) == later[:2]


def test_a_state_is_never_ignored(api):
    api.enqueue(2)
    with invalid("state"):
        listed(api, DONE)
    with invalid("filter.discarded"):
        listed(api, PENDING, filter={"discarded": True})
    token = api.ListDeadLetters(state=PENDING, page_size=1).next_page_token
    with invalid("page_token"):
        api.ListDeadLetters(state=PROCESSING, page_token=token)
