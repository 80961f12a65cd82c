"""A redrive whose filter takes a long scan answers at once, and finds its letters afterwards."""

import pytest

from redrive.store.db.schema import redrives
from redrive.store.errors import DatabaseUnavailable
from redrive.store.letters import counting, selection
from redrive.store.redrives import preparing
from redrive.text.tasks import counts_of
from tests.support.api import CANCELLED, COMPLETED, FAST, PAUSED, one_batch_of
from tests.support.waiting import eventually

WANTED = {"name": "wanted", "payload": b'{"plan": "gold"}', "error": {"message": "no luck"}}
FILTERS = {
    "name": {"name": "wanted"},
    "error": {"queue": "q", "error_contains": "luck"},
    "payload": {"payload_fields": {"plan": "gold"}},
}


@pytest.fixture(autouse=True)
def every_scan_is_long(monkeypatch):
    monkeypatch.setattr(counting, "_QUICK_SCAN", 0)
    monkeypatch.setattr(selection, "_LOOK_AHEAD", 4)


@pytest.fixture
def ids(api):
    return bury_among_others(api)


def bury_among_others(api):
    return [id for _ in range(3) for id in (api.bury(5) and api.bury(3, **WANTED))]


@pytest.fixture
def go_on(monkeypatch):
    """Until it is called, no task is prepared."""
    step = preparing.step
    monkeypatch.setattr(preparing, "step", lambda *_: False)
    return lambda: monkeypatch.setattr(preparing, "step", step)


@pytest.mark.parametrize("unguarded", [False, True])
@pytest.mark.parametrize("filter", FILTERS.values(), ids=FILTERS)
def test_the_total_follows_the_first_message(api, ids, filter, unguarded):
    messages = api.Redrive(filter=filter, unguarded=unguarded, pace=one_batch_of(2))
    assert not next(messages).task.remaining_known
    api.bury(2, **WANTED)
    task = next(each.task for each in messages if each.task.remaining_known and each.task.moved)
    messages.cancel()
    assert (task.moved, task.remaining) == (2, 7)
    assert [each.id for each in api.claim()] == ids[:2]

    [listed] = api.ListRedrives().tasks
    assert (listed.remaining_known, listed.remaining) == (False, 0 if unguarded else 7)
    cancelled = api.Cancel(id=task.id).task
    assert (cancelled.remaining_known, cancelled.remaining) == (True, 7)
    assert [each.task.remaining for each in api.WatchRedrive(id=task.id)] == [7]


def test_a_filter_that_needs_no_scan_has_its_total_at_once(api, ids):
    [first] = api.Redrive(filter={"queue": "q"}, pace=one_batch_of(2), detach=True)
    assert first.task.remaining_known and first.task.moved + first.task.remaining == 24


@pytest.mark.parametrize("filter", FILTERS.values(), ids=FILTERS)
def test_a_token_takes_only_what_its_preview_showed(api, filter):
    parked = api.bury(stream="s", position=1, **WANTED)
    ids = bury_among_others(api)
    token = api.PreviewRedrive(filter=filter, limit=7).preview_token
    api.bury(2, **WANTED)
    api.Discard(ids=ids[:1])
    task = api.task_when(api.start(preview_token=token, pace=FAST), moved=6)
    claimed = api.claim()
    api.finish(claimed)
    assert [each.id for each in claimed] == ids[1:7]
    assert api.task_when(task.id, state=COMPLETED).parked_left_out == len(parked)


def test_a_pause_holds_while_it_looks_and_a_second_call_joins(api, ids, go_on):
    task = api.start(filter=FILTERS["payload"])
    assert "looking through" in api.task(task).detail
    assert api.start(filter=FILTERS["payload"]) == task
    api.PauseRedrive(id=task)
    go_on()
    paused = api.task_when(task, remaining_known=True)
    assert (paused.state, paused.moved, paused.remaining) == (PAUSED, 0, 9)
    api.ResumeRedrive(id=task)
    api.task_when(task, moved=9)


def test_a_cancel_while_it_looks_moves_nothing_and_forgets_the_search(api, server, ids, go_on):
    task = api.start(filter=FILTERS["error"])
    cancelled = api.Cancel(id=task).task
    assert (cancelled.state, cancelled.filter.error_contains) == (CANCELLED, "(hidden)")
    assert "not moved" not in counts_of(cancelled)
    go_on()
    assert api.task_when(task, remaining_known=True).remaining == 9
    stored = server.database.run(lambda tx: tx.execute(redrives.select()).all(), write=False)
    assert "luck" not in repr(stored) and api.counts().dead == 24


@pytest.mark.parametrize("by_token", [False, True])
def test_letters_match_by_the_payloads_that_they_had_at_the_start(api, ids, go_on, by_token):
    [other] = api.bury(payload=b'{"plan": "tin"}')
    filter = FILTERS["payload"]
    token = api.PreviewRedrive(filter=filter).preview_token
    task = api.start(pace=FAST, **{"preview_token": token} if by_token else {"filter": filter})
    for id, plan in ((ids[0], "gold "), (ids[1], "tin"), (ids[1], "lead"), (other, "gold")):
        api.Edit(edits=[{"id": id, "payload": f'{{"plan": "{plan}"}}'.encode()}])
    go_on()
    api.task_when(task, remaining_known=True, remaining=0)
    assert [each.id for each in api.claim()] == ids


def test_letters_that_another_task_held_at_the_start_count_as_left_out(api, ids, go_on):
    holder = api.task_when(api.start(limit=7, pace=FAST), moved=7).id
    api.PauseRedrive(id=holder)
    task = api.start(filter=FILTERS["payload"])
    api.Cancel(id=holder)
    go_on()
    assert api.task_when(task, moved=7).held_left_out == 2


def test_a_guarded_limit_takes_the_oldest_letters_at_the_start(api, ids, go_on):
    task = api.start(filter=FILTERS["name"], limit=3, pace=one_batch_of(1))
    assert api.task_when(task, moved=1).remaining == 2


def test_a_look_that_fails_is_told_of_and_tried_again(api, ids, monkeypatch):
    def fail(*_):
        raise DatabaseUnavailable("DATABASE_UNAVAILABLE", "it took too long")

    with monkeypatch.context() as patch:
        patch.setattr(preparing, "_look", fail)
        task = api.start(filter=FILTERS["name"], pace=FAST)
        eventually(lambda: "it took too long" in api.task(task).detail)
    assert "too long" not in api.task_when(task, moved=9).detail


def test_two_servers_that_take_the_same_step_store_it_once(api, server, ids, go_on):
    task = api.start(filter=FILTERS["error"], pace=FAST)
    number = int(task.partition("-")[0], 16)
    while looked := preparing._look(server.database, number):
        for _ in range(2):
            preparing._save(server.database, number, *looked)
    eventually(lambda: api.counts().pending == 9)
