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


def test_a_letter_that_comes_back_through_its_old_queues_bridge_fails_its_attempt(api, server):
    api.bury(100)
    task = api.task_when(api.start(to_queue="new"), moved=20).id
    sent = api.claim(queue="new")
    api.settle(sent, forwarded={})
    with Api(server.address, server.create_token("bridge", "worker", ["q"])) as old_bridge:
        old_bridge.Report(queue="q", letters=[{"id": each.id} for each in sent])
    assert api.task_when(task, state=PAUSED).held == 20 and api.counts().dead == 80


def test_an_export_from_the_old_queue_does_not_bring_it_back(api):
    [id] = api.bury()
    finish_all(api, api.start(to_queue="new"), 1)
    for erase in ([], [id]):
        api.Erase(ids=erase)
        copy = {"id": id, "import_key": f"file {len(erase)}"}
        assert api.Report(queue="q", letters=[copy]).results[0].id == id
