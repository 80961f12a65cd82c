"""Redrive knows a row that is sent again, even if what it brought has been destroyed."""

from datetime import timedelta

import pytest

from redrive.client import Client, Event
from redrive.server.testing import ThrowawayServer
from tests.support.databases import BACKENDS, empty_database
from tests.support.outbox import events, on_sqlite, outbox, payloads
from tests.support.waiting import eventually

pytestmark = on_sqlite


@pytest.fixture(scope="module", params=BACKENDS)
def server(request):
    with empty_database(request.param) as url, ThrowawayServer(url) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.address, token=server.token) as client:
        yield client


@pytest.fixture
def relay_and_restore(app, new_relay):
    """The rows come back, as from a backup, or as if the relay had died before it deleted them."""

    def relay_and_restore():
        with app.begin() as db:
            backup = db.execute(outbox.table.select()).mappings().all()
        new_relay().run_until_idle()
        with app.begin() as db:
            db.execute(outbox.table.insert(), backup)

    return relay_and_restore


def test_a_trimmed_event_is_not_appended_again(app, client, server, relay_and_restore):
    client.append("ann", Event("direct", idempotency_key="outbox-1"))
    app.append("ann", "1")
    relay_and_restore()
    client.streams.trim("ann", 2)
    server.advance(timedelta(days=6))
    app.append("ann", "2")
    relay_and_restore()
    client.append("ann", Event("direct", idempotency_key="outbox-1"))
    assert events(client, "ann") == ["2", "direct"]
    server.advance(timedelta(days=2))
    server.stop()
    server.start()  # It looks for old records as it starts.
    eventually(lambda: relay_and_restore() or events(client, "ann") == ["1"])  # Not kept for good.


def test_an_erased_item_does_not_come_back(app, client, relay_and_restore):
    app.enqueue("jobs", "private")
    relay_and_restore()
    assert payloads(client, "jobs") == ["private"]
    assert client.dead_letters.erase(queue="jobs", payload_contains="private").count == 1
    relay_and_restore()
    assert payloads(client, "jobs") == []
