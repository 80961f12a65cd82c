from dataclasses import FrozenInstanceError
from datetime import timedelta

import grpc
import pytest
from grpc.aio import Metadata

from redrive.client import (
    AlreadyExistsError,
    FailedPreconditionError,
    InvalidArgumentError,
    NonRetryableError,
    Pace,
    UnavailableError,
    Worker,
)
from tests.support.waiting import eventually

CRAWL = Pace(batch_size=1, batch_pause=timedelta(hours=1))


def test_a_redrive_is_watched_to_its_end(client, bury, running):
    dead, handled = bury(50), []
    task = client.dead_letters.redrive(queue="jobs", reason="fixed")
    with running(Worker(client, "jobs", lambda delivery: handled.append(delivery.id))):
        *_, last = task.watch()
    assert sorted(handled) == sorted(dead)
    assert (last.state, last.recovered, last.remaining) == ("completed", 50, 0)
    assert (last.filter.queue, last.reason, last.limit) == ("jobs", "fixed", None)
    assert last.started_at <= last.finished_at
    assert sorted(each.id for each in task.outcomes(result="recovered", page_size=7)) == sorted(
        dead
    )
    assert list(task.outcomes(result="failed_again")) == []


def test_snapshots_never_change(client, bury):
    bury(2)
    task = client.dead_letters.redrive(queue="jobs")
    with pytest.raises(FrozenInstanceError):
        task.moved = 9
    task.filter.queue = "other"
    assert task.cancel().state == "cancelled"
    assert (task.state, task.filter.queue) == ("running", "jobs")


def test_a_second_start_joins_the_first(client, bury):
    bury(2)
    first, second = (client.dead_letters.redrive(queue="jobs") for _ in range(2))
    assert (second.id, first.joined, second.joined) == (first.id, False, True)
    with pytest.raises(AlreadyExistsError, match=first.id):
        client.dead_letters.redrive(queue="jobs", unguarded=True)


def test_a_request_id_returns_its_task_even_after_the_end(client, bury):
    bury()
    first = client.dead_letters.redrive(queue="jobs", unguarded=True, request_id="r").wait()
    assert client.dead_letters.redrive(queue="jobs", unguarded=True, request_id="r").id == first.id
    assert client.dead_letters.redrive(queue="jobs", unguarded=True).id != first.id


def test_a_start_whose_answer_is_lost_makes_one_task(client, bury, monkeypatch):
    bury()
    start, lost = client._transport.start, []

    def lose_the_first_answer(step):
        call = start(step)
        if lost:
            return call
        lost.append(next(call).task.id)
        client.redrives.get(lost[0]).wait()
        raise grpc.aio.AioRpcError(grpc.StatusCode.UNAVAILABLE, Metadata(), Metadata())

    monkeypatch.setattr(client._transport, "start", lose_the_first_answer)
    task = client.dead_letters.redrive(queue="jobs", unguarded=True)
    assert [each.id for each in client.redrives.list()] == [task.id] == lost


def test_pause_resume_pace_and_cancel(client, bury):
    bury(5)
    task = client.dead_letters.redrive(queue="jobs", unguarded=True, pace=CRAWL)
    assert task.pause().pause_cause == "operator"
    assert [each.id for each in client.redrives.list(state="paused")] == [task.id]
    assert list(client.redrives.list(state="running")) == []
    assert [each.state for each in task.watch(end_on_pause=True)] == ["paused"]
    assert task.set_pace(Pace(max_rate=2)).pace == Pace(
        batch_size=1, batch_pause=timedelta(hours=1), max_rate=2
    )
    assert task.set_pace(clear_max_rate=True).pace == CRAWL
    assert task.resume().state == "running"
    assert task.cancel(reason="enough").finished
    assert task.refresh().state == client.redrives.get(task.id).state == "cancelled"
    with pytest.raises(FailedPreconditionError):
        task.resume()
    with pytest.raises(InvalidArgumentError, match="'running'"):
        client.redrives.list(state="runing")


def test_wait_returns_when_the_guard_pauses(client, bury, running):
    def broken(_):
        raise NonRetryableError("still down")

    bury(100)
    with running(Worker(client, "jobs", broken)):
        task = client.dead_letters.redrive(queue="jobs").wait()
    assert (task.state, task.pause_cause) == ("paused", "failing")
    assert task.leading_error.message == "still down"


def test_a_task_is_told_by_group(client, bury, running):
    def handle(delivery):
        if delivery.name == "bad":
            raise NonRetryableError("still down")

    bury(30, error="timeout")
    bury(50, error="refused", name="bad")
    with running(Worker(client, "jobs", handle)):
        task = client.dead_letters.redrive(queue="jobs").wait()
    held, finished = task.groups
    assert (held.queue, held.state, held.sample_error.message) == ("jobs", "held", "refused")
    assert (held.held, held.remaining) == (task.held, task.remaining)
    assert held.held + held.remaining == 50
    assert held.detail
    assert (finished.state, finished.recovered, task.group_count) == ("finished", 30, 2)
    assert "resume" in task.allowed_actions


def test_held_letters_are_left_out_and_then_taken_back(client, bury):
    bury(5)
    task = client.dead_letters.redrive(queue="jobs")
    eventually(lambda: task.refresh().moved == 5)
    assert task.pause().held == 5
    assert client.dead_letters.preview(all=True).count == 0
    assert client.dead_letters.preview(all=True, include_held=True).count == 5
    assert client.dead_letters.redrive(all=True).held_left_out == 5
    ended = task.cancel()
    assert (ended.moved, ended.held, ended.taken_back, ended.returned_late) == (0, 0, 5, 0)


def test_a_preview_token_moves_only_what_was_shown(client, bury):
    bury(12)
    preview = client.dead_letters.preview(queue="jobs")
    bury(5)
    task = client.redrives.start(preview.preview_token, unguarded=True).wait()
    assert preview.count == task.moved == 12


def test_a_watch_rides_out_a_restart(client, bury, outage):
    bury(5)
    task = client.dead_letters.redrive(queue="jobs", unguarded=True, pace=CRAWL)
    watch = task.watch()
    assert next(watch).state == "running"
    with outage() as pauses:
        while not pauses:
            next(watch)
    task.cancel()
    assert list(watch)[-1].state == "cancelled"


def test_a_watch_gives_up_in_the_end(client, bury, server):
    bury()
    task = client.dead_letters.redrive(queue="jobs")
    server.stop()
    try:
        with pytest.raises(UnavailableError):
            task.wait(reconnect_for=0.1)
    finally:
        server.start()
