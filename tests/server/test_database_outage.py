from contextlib import closing

import pytest
from sqlalchemy import event, func, make_url, select

from redrive.server.testing import ThrowawayServer
from redrive.store.db.database import Database
from tests.support.api import COMPLETED, Api, refused
from tests.support.databases import empty_database
from tests.support.proxy import Proxy
from tests.support.waiting import eventually


@pytest.fixture
def relayed():
    with empty_database("postgres") as direct:
        url = make_url(direct)
        with Proxy(url.host, url.port or 5432) as proxy:
            through = url.set(host="127.0.0.1", port=proxy.port).render_as_string(False)
            with ThrowawayServer(through) as server, Api(server.address, server.token) as api:
                yield api, proxy


def test_while_the_database_is_away_calls_are_unavailable_and_then_all_goes_on(relayed):
    api, proxy = relayed
    api.bury(200)
    id = api.start(unguarded=True, pace={"batch_size": 10})
    assert api.health() == "SERVING"
    proxy.go_down()
    with refused("UNAVAILABLE", saying="the database is unavailable"):
        api.enqueue()
    eventually(lambda: api.health() == "NOT_SERVING")
    assert api.health("liveness") == "SERVING"
    proxy.come_back()
    eventually(lambda: api.health() == "SERVING")
    api.task_when(id, state=COMPLETED, moved=200)
    assert api.counts().pending == 200


def test_connections_that_died_while_idle_cost_no_call(relayed):
    api, proxy = relayed
    for _ in range(3):
        api.enqueue()
        proxy.cut()
    assert api.counts().pending == 3


def test_a_full_disk_fails_calls_clearly_shows_in_health_and_loses_nothing():
    # SQLite reports its page limit with the same error as a full disk.
    limit = {"pages": 2**30}

    def apply_limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {limit['pages']}")

    with ThrowawayServer() as server, Api(server.address, server.token) as api:
        event.listen(server.database.backend.engine, "checkout", apply_limit)
        ids = api.bury(10)
        limit["pages"] = 1
        with refused("UNAVAILABLE", saying="disk is full"):
            api.bury(2, payload=b"x" * 2**20)
        eventually(lambda: api.health() == "NOT_SERVING")
        assert api.dead_ids() == ids
        limit["pages"] = 2**30
        eventually(lambda: api.health() == "SERVING")
        ids += api.bury(2, payload=b"x" * 2**20)
        assert api.dead_ids() == ids


def test_a_connection_that_is_in_use_when_another_dies_is_still_closed_in_the_end():
    with empty_database("postgres") as url, closing(Database(url)) as database:
        with database.backend.engine.connect() as in_use:
            driver = in_use.connection.driver_connection
            pid = database.run(
                lambda tx: tx.execute(select(func.pg_backend_pid())).scalar(), write=False
            )
            in_use.execute(select(func.pg_terminate_backend(pid, 30_000)))
            database.run(lambda tx: None, write=False)
        database.close()
        assert driver.closed
