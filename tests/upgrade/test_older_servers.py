"""A server that keeps running while a later release migrates its database."""

import re
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import grpc
import pytest
from sqlalchemy import event, make_url, text

from redrive.server.testing import ThrowawayServer
from redrive.store.db import migrate, revisions
from redrive.store.db.database import Database
from tests.support import notices
from tests.support.api import COMPLETED, FAST, Api, one_batch_of, refused
from tests.support.databases import empty_database
from tests.support.waiting import eventually
from tests.upgrade import release, stored

LATER_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision = "9999"
down_revision = "{head}"
shuts_out_older_servers = {shuts_out}

def upgrade():
    with op.batch_alter_table("redrive_queues", recreate="{recreate}") as queues:
        queues.add_column(sa.Column("later", sa.Integer()))
"""
OPERATORS_SQL = "UPDATE redrive_queues SET max_attempts = 7"
WAITING_FOR_A_LOCK = text(
    "SELECT query FROM pg_stat_activity"
    " WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture
def add_later_migration(backend, tmp_path, monkeypatch):
    """Makes `migrate.upgrade` act as a later release's, which today's servers know nothing of."""

    def add(*, shuts_out):
        scripts = shutil.copytree(revisions.SCRIPTS, tmp_path / "migrations")
        recreate = "always" if backend == "sqlite" else "never"
        (scripts / "versions/9999_later.py").write_text(
            LATER_MIGRATION.format(head=revisions.KNOWN[-1], shuts_out=shuts_out, recreate=recreate)
        )
        monkeypatch.setattr(revisions, "SCRIPTS", scripts)

    return add


def upgrade(url, before_commit=lambda: None):
    with closing(Database(url)) as database:
        event.listen(database.backend.engine, "commit", lambda connection: before_commit())
        migrate.upgrade(database)


def status_of(write):
    try:
        write()
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def prepare_writes(api):
    """One call of each RPC that writes, each with something to change."""
    dead, discarded = api.bury(2)
    api.Discard(ids=[discarded])
    api.enqueue(2)
    [held] = api.claim(1, lease=timedelta(hours=1))
    api.subscribe("s", queue="events", events=2)
    api.finish(api.claim(1, "events"))
    api.fail(api.claim(1, "events"), non_retryable=True)
    api.bury(4, "tasks")
    running, paused = (
        api.start(filter={"queue": "tasks"}, limit=limit, pace=one_batch_of(1)) for limit in (2, 3)
    )
    api.PauseRedrive(id=paused)
    return {
        "Enqueue": lambda: api.enqueue(),
        "Report": lambda: api.bury(),
        "Append": lambda: api.append(),
        "Subscribe": lambda: api.subscribe("another"),
        "Unsubscribe": lambda: api.Unsubscribe(names=["s"]),
        "Claim": lambda: api.claim(),
        "Extend": lambda: api.Extend(receipts=[held.receipt]),
        "Settle": lambda: api.finish([held]),
        "UpdateQueue": lambda: api.UpdateQueue(name="q", paused=True),
        "Retry": lambda: api.Retry(ids=[dead]),
        "Discard": lambda: api.Discard(filter={"queue": "q"}),
        "Restore": lambda: api.Restore(ids=[discarded]),
        "Redrive": lambda: api.start(),
        "Cancel": lambda: api.Cancel(id=running),
        "PauseRedrive": lambda: api.PauseRedrive(id=running),
        "ResumeRedrive": lambda: api.ResumeRedrive(id=paused),
        "UpdateRedrive": lambda: api.UpdateRedrive(id=running, pace=FAST),
        "Unblock": lambda: api.Unblock(names=["s"]),
        "Reset": lambda: api.Reset(names=["s"], to_position=0),
        "Prioritize": lambda: api.Prioritize(names=["s"], priority=1),
        "Skip": lambda: api.Skip(name="s", position=2),
        "TrimSource": lambda: api.TrimSource(source="s", through_position=1),
    }


def check_shut_out(old, url, read_log, status):
    writes = prepare_writes(old)
    # The supervisor has a letter to move at every moment of the test.
    old.bury(1000, "busy")
    busy = old.start(filter={"queue": "busy"}, unguarded=True, pace={"max_rate": 8})
    eventually(lambda: old.task(busy).moved)
    waiting = []
    with ThreadPoolExecutor(1) as thread:

        def write_meanwhile():
            waiting.append(thread.submit(status_of, lambda: old.enqueue(1, "meanwhile")))
            if url.startswith("sqlite"):
                # SQLite does not show who waits. This call follows the write over one connection.
                eventually(waiting[0].running)
                old.health()
            else:
                eventually(lambda: is_waiting(url, r"redrive_queues|redrive_tokens"))

        upgrade(url, before_commit=write_meanwhile)
    migrated = stored.rows(url)
    assert waiting[0].result() == status
    assert not any("meanwhile" in row for row in migrated["redrive_queues"])
    statuses = {name: status_of(write) for name, write in writes.items()}
    # A call that reads a column which is gone fails before its write is refused.
    assert {name: said for name, said in statuses.items() if said not in (status, "INTERNAL")} == {}
    eventually(lambda: "background work failed" in read_log())
    eventually(lambda: old.health() == "NOT_SERVING")
    assert stored.rows(url) == migrated
    return busy


def is_waiting(url, pattern):
    with stored.connected(url) as connection:
        return any(re.search(pattern, query) for query in connection.scalars(WAITING_FOR_A_LOCK))


def check_side_by_side(old, new):
    for first, second, queue in ((old, new, "a"), (new, old, "b")):
        ids = first.enqueue(3, queue)
        assert first.fail(second.claim(queue=queue), non_retryable=True) == []
        assert sorted(second.dead_ids(queue=queue)) == sorted(ids)
        task = first.start(filter={"queue": queue}, pace=FAST)
        second.task_when(task, moved=3)
        assert second.finish(first.claim(queue=queue)) == []
        assert second.task_when(task, state=COMPLETED).recovered == 3
        first.subscribe(queue, queue=queue)
        second.append(2, queue)
        assert second.finish(first.claim(queue=queue)) == []
        assert first.stream(queue).watermark == 2
    assert old.health() == new.health() == "SERVING"


def test_the_release_works_beside_today_or_is_shut_out(
    released_code, backend, database_url, tmp_path
):
    incompatible = migrate.incompatible_since(release.REVISION)
    with release.serving(released_code, tmp_path, database_url) as old:
        if incompatible:
            # No error that a trigger can raise on SQLite is one that 0.1.0 calls unavailable.
            status = "INTERNAL" if backend == "sqlite" else "UNAVAILABLE"
            busy = check_shut_out(old, database_url, (tmp_path / "server.log").read_text, status)
        today = ThrowawayServer(database_url)
        try:
            today.start()
            with Api(today.address, today.token) as new:
                if incompatible:
                    new.UpdateRedrive(id=busy, pace=FAST, clear_max_rate=True)
                    assert new.task_when(busy, state=COMPLETED).moved == 1000
                    assert status_of(old.enqueue) == status
                else:
                    check_side_by_side(old, new)
        finally:
            today.__exit__()


def test_the_changelog_says_when_to_stop_old_servers():
    sections = " ".join((release.ROOT / "CHANGELOG.md").read_text().split()).split("## ")
    warnings = [each for each in sections if "stop old servers first" in each.lower()]
    incompatible = migrate.incompatible_since(release.REVISION)
    assert bool(warnings) == bool(incompatible)
    for revision in incompatible:
        assert any(f"`{revision}`" in warning for warning in warnings)


def test_a_later_release_can_shut_out_todays_server(database_url, add_later_migration, caplog):
    with ThrowawayServer(database_url) as server, Api(server.address, server.token) as old:
        add_later_migration(shuts_out=True)
        check_shut_out(old, database_url, lambda: caplog.text, "UNAVAILABLE")
        with refused("UNAVAILABLE", saying="upgrade Redrive"):
            old.enqueue()


def test_a_compatible_migration_shuts_out_nobody(database_url, add_later_migration):
    with ThrowawayServer(database_url) as server, Api(server.address, server.token) as old:
        add_later_migration(shuts_out=False)
        upgrade(database_url)
        assert old.enqueue() == [each.id for each in old.claim()]


def test_backups_and_an_operators_sql_go_on_working(
    backend, database_url, add_later_migration, monkeypatch
):
    notices.only_when_asked(monkeypatch)
    if backend == "postgres" and not (shutil.which("pg_dump") and shutil.which("psql")):
        release.missing("pg_dump and psql")
    with empty_database(backend) as copy:
        with ThrowawayServer(database_url) as server, Api(server.address, server.token) as old:
            old.bury()
            add_later_migration(shuts_out=True)
            upgrade(database_url)
            back_up(database_url, copy)
        assert stored.rows(copy) == stored.rows(database_url)
        for url in (database_url, copy):
            # As each server does at its start, which on SQLite drops the triggers.
            upgrade(url)
            stored.run_script(url, OPERATORS_SQL)
            with stored.connected(url) as connection:
                assert connection.scalar(text("SELECT max_attempts FROM redrive_queues")) == 7


def back_up(url, copy):
    if url.startswith("sqlite"):
        with (
            closing(sqlite3.connect(make_url(url).database)) as source,
            closing(sqlite3.connect(make_url(copy).database)) as target,
        ):
            source.backup(target)
    else:
        dump = subprocess.check_output(["pg_dump", url])
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", copy], input=dump, check=True)


def test_a_migration_that_loses_a_deadlock_starts_again(backend, database_url, add_later_migration):
    if backend == "sqlite":
        pytest.skip("SQLite has one lock")
    upgrade(database_url)
    add_later_migration(shuts_out=True)
    with ThreadPoolExecutor(1) as thread, stored.connected(database_url) as rival:
        rival.execute(text("SET deadlock_timeout = '1min'; DELETE FROM redrive_tokens"))
        upgrading = thread.submit(upgrade, database_url)
        eventually(lambda: is_waiting(database_url, "LOCK TABLE"))
        rival.execute(text("DELETE FROM redrive_queues"))
        rival.commit()
        upgrading.result()
        assert rival.scalar(text("SELECT version_num FROM redrive_schema_version")) == "9999"
