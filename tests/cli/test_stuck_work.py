import threading
from datetime import timedelta

import pytest

from redrive.client import Item
from tests.support.waiting import eventually

HOUR = timedelta(hours=1)


@pytest.fixture
def hanging(client, working):
    """One handler call in five hangs, and one stream's. Returns the ids that hang."""
    entered, over = set(), threading.Event()

    def handle(delivery):
        if delivery.payload == b"hang":
            entered.add(delivery.id)
            over.wait()

    ids = client.enqueue_many("jobs", ["ok"] * 4 + [Item("hang", name="a\x1b[2Jb")])
    client.streams.subscribe("feed", source="feed", queue="ledger")
    client.append("feed", ["hang"])
    working(handle)
    working(handle, "ledger")
    eventually(lambda: len(entered) == 2 and client.queues.get("jobs").counts.done == 4)
    yield ids[-1]
    over.set()


def test_status_names_the_work_whose_handler_hangs(redrive, hanging):
    assert hanging not in redrive("status").out
    status = redrive("status", "--running-over", "1ms")
    assert status.out.startswith("Running for over 1ms: work in 2 queues.")
    assert hanging in status.out and "stream feed" in status.out
    assert "\x1b" not in status.out
    [listing] = status.suggestions
    assert hanging in redrive(*listing).out
    [found] = redrive("status", "--running-over", "1ms", "--json").records
    assert [each["id"] for each in found["long_running_items"]] == [hanging]
    assert [each["name"] for each in found["long_running_streams"]] == ["feed"]


def test_status_names_a_queue_that_nobody_claims(redrive, server, client):
    id = client.enqueue("jbos", "x")
    client.enqueue("later", "x", delay=2 * HOUR)
    server.advance(HOUR)
    status = redrive("status")
    assert status.out.startswith("Nobody claims the due work of 1 queue: jbos.")
    assert status.suggestions == [["list", "--state", "pending", "--queue", "jbos"]]
    assert id in redrive(*status.suggestions[0]).out
    assert redrive("status", "--json").records[0]["unclaimed_queues"] == ["jbos"]


def test_list_shows_items_by_state(redrive, client, bury):
    bury()
    ids = [client.enqueue("jobs", "x", name="\x1b[2J", delay=delay) for delay in (0, 2 * HOUR)]
    shown = redrive("list", "--state", "pending").out
    assert " ago " in shown and " in 2h " in shown and "\x1b" not in shown
    records = redrive("list", "--state", "pending", "--json").records
    assert [(each["id"], each["state"]) for each in records] == [(id, "pending") for id in ids]
    assert redrive("list", "--state", "processing").out == "No processing items.\n"
    assert redrive("list", "--state", "pending", "--discarded").code == 2
