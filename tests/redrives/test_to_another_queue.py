from datetime import timedelta

import pytest

from tests.support.api import COMPLETED, PAUSED, Api, invalid, refused
from tests.support.waiting import eventually

EVERYTHING = {"all": True}


@pytest.fixture(autouse=True)
def destination(api):
    api.UpdateQueue(name="new")


def finish_all(api, task, count):
    handled = []

    def work():
        deliveries = api.claim(queue="new", wait=timedelta(seconds=0.1))
        handled.extend(each.id for each in deliveries)
        return api.finish(deliveries) or api.task(task).recovered == count

    eventually(work)
    return handled


def test_the_guard_judges_the_queue_that_gets_the_letters(api):
    ids = [id for queue in "abc" for cause in "xy" for id in api.bury(15, queue, fingerprint=cause)]
    token = api.PreviewRedrive(filter=EVERYTHING, to_queue="new").preview_token
    task = api.task_when(api.start(preview_token=token), moved=20, to_queue="new")
    assert [(each.queue, each.remaining) for each in task.groups] == [("new", 35)] * 2
    api.fail(api.claim(queue="new"))
    assert "Queue 'new' is held" in api.task_when(task.id, state=PAUSED).detail
    api.ResumeRedrive(id=task.id)
    assert sorted(finish_all(api, task.id, 90)) == sorted(ids)
    assert api.task_when(task.id, state=COMPLETED).moved == api.counts("new").done == 90


def test_unguarded_letters_keep_their_ids_and_their_keys_still_hold(api):
    ids = api.bury(idempotency_key="k")
    task = api.start(to_queue="new", unguarded=True)
    assert finish_all(api, task, 1) == ids == api.bury(idempotency_key="k")


def test_it_needs_a_queue_that_exists_and_the_right_to_both(api, server):
    api.bury(30)
    with refused("NOT_FOUND", saying="typo"):
        api.start(to_queue="typo")
    token = api.PreviewRedrive(filter={"queue": "q"}, to_queue="new").preview_token
    with invalid("preview_token"):
        api.start(preview_token=token, to_queue="q")
    with Api(server.address, server.create_token("ana", "operator", ["q"])) as ana:
        for how in ({"to_queue": "new"}, {"preview_token": token}):
            with refused("PERMISSION_DENIED", saying="'new'"):
                ana.start(**how)
        task = api.start(to_queue="new")
        with refused("ALREADY_EXISTS", saying="to_queue"):
            api.start()
        ana.PauseRedrive(id=task)
        with refused("PERMISSION_DENIED"):
            ana.ResumeRedrive(id=task)
