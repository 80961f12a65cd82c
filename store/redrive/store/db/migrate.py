"""Brings a database's schema up to date, and says how it differs from the declared one."""

import threading
from contextlib import suppress
from typing import Any

from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from redrive.store.db import revisions
from redrive.store.db.backend import Backend
from redrive.store.db.database import Database
from redrive.store.db.schema import metadata
from redrive.store.errors import Contention, DatabaseUnavailable, FailedPrecondition, RowLocked

_TRIES = 20

# The database may be shared with an application that has its own tables and its own Alembic.
CONTEXT_OPTIONS: dict[str, Any] = {
    "version_table": "redrive_schema_version",
    "include_name": lambda name, type, parents: type != "table" or name in metadata.tables,
}

# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def upgrade(database: Database) -> str:
    """Safe to run from several servers at once. Returns the revision reached."""
    scripts = ScriptDirectory(revisions.SCRIPTS)
    for _ in range(_TRIES):
        # On PostgreSQL, a migration can lose a deadlock to the write of a running server.
        with suppress(Contention, RowLocked), _one_at_a_time, database.plain_errors():
            with database.backend.engine.connect() as connection:
                _apply_pending(database.backend, connection, scripts)
            database.backend.drop_unneeded_triggers()
            return scripts.get_heads()[0]
    raise DatabaseUnavailable(
        "DATABASE_BUSY",
        "the database is too busy to migrate; stop the other servers and any backup, and try again",
    )


def incompatible_since(revision: str | None) -> list[str]:
    """The later revisions that a server at this one cannot honour, newest first."""
    later = ScriptDirectory(revisions.SCRIPTS).iterate_revisions("head", revision)
    return [s.revision for s in later if getattr(s.module, "shuts_out_older_servers", False)]


def is_new(database: Database) -> bool:
    with database.plain_errors(), database.backend.engine.connect() as connection:
        return _context(connection).get_current_revision() is None


def schema_problems(database: Database) -> list[str]:
    """Empty when the schema is the declared one."""
    scripts = ScriptDirectory(revisions.SCRIPTS)
    with database.plain_errors(), database.backend.engine.connect() as connection:
        revision = _known_revision(connection, scripts)
        differences = compare_metadata(_context(connection), metadata)
    problems = [problem for difference in differences if (problem := _describe(difference))]
    if revision is None and sum(entry[0] == "add_table" for entry in differences) == len(
        metadata.tables
    ):
        return ["there is no schema yet; run `redrive-server migrate`"]
    if revision != scripts.get_heads()[0]:
        problems.append(f"the schema is at revision {revision}; run `redrive-server migrate`")
    return problems


def _apply_pending(backend: Backend, connection: Connection, scripts: ScriptDirectory) -> None:
    backend.begin_migration(connection)
    revision = _known_revision(connection, scripts)
    if revision == scripts.get_heads()[0]:
        return
    # No older server can be running on a database that had no schema.
    if incompatible := incompatible_since(revision) if revision else []:
        backend.lock_tables(connection, _existing_tables(connection))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts.dir).replace("%", "%%"))
    command.upgrade(config, "head")
    if incompatible:
        # Last, because SQLite alters a table by copying it, which leaves its triggers behind.
        backend.shut_out_older_servers(connection, _existing_tables(connection), incompatible[0])
    connection.commit()


def _existing_tables(connection: Connection) -> list[str]:
    existing = inspect(connection).get_table_names()
    return [name for name in metadata.tables if name in existing]


def _context(connection: Connection) -> MigrationContext:
    return MigrationContext.configure(connection, opts=CONTEXT_OPTIONS)


def _known_revision(connection: Connection, scripts: ScriptDirectory) -> str | None:
    revision = _context(connection).get_current_revision()
    if revision is not None and all(revision != s.revision for s in scripts.walk_revisions()):
        raise FailedPrecondition(
            "SCHEMA_TOO_NEW",
            f"the schema is at revision {revision}, newer than this Redrive knows"
            f" ({scripts.get_heads()[0]}); upgrade Redrive",
        )
    return revision


def _describe(difference: Any) -> str | None:
    if isinstance(difference, list):
        change, _, table, column, *_ = difference[0]
        return f"column {table}.{column} differs in its {change.removeprefix('modify_')}"
    change, subject = difference[0], difference[-1]
    if change == "add_column":
        return f"column {difference[2]}.{subject.name} is missing"
    if change.startswith("add_"):
        return f"{change.removeprefix('add_')} {subject.name} is missing"
    # Something extra, such as an operator's own index, does no harm.
    return None
