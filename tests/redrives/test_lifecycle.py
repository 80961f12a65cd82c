from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import text

from redrive.server.waiting import watching
from tests.support.api import (
    BROADCAST,
    CANCELLED,
    COMPLETED,
    EFFECT,
    FAST,
    MESSAGE,
    RUNNING,
    Api,
    invalid,
    one_batch_of,
    refused,
)
from tests.support.waiting import eventually

HOUR = timedelta(hours=1)


def test_a_redrive_streams_progress_to_its_end_and_keeps_ids(api):
    ids = api.bury(250)
    tasks = [each.task for each in api.Redrive(filter={"queue": "q"}, unguarded=True, reason="r")]
    assert all(task.moved + task.remaining == 250 for task in tasks)
    last = tasks[-1]
    assert (last.state, last.moved, last.in_flight, last.started_by) == (
        COMPLETED,
        250,
        250,
        "admin",
    )
    assert (last.pace.batch_size, last.pace.batch_pause.ToMilliseconds()) == (100, 50)
    deliveries = api.claim()
    assert [(each.id, each.attempt) for each in deliveries] == [(id, 1) for id in ids]
    api.finish(deliveries)
    assert (api.task(last.id).recovered, api.task(last.id).in_flight) == (250, 0)
    assert [(row.action, row.identity, row.reason) for row in api.audit(subject=last.id)] == [
        ("redrive.start", "admin", "r"),
        ("redrive.finish", "supervisor", ""),
    ]


@pytest.mark.parametrize("kind", [MESSAGE, EFFECT, BROADCAST])
def test_a_kind_is_a_scope(api, kind):
    ids = {each: api.bury(2, kind=each) for each in (MESSAGE, EFFECT, BROADCAST)}
    api.task_when(api.start(filter={"kind": kind}, unguarded=True), state=COMPLETED)
    assert [each.id for each in api.claim()] == ids[kind]


def test_a_limit_takes_the_oldest(api):
    ids = api.bury(10)
    task = api.task_when(api.start(limit=3, unguarded=True), state=COMPLETED)
    assert (task.moved, task.remaining, api.dead_ids()) == (3, 0, ids[3:])


def test_letters_that_always_fail_are_each_moved_once(api, server):
    api.bury(50)
    id = api.start(unguarded=True, pace=one_batch_of(10))
    for moved in range(10, 51, 10):
        api.task_when(id, moved=moved)
        api.fail(api.claim(), non_retryable=True)
        server.advance(HOUR)
    task = api.task_when(id, state=COMPLETED)
    assert (task.moved, task.failed_again, task.in_flight, api.counts().dead) == (50, 50, 0, 50)


def test_a_sparse_filter_reaches_letters_beyond_one_look(api):
    api.bury(10_500)
    rare = api.bury(name="rare")
    api.task_when(api.start(filter={"name": "rare"}, unguarded=True), state=COMPLETED, moved=1)
    assert [each.id for each in api.claim()] == rare


def test_two_callers_at_the_same_instant_share_one_task(api, server):
    api.bury(10)
    together = Barrier(4)

    def start(_):
        with Api(server.address, server.token) as caller:
            together.wait()
            [first] = caller.Redrive(filter={"failed_within": HOUR}, detach=True)
            return first.task.id, first.joined

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(start, range(4)))
    assert len({id for id, _ in answers}) == 1
    assert sorted(joined for _, joined in answers) == [False, True, True, True]
    assert len(api.audit("redrive.start")) == 1


def test_filters_that_mean_the_same_join_and_others_do_not(api):
    api.bury(50, headers={"a": "1", "b": "2"})
    id = api.start(filter={"queue": "q", "headers": {"a": "1", "b": "2"}}, pace=one_batch_of(1))
    same = {"queue": "q", "headers": {"b": "2", "a": "1"}, "all": True, "kind": 0}
    assert api.start(filter=same) == id != api.start(filter=same, limit=5)


def test_joining_with_another_guard_pace_or_preview_names_the_task(api):
    api.bury(5)
    id = api.start(pace={"max_rate": 5})
    token = api.PreviewRedrive(filter={"queue": "q"}).preview_token
    for other in ({"unguarded": True}, {"pace": {"max_rate": 6}}, {"preview_token": token}):
        with refused("ALREADY_EXISTS", saying=id):
            api.start(**other)


def test_a_scope_can_run_again_but_a_request_id_returns_its_task(api):
    api.bury()
    first = api.start(unguarded=True, request_id="r1")
    api.task_when(first, state=COMPLETED)
    api.bury()
    assert api.start(unguarded=True, request_id="r1") == first
    assert api.counts().dead == 1
    assert api.start(unguarded=True, request_id="r2") != first
    with refused("ALREADY_EXISTS", saying="request_id"):
        api.start(limit=1, request_id="r1")


def test_a_joiners_request_id_is_remembered_too(api):
    api.bury(30)
    id = api.start()
    assert api.start(request_id="joiner") == id
    api.Cancel(id=id)
    assert api.start(request_id="joiner") == id


