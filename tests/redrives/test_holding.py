from datetime import timedelta

import pytest

from redrive.v1 import redrives_pb2 as pb
from tests.support.api import CANCELLED, COMPLETED, DEAD, PAUSED, RUNNING
from tests.support.waiting import eventually

HOUR = timedelta(hours=1)
AT_ONCE = {"retry_after": timedelta(0)}


def started(api, count=50):
    ids, id = api.bury(count), api.start()
    api.task_when(id, moved=min(count, 20))
    return ids, id


def finish_all(api, id):
    delivered = []
    while api.task(id).state == RUNNING:
        held = api.claim(wait=timedelta(milliseconds=100))
        api.finish(held)
        delivered += [each.id for each in held]
    return delivered


def counts(task):
    return (task.moved, task.in_flight, task.held, task.recovered, task.failed_again)


@pytest.mark.parametrize("ending", ["fail", "release", "expire", "expire alone"])
def test_after_a_pause_nothing_more_is_delivered_however_a_workers_letters_end(api, server, ending):
    ids, id = started(api)
    [handled] = api.claim(1)
    in_hand = api.claim(1 if ending == "expire alone" else 5)
    task = api.PauseRedrive(id=id).task
    assert counts(task) == (20, 20, 19 - len(in_hand), 0, 0)
    assert task.groups[0].state == pb.GROUP_STATE_HELD
    api.finish([handled])
    if ending == "fail":
        api.fail(in_hand, **AT_ONCE)
    elif ending == "release":
        api.settle(in_hand, release={})
    server.advance(HOUR)
    assert api.claim() == []
    assert counts(api.task(id)) == (20, 19, 19, 1, 0)
    assert sorted(api.dead_ids()) == sorted(ids[1:])

    api.ResumeRedrive(id=id)
    delivered = finish_all(api, id)
    if ending in ("release", "expire"):
        assert delivered == ids[1:], "untried letters keep their place"
    assert sorted(delivered) == sorted(ids[1:])
    assert counts(api.task(id)) == (50, 0, 0, 50, 0)


def test_a_held_letter_keeps_its_attempts_and_gains_no_failure(api):
    [letter] = api.bury(attempts=7)
    id = api.start()
    api.task_when(id, moved=1)
    api.PauseRedrive(id=id)
    held = api.letter(letter)
    assert (held.state, held.attempts, held.failure_count) == (DEAD, 7, 1)


def test_when_the_guard_pauses_on_a_retryable_error_there_are_no_more_attempts(api, server):
    _, id = started(api, 15)
    api.fail(api.claim())
    task = api.task_when(id, state=PAUSED)
    assert (task.held, task.leading_error.type, task.leading_error_count) == (15, "Boom", 15)
    server.advance(HOUR)
    assert api.claim() == [] and api.task(id).state == PAUSED
    api.ResumeRedrive(id=id)
    assert len(finish_all(api, id)) == 15


def test_a_letter_in_hand_across_a_resume_has_its_attempts_again(api):
    _, id = started(api, 1)
    in_hand = api.claim()
    api.PauseRedrive(id=id)
    api.ResumeRedrive(id=id)
    api.fail(in_hand, **AT_ONCE)
    assert [each.attempt for each in api.claim(wait=timedelta(seconds=30))] == [1]


def test_when_a_task_ends_held_letters_stay_dead_and_only_failures_count_as_failed(api, server):
    ids, id = started(api)
    api.fail(api.claim(3), "still broken")
    late = api.claim(2)
    api.PauseRedrive(id=id)
    task = api.Cancel(id=id).task
    assert (task.state, task.taken_back, counts(task)) == (CANCELLED, 15, (5, 2, 0, 0, 3))
    api.fail(late, **AT_ONCE)
    api.task_when(id, failed_again=5, in_flight=0)
    server.advance(HOUR)
    assert api.claim() == []
    outcomes = api.all_of("ListRedriveOutcomes", id=id)
    assert [each.id for each in outcomes] == ids[:5] and outcomes[0].error.message == "still broken"
    assert sorted(finish_all(api, api.start())) == sorted(ids)


def test_cancelling_a_running_task_leaves_its_letters_moved(api):
    _, id = started(api)
    api.Cancel(id=id)
    first, *rest = api.claim()
    api.fail([first], non_retryable=True)
    api.finish(rest)
    api.task_when(id, recovered=19, failed_again=1, held=0)


