from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from redrive.store.db import migrate, revisions
from redrive.store.db.database import Database
from redrive.store.db.schema import metadata
from redrive.store.errors import FailedPrecondition, InvalidArgument
from tests.support.databases import empty_database


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


def run(database, sql):
    return database.run(lambda tx: tx.execute(text(sql)).returns_rows, write=True)


def index_definitions(database):
    query = {
        "sqlite": "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL",
        "postgresql": "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'",
    }[database.backend.engine.name]
    rows = database.run(lambda tx: tx.execute(text(query)).all(), write=False)
    return {name: definition for name, definition in rows if not name.endswith(("_pkey", "_pkc"))}


def test_the_migrated_schema_is_the_declared_one(database, backend):
    assert migrate.upgrade(database) == migrate.upgrade(database)
    with database.backend.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts=migrate.CONTEXT_OPTIONS)
        assert compare_metadata(context, metadata) == []
    # Alembic does not compare the conditions of partial indexes.
    with empty_database(backend) as url, closing(Database(url)) as declared:
        metadata.create_all(declared.backend.engine)
        assert index_definitions(database) == index_definitions(declared)


def test_each_migration_is_named_for_its_revision_and_they_sort_in_order():
    newest_first = [
        script.revision for script in ScriptDirectory(revisions.SCRIPTS).walk_revisions()
    ]
    assert newest_first[::-1] == revisions.KNOWN


def test_a_half_applied_migration_is_described_from_the_declared_schema(database):
    assert migrate.schema_problems(database) == [
        "there is no schema yet; run `redrive-server migrate`"
    ]
    migrate.upgrade(database)
    run(database, "CREATE TABLE someone_elses (id INTEGER)")
    assert migrate.schema_problems(database) == []
    run(database, "DROP INDEX redrive_items_pending")
    run(database, "DROP TABLE redrive_task_requests")
    run(database, "ALTER TABLE redrive_queues DROP COLUMN paused")
    assert sorted(migrate.schema_problems(database)) == [
        "column redrive_queues.paused is missing",
        "index redrive_items_pending is missing",
        "table redrive_task_requests is missing",
    ]


def test_a_schema_from_a_newer_release_is_refused(database):
    migrate.upgrade(database)
    run(database, "UPDATE redrive_schema_version SET version_num = '9999'")
    with pytest.raises(FailedPrecondition, match="9999, newer than"):
        migrate.upgrade(database)


def test_sqlite_is_durable_and_private(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/x.db")) as database:
        migrate.upgrade(database)
        with database.backend.engine.connect() as connection:
            assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
            assert connection.scalar(text("PRAGMA synchronous")) == 2
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
        assert modes == dict.fromkeys(["x.db", "x.db-wal", "x.db-shm"], 0o600)


@pytest.mark.parametrize(
    "url", ["mysql://u:secret@h/d", "secret", "sqlite://", "sqlite:///:memory:"]
)
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(InvalidArgument, match=r"^database: ") as caught:
        Database(url)
    assert "secret" not in str(caught.value)
