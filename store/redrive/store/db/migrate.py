"""Brings a database's schema up to date, and says how it differs from the declared one."""

import threading
from pathlib import Path
from typing import Any

from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from redrive.store.db.database import Database
from redrive.store.db.schema import metadata
from redrive.store.errors import FailedPrecondition

_SCRIPTS = Path(__file__).parent / "migrations"

# The database may be shared with an application that has its own tables and its own Alembic.
CONTEXT_OPTIONS: dict[str, Any] = {
    "version_table": "redrive_schema_version",
    "include_name": lambda name, type, parents: type != "table" or name in metadata.tables,
}

# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def upgrade(database: Database) -> str:
    """Safe to run from several servers at once. Returns the revision reached."""
    scripts = ScriptDirectory(_SCRIPTS)
    head = scripts.get_heads()[0]
    with _one_at_a_time, database.plain_errors(), database.backend.engine.connect() as connection:
        database.backend.begin_migration(connection)
        if _known_revision(connection, scripts) != head:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
            command.upgrade(config, "head")
        connection.commit()
    return head


def is_new(database: Database) -> bool:
    with database.plain_errors(), database.backend.engine.connect() as connection:
        return _context(connection).get_current_revision() is None


def schema_problems(database: Database) -> list[str]:
    """Empty when the schema is the declared one."""
    scripts = ScriptDirectory(_SCRIPTS)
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