def test_retry_and_discard_take_held_letters_and_the_task_learns_of_it(api):
    ids, id = started(api)
    api.fail(api.claim(2), non_retryable=True)
    api.PauseRedrive(id=id)
    api.Retry(ids=[ids[0], ids[2]])
    api.fail(api.claim(), **AT_ONCE)
    api.finish(api.claim())
    assert api.Discard(ids=[ids[1], ids[3]]).count == 2
    task = api.task(id)
    assert (counts(task), task.taken_back) == ((19, 16, 16, 2, 1), 1)
    api.ResumeRedrive(id=id)
    assert finish_all(api, id) == ids[4:]


def test_other_redrives_and_their_previews_pass_over_held_letters(api):
    ids, id = started(api)
    api.PauseRedrive(id=id)
    preview = api.PreviewRedrive(filter={"all": True})
    assert (preview.count, preview.held_left_out) == (30, 20)
    other = api.start(filter={"all": True})
    assert finish_all(api, other) == ids[20:]
    assert "another redrive held them: 20" in api.task(other).detail
    api.Cancel(id=id)
    assert api.Discard(preview_token=preview.preview_token).count == 0


@pytest.mark.parametrize("by_preview", [False, True])
def test_discarding_a_queue_takes_its_held_letters_and_ends_the_task(api, by_preview):
    _, id = started(api)
    api.fail(api.claim(), non_retryable=True)
    api.task_when(id, state=PAUSED)
    choice = {"filter": {"queue": "q"}}
    if by_preview:
        choice = {"preview_token": api.PreviewRedrive(**choice, include_held=True).preview_token}
    assert api.Discard(**choice).count == 50
    api.task_when(id, state=COMPLETED, failed_again=20)


def test_a_preview_never_takes_a_letter_that_was_held_after_it(api):
    _, id = started(api)
    preview = api.PreviewRedrive(filter={"queue": "q"}, include_held=True)
    api.PauseRedrive(id=id)
    assert api.Discard(preview_token=preview.preview_token).count == preview.count == 30


def test_a_small_group_that_died_again_gets_another_try_when_the_task_is_resumed(api):
    api.bury(3, queue="small")
    api.bury(40)
    id = api.start(filter={"all": True})
    api.task_when(id, moved=23)
    for queue in ("small", "q"):
        api.fail(api.claim(queue=queue), non_retryable=True)
    task = api.task_when(id, state=PAUSED, held=23)
    assert [group.state for group in task.groups] == [pb.GROUP_STATE_HELD] * 2
    api.ResumeRedrive(id=id)
    api.finish(api.claim(queue="small", wait=timedelta(seconds=30)))
    finish_all(api, id)
    assert api.task(id).recovered == 43


def test_a_queue_counts_redriven_letters_that_are_failing(api):
    started(api, 5)
    api.enqueue(2, delay=HOUR)
    api.fail(api.claim(3), retry_after=HOUR)
    assert (api.counts().pending, api.counts().redriven_failing) == (7, 3)


def test_a_pause_also_holds_what_the_guards_own_pause_left_waiting(api, server):
    api.bury(15, "unattended")
    api.bury(50)
    id = api.task_when(api.start(filter={"all": True}), moved=35).id
    api.fail(api.claim())
    api.task_when(id, held=20)
    server.advance(timedelta(seconds=11))
    api.task_when(id, state=PAUSED)
    for _ in range(2):
        assert api.PauseRedrive(id=id).task.held == 35
    assert api.claim(queue="unattended") == [] and len(api.audit("redrive.pause")) == 2


@pytest.mark.parametrize("how", ["released", "expired", "failed"])
def test_letters_in_hand_at_a_resume_wait_for_the_new_canary(api, server, how):
    api.bury(200)
    id = api.task_when(api.start(), moved=20).id
    api.finish(api.claim())
    api.task_when(id, moved=100)
    in_hand = api.claim()
    api.PauseRedrive(id=id)
    api.ResumeRedrive(id=id)
    api.task_when(id, moved=120)
    if how == "released":
        api.settle(in_hand, release={})
    elif how == "failed":
        api.fail(in_hand, retry_after=timedelta(0))
    server.advance(timedelta(minutes=1))
    assert api.counts().pending == 20
    eventually(lambda: api.finish(api.claim()) or api.task(id).state == COMPLETED)
    assert api.task(id).recovered == 200
