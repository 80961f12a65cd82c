import shutil
import threading
import time

import pytest

from redrive.server.background import supervisor
from redrive.server.testing import ThrowawayServer
from redrive.store.work import expiry
from tests.support.api import COMPLETED, refused
from tests.support.waiting import eventually
from tests.support.web import Visitor


@pytest.fixture
def server(tmp_path):
    with ThrowawayServer(home=tmp_path / "home") as server:
        yield server


def replace(home):
    shutil.copy(home / "redrive.db", home / "copy")
    (home / "copy").replace(home / "redrive.db")


@pytest.mark.parametrize(
    "harm",
    [
        shutil.rmtree,
        lambda home: (home / "redrive.db").unlink(),
        lambda home: (home / "redrive.db-wal").unlink(),
        replace,
    ],
    ids=["home", "file", "log", "replaced"],
)
def test_nothing_is_acknowledged_once_the_sqlite_file_is_gone(api, server, caplog, harm):
    api.enqueue()
    harm(server.settings.home)
    for _ in range(3):
        with refused("UNAVAILABLE", saying="was deleted or replaced"):
            api.enqueue()
    eventually(lambda: api.health() == "NOT_SERVING")
    [record] = [each for each in caplog.records if each.message == "not serving"]
    assert "was deleted" in record.cause


def test_the_http_port_tells_readiness_from_liveness(tmp_path):
    with ThrowawayServer(home=tmp_path / "home", http_listen="127.0.0.1:0") as server:
        visitor = Visitor(f"http://{server.settings.http_listen}/")
        assert (visitor.get("health").status, visitor.get("health").text) == (200, "SERVING")
        shutil.rmtree(server.settings.home)
        eventually(lambda: visitor.get("health").status == 503)
        assert visitor.get("health").text == "NOT_SERVING"
        assert visitor.get("health/liveness").status == 200


def test_stalled_background_work_shows_in_health_and_stops_no_redrive(api, monkeypatch, caplog):
    thaw = threading.Event()
    monkeypatch.setattr(supervisor, "_STALLED_AFTER_SECONDS", 0.5)
    monkeypatch.setattr(expiry, "sweep", lambda database: thaw.wait(60) and 0)
    try:
        eventually(lambda: api.health() == "NOT_SERVING")
        api.bury(5)
        api.task_when(api.start(unguarded=True), state=COMPLETED)
    finally:
        thaw.set()
    eventually(lambda: api.health() == "SERVING")
    causes = [each.cause for each in caplog.records if each.message == "not serving"]
    assert "lease expiry" in causes[0]


def test_setting_the_machines_clock_back_changes_nothing(api, monkeypatch):
    api.bury(20)
    [before] = api.enqueue(queue="live")
    task = api.start(unguarded=True, pace={"max_rate": 20})
    eventually(lambda: api.task(task).moved)
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() - 3600 * 10**9)
    assert [each.id for each in api.claim(queue="live")] == [before]
    api.task_when(task, state=COMPLETED, moved=20)


def test_a_paced_task_goes_on_when_the_databases_clock_is_set_back(api, server):
    api.bury(20)
    task = api.start(unguarded=True, pace={"max_rate": 20})
    eventually(lambda: api.task(task).moved)
    server.database.clock_offset -= 3600 * 10**6
    api.task_when(task, state=COMPLETED, moved=20)
