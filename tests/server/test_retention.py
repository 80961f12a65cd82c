from datetime import timedelta

import pytest
from sqlalchemy import func, select

from redrive.server.background import supervisor
from redrive.server.testing import ThrowawayServer
from redrive.store import retention
from redrive.store.db import schema
from redrive.store.retention import Retention
from redrive.store.values import ItemState
from tests.support import notices
from tests.support.api import COMPLETED, Api
from tests.support.waiting import eventually

DAY = timedelta(days=1)


@pytest.fixture
def server(database_url, monkeypatch):
    monkeypatch.setattr(supervisor, "_RETENTION_EVERY_SECONDS", 0.02)
    with ThrowawayServer(database_url) as server:
        yield server


def rows_in(server, table):
    count = select(func.count()).select_from(table)
    return server.database.run(lambda tx: tx.execute(count).scalar(), write=False)


def test_old_finished_and_discarded_items_go_and_nothing_else_does(api, server):
    api.bury(2, queue="redriven")
    task = api.task_when(api.start(filter={"queue": "redriven"}), moved=2).id
    api.finish(api.claim(1, "redriven"))
    api.settle(api.claim(1, "redriven"), forwarded={})
    [first_id] = api.enqueue(idempotency_key="k")
    api.finish(api.claim())
    api.Discard(ids=api.bury())
    dead, waiting = api.bury(), api.enqueue()
    api.subscribe(events=1, queue="streams")
    api.finish(api.claim(queue="streams"))

    server.advance(6.9 * DAY)
    assert retention.overdue(server.database, Retention()) == []
    assert api.enqueue(idempotency_key="k") == [first_id]
    audit = api.task_when(task, state=COMPLETED) and api.audit()
    server.advance(0.2 * DAY)
    eventually(lambda: rows_in(server, schema.items) == 3)
    assert api.counts().discarded == 1
    server.advance(3650 * DAY)
    eventually(lambda: rows_in(server, schema.items) == 2)

    left = [
        rows_in(server, table) for table in (schema.contents, schema.failures, schema.item_keys)
    ]
    assert left == [2, 1, 0]
    assert (api.dead_ids(), [each.id for each in api.claim()]) == (dead, waiting)
    assert api.audit() == audit and api.GetEvent(source="s", position=1).event.payload == b"e"
    assert api.task(task).moved == 2
    assert api.enqueue(idempotency_key="k") != [first_id]


def test_a_batch_is_bounded_in_rows_and_in_bytes(database_url):
    with ThrowawayServer(database_url) as server, Api(server.address, server.token) as api:
        for _ in range(2):
            api.bury(10, queue="large", payload=b"x" * 2**20)
        api.bury(1500)
        api.Discard(filter={"all": True})
        at_once = Retention(discarded=0)
        for queue, batches in (("q", [1000, 500, 0]), ("large", [16, 4, 0])):
            arguments = (server.database, at_once, queue, ItemState.DISCARDED)
            assert [retention.delete_batch(*arguments) for _ in batches] == batches


def test_the_server_deletes_old_outcomes_and_notices_by_itself(api, server):
    api.bury()
    task = api.task_when(api.start(), moved=1).id
    api.finish(api.claim())
    api.task_when(task, state=COMPLETED)
    notices.make_due(server)
    assert rows_in(server, schema.passes) and rows_in(server, schema.notices)
    server.advance(31 * DAY)
    for table in (schema.passes, schema.notices, schema.events):
        eventually(lambda table=table: not rows_in(server, table))
    assert api.task(task).recovered == 1
