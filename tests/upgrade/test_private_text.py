"""What the release copied into records that are kept for good is gone after the upgrade."""

import json
from contextlib import closing

from sqlalchemy import text

from redrive.server.testing import ThrowawayServer
from redrive.store.db.database import Database
from tests.support.api import Api
from tests.support.marked import MARKER, tables_holding
from tests.upgrade import clock, stored
from tests.upgrade.record import RECORDED

SEARCH = {"error_contains": MARKER, "headers": {"customer": MARKER}, "idempotency_key": MARKER}


def add_searches(tx):
    tx.execute(text("UPDATE redrive_audit_events SET filter = :f"), {"f": json.dumps(SEARCH)})
    ended = text("SELECT number, CAST(selection AS text) FROM redrive_tasks WHERE state > 2")
    for number, selection in tx.execute(ended).all():
        searched = json.dumps(json.loads(selection) | {"filter": SEARCH})
        statement = f"UPDATE redrive_tasks SET selection = '{searched}' WHERE number = {number}"
        tx.connection.exec_driver_sql(statement)


def test_error_text_and_searches_are_removed(database_url, backend, tmp_path, monkeypatch):
    facts = json.loads((RECORDED / backend / "facts.json").read_text())
    stored.run_script(database_url, (RECORDED / backend / "database.sql").read_text())
    with closing(Database(database_url)) as database:
        database.run(add_searches, write=True)
    clock.stop_at(monkeypatch, facts["now"])
    (tmp_path / "admin.token").write_text(facts["tokens"]["admin"])
    server = ThrowawayServer(database_url, home=tmp_path)
    try:
        server.start()
        assert tables_holding(server, MARKER) == set()
        assert tables_holding(server, "it broke") == {"redrive_failures", "redrive_streams"}
        with Api(server.address, facts["tokens"]["expiring"]) as viewer:
            assert viewer.letter(facts["letters"]["keyed"]).error.hidden
            assert viewer.task(facts["tasks"]["cancelled"]).filter.error_contains == "(hidden)"
    finally:
        server.__exit__()
