from datetime import timedelta

from redrive.store.db import schema
from redrive.store.redrives import outcomes
from redrive.store.retention import Retention
from tests.support.api import COMPLETED, FAST, refused

DAY = timedelta(days=1)


def delete_old(server):
    while outcomes.delete_some(server.database, Retention()):
        pass


def test_old_outcomes_go_and_the_counts_and_the_leading_error_stay(server, api, monkeypatch):
    monkeypatch.setattr(outcomes, "_DELETED_AT_ONCE", 2)
    api.bury(7)
    task = api.task_when(api.start(unguarded=True, pace=FAST), state=COMPLETED).id
    claimed = api.claim()
    api.fail(claimed[:3], "no such account", non_retryable=True)
    api.fail(claimed[3:4], "something else", non_retryable=True)
    api.finish(claimed[4:])
    api.task_when(task, in_flight=0)
    server.advance(29 * DAY)
    delete_old(server)
    before = api.task(task)
    assert len(api.all_of("ListRedriveOutcomes", id=task)) == 7
    assert (before.leading_error.message, before.leading_error_count) == ("no such account", 3)

    server.advance(2 * DAY)
    assert outcomes.delete_some(server.database, Retention())
    for _ in ("partly deleted", "deleted"):
        assert api.task(task) == before
        with refused("FAILED_PRECONDITION", saying="were deleted"):
            api.ListRedriveOutcomes(id=task)
        delete_old(server)
    left = (schema.outcomes.select(), schema.passes.select())
    assert not server.database.run(lambda tx: any(tx.execute(q).all() for q in left), write=False)
    api.Erase(ids=[each.id for each in claimed[:3]])
    assert (api.task(task).leading_error.type, api.task(task).leading_error.message) == ("Boom", "")


def test_outcomes_stay_while_a_result_is_still_to_come(server, api):
    api.bury(2)
    task = api.task_when(api.start(unguarded=True, pace=FAST), state=COMPLETED).id
    api.finish(api.claim(1))
    api.task_when(task, recovered=1)
    server.advance(40 * DAY)
    delete_old(server)
    assert len(api.all_of("ListRedriveOutcomes", id=task)) == 2
