"""A database that fails in mid-operation leaves nothing half done."""

from contextlib import contextmanager

import pytest
from sqlalchemy import select

from chaos.rig.recounter import miscounts
from redrive.store.db import schema
from tests.support import notices
from tests.support.api import COMPLETED, one_batch_of, refused
from tests.support.waiting import eventually

KEPT_BY_THE_SUPERVISOR = {
    *(schema.block_counts, schema.changed_blocks, schema.finished_counts, schema.installation)
}


@contextmanager
def failing_writes(server, table, verb="INSERT"):
    engine = server.database.backend.engine
    trigger = f"CREATE TRIGGER sabotage BEFORE {verb} ON redrive_{table}"
    if engine.name == "sqlite":
        create = f"{trigger} BEGIN SELECT RAISE(ABORT, 'secret'); END"
        drop = "DROP TRIGGER sabotage"
    else:
        create = (
            "CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE 'secret'; END $$;"
            f" {trigger} FOR EACH ROW EXECUTE FUNCTION sabotage()"
        )
        drop = "DROP FUNCTION sabotage CASCADE"
    server.database.run(lambda tx: tx.connection.exec_driver_sql(create), write=True)
    try:
        yield
    finally:
        server.database.run(lambda tx: tx.connection.exec_driver_sql(drop), write=True)


def everything(server):
    def read(tx):
        assert not list(miscounts(tx))
        tables = set(schema.metadata.sorted_tables) - KEPT_BY_THE_SUPERVISOR
        return {table.name: sorted(map(repr, tx.execute(select(table)))) for table in tables}

    return server.database.run(read, write=False)


OPERATIONS = {
    "retry": ("audit_events", lambda api, w: api.Retry(ids=w["dead"][-1:], payload=b"fix")),
    "discard": ("audit_events", lambda api, w: api.Discard(filter={"all": True})),
    "start": ("audit_events", lambda api, w: api.start(limit=1)),
    "cancel": ("audit_events", lambda api, w: api.Cancel(id=w["task"])),
    "resume": ("audit_events", lambda api, w: api.ResumeRedrive(id=w["task"])),
    "update queue": ("audit_events", lambda api, w: api.UpdateQueue(name="new", paused=True)),
    "unblock": ("audit_events", lambda api, w: api.Unblock(names=["s"])),
    "reset": ("audit_events", lambda api, w: api.Reset(names=["s"])),
    "skip": ("audit_events", lambda api, w: api.Skip(name="s", position=1)),
    "enqueue": ("contents", lambda api, w: api.enqueue(2, queue="new", idempotency_key="k")),
    "report": ("contents", lambda api, w: api.bury(2, idempotency_key="k")),
    "append": ("events", lambda api, w: api.append(source="new")),
    "confirm": ("tallies", lambda api, w: api.Confirm(queue="q", ids=[w["held"][0].id])),
    "finish": ("tallies", lambda api, w: api.finish(w["held"])),
    "fail": ("tallies", lambda api, w: api.fail(w["held"], non_retryable=True)),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_failure_at_the_last_step_rolls_everything_back(
    api, server, operation, caplog, monkeypatch
):
    notices.only_when_asked(monkeypatch)
    api.subscribe(events=1)
    api.fail(api.claim(), non_retryable=True)
    world = {"dead": api.bury(5), "task": api.start(pace=one_batch_of(2))}
    api.task_when(world["task"], moved=2)
    world["held"] = api.claim(1)
    api.PauseRedrive(id=world["task"])
    eventually(lambda: not everything(server)["redrive_tallies"])
    table, run = OPERATIONS[operation]
    before = everything(server)
    with failing_writes(server, table), refused("INTERNAL", saying="nothing was changed") as caught:
        run(api, world)
    assert everything(server) == before
    said = caught.value.details() + str([vars(record) for record in caplog.records])
    assert "secret" not in said and "INSERT" not in said
    run(api, world)
    assert everything(server) != before


def test_a_batch_that_fails_is_rolled_back_and_tried_again(api, server, caplog):
    api.bury(5)
    with failing_writes(server, "tasks", "UPDATE"):
        id = api.start(unguarded=True)
        eventually(lambda: "background work failed" in caplog.text)
        assert (api.task(id).moved, api.counts().dead) == (0, 5)
    api.task_when(id, state=COMPLETED, moved=5)
