"""What a person paused or cancelled under the release stays so when a rule is made later."""

import json
from contextlib import closing

import pytest
from sqlalchemy import text

from redrive.server.testing import ThrowawayServer
from redrive.store.db.database import Database
from tests.rules.world import DAY, World
from tests.support.api import Api
from tests.upgrade import clock, stored
from tests.upgrade.record import RECORDED


def make_the_cancelled_task_a_search(tx):
    """The upgrade hides its values, and the release kept no list of what it found."""
    cancelled = text("SELECT number, CAST(selection AS text) FROM redrive_tasks WHERE state = 4")
    number, selection = tx.execute(cancelled).one()
    selection = json.loads(selection)
    selection["filter"]["error_contains"] = "broke"
    change = f"UPDATE redrive_tasks SET selection = '{json.dumps(selection)}'"
    tx.connection.exec_driver_sql(f"{change} WHERE number = {number}")


@pytest.mark.parametrize("searched", [False, True])
def test_old_pauses_and_cancels_hold(database_url, backend, tmp_path, monkeypatch, searched):
    facts = json.loads((RECORDED / backend / "facts.json").read_text())
    stored.run_script(database_url, (RECORDED / backend / "database.sql").read_text())
    if searched:
        with closing(Database(database_url)) as database:
            database.run(make_the_cancelled_task_a_search, write=True)
    clock.stop_at(monkeypatch, facts["now"])
    (tmp_path / "admin.token").write_text(facts["tokens"]["admin"])
    server = ThrowawayServer(database_url, home=tmp_path)
    try:
        server.start()
        with Api(server.address, server.token) as api:
            world = World(server, api, monkeypatch)
            queues = ("cancelled", "paused", "completed")
            before = [api.counts(queue).dead for queue in queues]
            world.put(filter={"all": True})
            for _ in ("by the task's selection", "by marks"):
                world.skip(DAY)
                assert all(before)
                assert [api.counts(queue).dead for queue in queues] == [*before[:2], 0]
                api.finish(api.claim(queue="cancelled"))
                api.task_when(facts["tasks"]["cancelled"], in_flight=0)
                world.tidy()
    finally:
        server.__exit__()