def test_cancel_leaves_moved_letters_moved_and_a_second_does_nothing(api, server):
    api.bury(10)
    id = api.start(unguarded=True, pace=one_batch_of(4))
    api.task_when(id, moved=4)
    watcher = api.WatchRedrive(id=id)
    assert next(watcher).task.state == RUNNING
    cancelled = api.Cancel(id=id, reason="stop").task
    assert (cancelled.state, cancelled.moved, cancelled.remaining) == (CANCELLED, 4, 6)
    assert [each.task.state for each in watcher][-1] == CANCELLED
    server.advance(HOUR)
    assert api.Cancel(id=id).task.finished_at == cancelled.finished_at
    assert (api.counts().pending, api.counts().dead) == (4, 6)
    assert [row.action for row in api.audit()] == ["redrive.start", "redrive.cancel"]


def test_cancel_racing_the_last_batch_leaves_one_final_state_and_one_row(api):
    for round in range(15):
        api.bury(round + 1, queue=f"q{round}")
        pace = {"batch_size": 3, "batch_pause": timedelta(0)}
        id = api.start(filter={"queue": f"q{round}"}, unguarded=True, pace=pace)
        task = api.Cancel(id=id).task
        ending = {CANCELLED: "redrive.cancel", COMPLETED: "redrive.finish"}[task.state]
        assert [row.action for row in api.audit(subject=id)] == ["redrive.start", ending]
        assert api.counts(f"q{round}").pending == task.moved


def test_closing_the_stream_does_not_cancel(api, server):
    api.bury(4)
    stream = api.Redrive(filter={"queue": "q"}, unguarded=True, pace=one_batch_of(2))
    id = next(stream).task.id
    stream.cancel()
    api.task_when(id, moved=2)
    server.advance(HOUR)
    api.task_when(id, state=COMPLETED, moved=4)


def test_remaining_is_counted_when_read_and_a_lost_batch_does_not_end_the_task(api, server):
    ids = api.bury(9)
    id = api.start(unguarded=True, pace=one_batch_of(3))
    assert api.task_when(id, moved=3).remaining == 6
    api.Retry(ids=ids[3:6])
    api.bury(5)
    assert api.task(id).remaining == 3
    server.advance(HOUR)
    assert api.task_when(id, state=COMPLETED).moved == 6


def test_overlapping_tasks_take_turns_and_move_each_letter_once(api):
    api.bury(300)
    pace = {"batch_size": 10, "batch_pause": timedelta(milliseconds=20)}
    ids = [api.start(filter=f, unguarded=True, pace=pace) for f in ({"queue": "q"}, {"all": True})]
    moved = [api.task_when(id, state=COMPLETED).moved for id in ids]
    assert sum(moved) == api.counts().pending == 300


def test_locks_held_elsewhere_neither_lose_letters_nor_stall_workers(api, server, backend):
    if backend == "sqlite":
        pytest.skip("SQLite has one writer, and no row locks")
    api.bury(6)
    with server.database.backend.engine.connect() as rival:
        rival.execute(text("BEGIN; SELECT 1 FROM redrive_items FOR UPDATE"))
        id = api.start(unguarded=True, pace=FAST)
        waiting = text("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        eventually(lambda: rival.execute(waiting).first())
        rival.rollback()
        api.task_when(id, state=COMPLETED, moved=6)
        rival.execute(text("BEGIN; SELECT 1 FROM redrive_tasks FOR UPDATE"))
        assert api.finish(api.claim()) == []
        assert api.task(id).recovered == 6


def test_an_unchanged_task_is_sent_again_as_a_heartbeat(api, monkeypatch):
    assert watching.HEARTBEAT_SECONDS + watching._RECHECK_SECONDS <= 10
    monkeypatch.setattr(watching, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(watching, "_RECHECK_SECONDS", 0.05)
    api.bury(30)
    id = api.start()
    api.PauseRedrive(id=id)
    watcher = api.WatchRedrive(id=id)
    assert next(watcher) == next(watcher) == next(watcher)
    watcher.cancel()


def test_tasks_are_listed_newest_first_and_by_state(api):
    api.bury(100)
    ids = [api.start(limit=limit) for limit in (1, 2, 3)]
    api.Cancel(id=ids[1])
    assert [task.id for task in api.all_of("ListRedrives", page_size=2)] == ids[::-1]
    assert [task.id for task in api.ListRedrives(state=CANCELLED).tasks] == [ids[1]]


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("filter", {"filter": {}}),
        ("filter", {"filter": None, "limit": 5}),
        ("filter.discarded", {"filter": {"queue": "q", "discarded": True}}),
        ("limit", {"limit": 0}),
        ("pace.batch_size", {"pace": {"batch_size": 0}}),
        ("pace.batch_pause", {"pace": {"batch_pause": -HOUR}}),
        ("pace.max_rate", {"pace": {"max_rate": float("nan")}}),
        ("preview_token", {"preview_token": "forged"}),
        ("reason", {"reason": "r" * 1001}),
    ],
)
def test_a_bad_start_leaves_no_task(api, field, fields):
    api.bury()
    with invalid(field):
        api.start(**fields)
    assert (api.ListRedrives().tasks, api.counts().dead) == ([], 1)


def test_unknown_queues_and_tasks_are_not_found(api):
    with refused("NOT_FOUND", saying="typo"):
        api.start(filter={"queue": "typo"})
    for method in ("GetRedrive", "Cancel", "PauseRedrive", "ResumeRedrive", "ListRedriveOutcomes"):
        with refused("NOT_FOUND"):
            getattr(api, method)(id="nonsense")
    with refused("NOT_FOUND"):
        list(api.WatchRedrive(id="1-000000000000"))
