from datetime import timedelta

import pytest
from sqlalchemy import select

from redrive.store.db.schema import tallies
from redrive.store.redrives import runner
from redrive.v1 import redrives_pb2 as pb
from tests.support.api import COMPLETED, PAUSED, RUNNING, invalid, refused
from tests.support.waiting import eventually

MINUTE = timedelta(minutes=1)
WAIT = {"wait": timedelta(milliseconds=100)}


def work_until_stopped(api, id, settle):
    while (task := api.task(id)).state == RUNNING:
        settle(api.claim(**WAIT))
    return task


def canary(api, id, moved=20):
    api.task_when(id, moved=moved)
    return api.claim()


@pytest.mark.parametrize("non_retryable", [True, False])
def test_a_broken_handler_pauses_the_task_after_the_canary(api, non_retryable):
    api.bury(500)
    id = api.start()
    task = work_until_stopped(
        api, id, lambda held: api.fail(held, "card \x1b[2J\ndeclined", non_retryable=non_retryable)
    )
    assert (task.state, task.pause_cause) == (PAUSED, pb.PAUSE_CAUSE_FAILING)
    assert (task.moved, task.remaining, task.held, task.failed_again) == (20, 480, 20, 0)
    assert "20 of the last 20" in task.detail and "Boom: card [2J declined" in task.detail
    assert api.audit("redrive.pause")[0].identity == "supervisor"


def test_resume_starts_with_a_new_canary_and_a_clean_slate(api):
    api.bury(300)
    id = api.start()
    first = canary(api, id)
    api.fail(first[:11], non_retryable=True)
    api.task_when(id, state=PAUSED)
    api.ResumeRedrive(id=id)
    second = canary(api, id, moved=40)
    api.fail(first[11:] + second[:5], non_retryable=True)
    api.finish(second[5:])
    task = work_until_stopped(api, id, api.finish)
    assert (task.state, task.recovered, task.failed_again) == (COMPLETED, 286, 14)


def test_one_poison_in_ten_completes_with_an_outcome_for_each_letter(api):
    ids = api.bury(1000)
    poison = set(ids[::10])

    def settle(held):
        api.finish([each for each in held if each.id not in poison])
        for each in (each for each in held if each.id in poison):
            api.fail(
                [each], "rare" if each.id == ids[0] else f"order {each.id}", non_retryable=True
            )

    id = api.start()
    task = work_until_stopped(api, id, settle)
    assert (task.state, task.recovered, task.failed_again) == (COMPLETED, 900, 100)
    assert task.leading_error.message.startswith("order") and task.leading_error_count == 99
    failed = api.all_of("ListRedriveOutcomes", id=id, result=pb.REDRIVE_RESULT_FAILED_AGAIN)
    assert {each.id for each in failed} == poison and failed[0].error.message == "rare"


def test_a_task_waits_for_every_result_even_a_retried_one(api):
    api.bury(2)
    id = api.start()
    first, second = canary(api, id, moved=2)
    api.finish([first])
    api.fail([second], retry_after=timedelta(0))
    assert api.task_when(id, recovered=1, in_flight=1).state == RUNNING
    api.finish(api.claim())
    api.task_when(id, state=COMPLETED, recovered=2)


def test_a_task_whose_every_letter_dies_again_completes_and_says_so(api):
    api.bury(20)
    id = api.start()
    api.fail(canary(api, id), non_retryable=True)
    api.task_when(id, state=COMPLETED, failed_again=20)
    assert api.audit("redrive.pause") == []


def test_the_first_message_says_when_no_worker_is_claiming(api, server):
    api.bury(50)
    [first] = api.Redrive(filter={"queue": "q"}, detach=True)
    assert first.task.detail == "No worker is claiming from queue 'q'."
    id = first.task.id
    api.task_when(id, moved=20)
    api.claim(1, lease=MINUTE)
    server.advance(MINUTE / 2)
    assert api.task(id).detail == ""
    api.UpdateQueue(name="q", paused=True)
    assert "'q' is paused" in api.task(id).detail


def test_a_task_over_many_queues_names_the_one_without_a_worker(api):
    api.bury(5, queue="served")
    api.bury(5, queue="deserted")
    id = api.start(filter={"all": True})
    api.task_when(id, moved=10)
    api.finish(api.claim(queue="served"))
    assert api.task(id).detail == "No worker is claiming from queue 'deserted'."


def test_ten_minutes_of_silence_pause_a_task_which_still_completes_if_results_come(api, server):
    api.bury(5)
    id = api.start()
    api.task_when(id, moved=5)
    server.advance(10 * MINUTE)
    assert api.task_when(id, state=PAUSED).pause_cause == pb.PAUSE_CAUSE_SILENCE
    api.finish(api.claim())
    api.task_when(id, state=COMPLETED, recovered=5)


