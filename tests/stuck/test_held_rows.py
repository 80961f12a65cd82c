"""A row that stays locked stops only the work that needs it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from redrive.client import Worker
from redrive.server import executors
from redrive.store.db import waits
from redrive.store.letters import retry as letters
from redrive.store.values import SECOND
from tests.support.api import CANCELLED, COMPLETED, DEAD, FAST, PAUSED, RUNNING, Api, refused
from tests.support.waiting import eventually

ONE_ITEM = "items WHERE id = %s"


def test_calls_that_wait_for_locks_take_no_thread_from_the_others(api, server, holding):
    stuck = [f"stuck-{number}" for number in range(8)]
    for source in stuck:
        api.append(source=source)
    with ThreadPoolExecutor(80) as pool:
        with holding("sources"):
            waiting = [pool.submit(api.append, 1, source) for source in stuck * 10]
            eventually(lambda: server.server.parts.executors.work._locked_calls.used == 80)
            assert api.append(source="other") == 1 and api.enqueue()
            assert api.finish(api.claim()) == []
            assert not any(call.done() for call in waiting)
        assert sorted(call.result() for call in waiting) == sorted([*range(2, 12)] * 8)
    assert api.health() == "SERVING"


def test_a_call_gives_up_on_a_lock_and_says_why(api, holding, monkeypatch):
    monkeypatch.setattr(executors, "LONGEST_LOCK_WAIT", SECOND // 2)
    [id] = api.bury()
    with holding(ONE_ITEM, id), refused("UNAVAILABLE", saying="holds a lock"):
        api.Retry(ids=[id])
    assert api.audit("dead_letter.retry") == [] and api.Retry(ids=[id]).results[0].retried


def test_a_call_that_has_committed_a_part_is_not_run_again(api, holding):
    ids = api.bury(1001)
    with ThreadPoolExecutor(1) as pool:
        with holding(ONE_ITEM, ids[-1]):
            discarding = pool.submit(lambda: api.Discard(filter={"queue": "q"}))
            eventually(lambda: api.counts().discarded == 1000)
            with pytest.raises(TimeoutError):
                discarding.result(timeout=0.5)
        assert discarding.result().count == 1001
    assert len(api.audit("dead_letter.discard")) == 1


@pytest.mark.parametrize("unguarded", [False, True])
def test_a_locked_letter_stops_its_own_task_alone_which_says_so(api, holding, unguarded):
    ids = [api.bury(2, f"q{number}")[0] for number in range(6)]
    api.bury(5, "other")
    with holding("items WHERE id = ANY(%s)", ids):
        stuck = [api.start(filter={"queue": f"q{n}"}, unguarded=unguarded) for n in range(6)]
        eventually(lambda: all("has locked" in api.task(id).detail for id in stuck))
        api.task_when(api.start(filter={"queue": "other"}, unguarded=True), state=COMPLETED)
        assert api.Cancel(id=stuck[0]).task.state == CANCELLED
    for id in stuck[1:]:
        assert "has locked" not in api.task_when(id, moved=2).detail
    assert api.task(stuck[0]).moved == 0


def test_the_guard_holds_a_failing_group_around_a_locked_letter(api, holding):
    ids = api.bury(100)
    task = api.task_when(api.start(), moved=20).id
    with holding(ONE_ITEM, ids[0]):
        api.fail(api.claim(18))
        api.task_when(task, held=19)
    api.task_when(task, held=20, state=PAUSED)
    assert api.counts().pending == 0


def test_pause_and_cancel_go_around_a_locked_letter_and_catch_up(api, holding):
    ids = api.bury(30)
    task = api.task_when(api.start(pace=FAST), moved=20).id
    with holding(ONE_ITEM, ids[0]):
        assert api.PauseRedrive(id=task).task.state == PAUSED
        assert api.task(task).held == 19 and api.claim() == []
    api.task_when(task, held=20)
    with holding(ONE_ITEM, ids[1]):
        assert api.Cancel(id=task).task.taken_back == 19
    api.task_when(task, taken_back=20, held=0, detail="")
    assert api.letter(ids[1]).state == DEAD
    assert api.PreviewRedrive(filter={"queue": "q"}).count == 30


def test_a_task_whose_own_row_is_locked_holds_up_no_other(api, server, holding):
    api.bury(30)
    api.bury(30, "other")
    stuck, other = api.start(), api.start(filter={"queue": "other"})
    with ThreadPoolExecutor(10) as pool, Api(server.address, server.token) as second:
        with holding("tasks WHERE id = %s", stuck):
            cancels = [pool.submit(lambda: second.Cancel(id=stuck)) for _ in range(10)]
            eventually(lambda: server.server.parts.executors.control._locked_calls.used == 10)
            assert api.Cancel(id=other).task.state == CANCELLED
            assert not any(call.done() for call in cancels)
        assert {call.result().task.state for call in cancels} == {CANCELLED}


def test_a_task_does_not_complete_while_it_holds_a_locked_letter(api, holding):
    ids = api.bury(2)
    task = api.task_when(api.start(), moved=2).id
    first, second = api.claim()
    api.fail([first], non_retryable=True)
    with holding(ONE_ITEM, ids[0]):
        api.finish([second])
        eventually(lambda: "has locked" in api.task(task).detail)
        assert api.task(task).state == RUNNING
    assert api.task_when(task, state=COMPLETED).failed_again == 1


def test_a_hold_that_a_lock_put_off_outlasts_a_cancel(api, holding):
    ids = api.bury(30)
    task = api.task_when(api.start(), moved=20).id
    with holding(ONE_ITEM, ids[0]):
        api.PauseRedrive(id=task)
        assert not api.Cancel(id=task).task.pause_cause
    api.task_when(task, taken_back=20, moved=0)
    assert api.claim() == []


def test_calls_on_many_locked_rows_all_give_up_in_time(api, holding, monkeypatch):
    monkeypatch.setattr(executors, "LONGEST_LOCK_WAIT", SECOND)
    ids, tries, retry = api.bury(25), [], letters.retry
    monkeypatch.setattr(
        letters, "retry", lambda *a, **k: tries.append(waits.current().lock_wait) or retry(*a, **k)
    )

    def refused_retry(id):
        with refused("UNAVAILABLE", saying="holds a lock"):
            api.Retry(ids=[id])

    with holding("items"), ThreadPoolExecutor(25) as pool:
        list(pool.map(refused_retry, ids))
    assert sum(tries) < 10 * SECOND


@pytest.mark.parametrize("rows", ["items", "streams"])
def test_a_locked_row_keeps_none_of_a_workers_other_results_back(api, client, holding, rows):
    api.subscribe(events=3) if rows == "streams" else api.enqueue()
    began, locked, calls = threading.Event(), threading.Event(), []

    def handler(delivery):
        calls.append(delivery.id)
        began.set()
        locked.wait(30)

    worker = Worker(client, "q", handler)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(worker.run)
        try:
            began.wait(30)
            with holding(rows):
                locked.set()
                for done in (5, 10):
                    api.enqueue(5)
                    eventually(lambda done=done: api.counts().done == done, timeout=8)
            eventually(
                lambda: (
                    api.counts().done == 11 or (rows == "streams" and api.stream().watermark == 3)
                )
            )
        finally:
            locked.set()
            worker.stop()
    assert len(calls) == len(set(calls))


def test_a_locked_row_keeps_no_other_lease_from_being_renewed(api, holding):
    ids = api.enqueue(2)
    receipts = [each.receipt for each in api.claim()]
    with holding(ONE_ITEM, ids[0]):
        answer = api.Extend(receipts=[*receipts, "stale"], skip_locked=True)
    assert (answer.locked, answer.rejected) == (receipts[:1], ["stale"])


def test_good_receipts_beside_a_locked_and_a_spent_one_are_accepted(api, holding):
    ids = api.enqueue(3)
    locked, spent, good = api.claim()
    api.finish([spent])
    settlements = [{"receipt": each.receipt, "done": {}} for each in (locked, spent, good)]
    with holding(ONE_ITEM, ids[0]):
        answer = api.Settle(settlements=settlements, skip_locked=True)
    assert (answer.locked, answer.rejected) == ([locked.receipt], [spent.receipt])
    assert api.counts().done == 2