def test_a_forwarded_letter_is_in_flight_until_its_watch_ends(api, server):
    ids = api.bury(30)
    id = api.start()
    api.settle(canary(api, id), forwarded={"watch_for": 30 * MINUTE})
    server.advance(29 * MINUTE)
    api.bury(id=ids[0])
    task = api.task_when(id, held=1, in_flight=20)
    assert (task.state, task.moved) == (RUNNING, 20)
    server.advance(MINUTE)
    api.bury(id=ids[1])
    task = api.task_when(id, moved=30)
    assert (task.forwarded, task.returned_late, task.recovered) == (19, 1, 0)
    api.task_when(id, failed_again=1)


def test_a_result_belongs_to_its_task_for_good(api):
    recovered, dead = api.bury(2)
    first = api.start()
    held = canary(api, first, moved=2)
    api.finish(held[:1])
    api.fail(held[1:], non_retryable=True)
    before = api.task_when(first, state=COMPLETED), api.all_of("ListRedriveOutcomes", id=first)
    api.bury(id=recovered)
    second = api.start()
    api.finish(canary(api, second, moved=2))
    api.task_when(second, recovered=2)
    assert (api.task(first), api.all_of("ListRedriveOutcomes", id=first)) == before
    assert [each.id for each in before[1]] == [recovered, dead]


def test_a_paused_tasks_stream_stays_open_unless_asked_to_end(api):
    api.bury(30)
    staying = api.Redrive(filter={"queue": "q"})
    id = next(staying).task.id
    ending = api.WatchRedrive(id=id, end_on_pause=True)
    paused = api.PauseRedrive(id=id, reason="lunch").task
    assert api.PauseRedrive(id=id).task.pause_cause == paused.pause_cause == pb.PAUSE_CAUSE_OPERATOR
    assert [each.task.state for each in ending][-1] == PAUSED
    next(each for each in staying if each.task.state == PAUSED)
    api.ResumeRedrive(id=id)
    api.ResumeRedrive(id=id)
    next(each for each in staying if each.task.state == RUNNING)
    api.Cancel(id=id)
    assert [row.action.split(".")[1] for row in api.audit()] == [
        "start",
        "pause",
        "resume",
        "cancel",
    ]
    with refused("FAILED_PRECONDITION", saying="is cancelled; only a running or paused"):
        api.ResumeRedrive(id=id)


def test_max_rate_is_held_with_no_burst_after_a_stop_and_can_be_changed(api, server):
    api.bury(50)
    id = api.start(unguarded=True, pace={"max_rate": 0.01})
    api.task_when(id, moved=1)
    server.advance(timedelta(seconds=101))
    task = api.task_when(id, moved=2)
    server.advance(timedelta(days=1))
    api.task_when(id, moved=3)
    server.stop()
    server.start()
    eventually(api.is_up)
    server.advance(timedelta(seconds=50))
    assert api.task(id).moved == 3
    assert 0.01 <= task.rate <= 0.02 and task.time_left.seconds >= 2400

    with invalid("pace"):
        api.UpdateRedrive(id=id)
    pace = api.UpdateRedrive(id=id, pace={"batch_size": 7}).task.pace
    assert (pace.batch_size, pace.max_rate) == (7, 0.01)
    api.UpdateRedrive(id=id, clear_max_rate=True)
    api.task_when(id, state=COMPLETED, moved=50)
    assert len(api.audit("redrive.update")) == 2


@pytest.mark.parametrize("through_a_bridge", [False, True])
def test_failures_that_are_heard_before_the_successes_do_not_pause(api, server, through_a_bridge):
    api.bury(2000)
    id = api.start()
    while (task := api.task(id)).state == RUNNING:
        held = api.claim(lease=timedelta(hours=1), **WAIT)
        poison, sound = held[::6], [each for index, each in enumerate(held) if index % 6]
        if through_a_bridge:
            api.settle(held, forwarded={})
            api.Report(queue="q", letters=[{"id": each.id} for each in poison])
        else:
            api.fail(poison, non_retryable=True)
        eventually(lambda: not server.database.run(has_waiting_tallies, write=False))
        if through_a_bridge:
            server.advance(MINUTE)
        else:
            api.finish(sound)
    assert (task.state, task.moved) == (COMPLETED, 2000), task.detail


def has_waiting_tallies(tx):
    return tx.execute(select(tallies).limit(1)).first()


def test_a_paused_task_completes_once_its_other_letters_are_gone(api):
    api.bury(50)
    id = api.start()
    api.fail(canary(api, id), non_retryable=True)
    api.task_when(id, state=PAUSED)
    api.Discard(filter={"queue": "q"})
    api.task_when(id, state=COMPLETED, moved=20)


def test_the_first_message_names_a_deserted_queue_that_the_filter_does_not(api, monkeypatch):
    monkeypatch.setattr(runner, "step", lambda *_: None)
    api.bury(name="charge")
    [first] = api.Redrive(filter={"name": "charge"}, detach=True)
    assert first.task.detail == "No worker is claiming from queue 'q'."
