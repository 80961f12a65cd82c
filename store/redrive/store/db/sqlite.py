"""SQLite: one writer at a time, in WAL mode, synced at every commit."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Insert, Table, bindparam, create_engine, event, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from redrive.store.db import revisions
from redrive.store.db.backend import Row, Trouble
from redrive.store.db.schema import installation
from redrive.store.db.sql import Address, Among, AtAddresses, Find
from redrive.store.errors import DatabaseUnavailable, InvalidArgument
from redrive.store.values import Micros

_BUSY_TIMEOUT_SECONDS = 10
_RETURNING_ARRIVED_IN = (3, 35)
_UNAVAILABLE = ("BUSY", "LOCKED", "IOERR", "CANTOPEN", "READONLY", "NOTADB", "CORRUPT", "PROTOCOL")
# A server defines one SQL function by this name for each revision that it knows.
_KNOWS = "redrive_needs_revision_"
_TRIGGERS = f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB '{_KNOWS}*'"

_TAKE_NUMBERS = (
    update(installation)
    .values(numbers_taken=installation.c.numbers_taken + bindparam("count"))
    .returning(installation.c.numbers_taken)
)


class Sqlite:
    def __init__(self, url: URL, connections: int) -> None:
        if not url.database or url.database == ":memory:":
            raise InvalidArgument("database", "needs a file, as in sqlite:///redrive.db")
        if sqlite3.sqlite_version_info < _RETURNING_ARRIVED_IN:
            raise InvalidArgument(
                "database", f"needs SQLite 3.35; this Python has {sqlite3.sqlite_version}"
            )
        _create_privately(Path(url.database))
        self.engine = create_engine(
            url,
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            # No isolation level: the driver begins nothing, so `begin` can say IMMEDIATE.
            connect_args={"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        )
        event.listen(self.engine, "connect", _configure)
        # SQLite's own wait for the write lock sleeps and polls; this one hands over at once.
        self._writer = threading.Lock()

    def writer_turn(self) -> AbstractContextManager[object]:
        return self._writer

    def begin(self, connection: Connection, *, write: bool) -> Micros:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
        return self.clock(connection)

    def begin_migration(self, connection: Connection) -> None:
        self.begin(connection, write=True)

    def lock_tables(self, connection: Connection, tables: Sequence[str]) -> None:
        """A migration is the only writer already."""

    def shut_out_older_servers(
        self, connection: Connection, tables: Sequence[str], revision: str
    ) -> None:
        # The function is never called: without it, a write to the table does not compile.
        needs = f"{_KNOWS}{revision}"
        for table in tables:
            for change in ("insert", "update", "delete"):
                connection.exec_driver_sql(
                    f"CREATE TRIGGER {needs}_{change}_{table} BEFORE {change} ON {table}"
                    f" WHEN 0 BEGIN SELECT {needs}(); END"
                )

    def drop_unneeded_triggers(self) -> None:
        # They slow every write, and refuse an operator's too. A running server keeps the file open,
        # which bars an exclusive lock, and an older one cannot start on this schema.
        with self.engine.connect() as connection:
            triggers = connection.exec_driver_sql(_TRIGGERS).scalars().all()
        if not triggers:
            return
        self.engine.dispose()
        drops = "".join(f"DROP TRIGGER IF EXISTS {name};" for name in triggers)
        with closing(sqlite3.connect(str(self.engine.url.database), timeout=0)) as alone:
            try:
                alone.executescript(f"PRAGMA locking_mode = EXCLUSIVE; BEGIN; {drops} COMMIT")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise

    def walking_indexes(self, connection: Connection) -> AbstractContextManager[object]:
        # Nothing runs ANALYZE, so the planner goes by the indexes' shapes alone.
        return nullcontext()

    def clock(self, connection: Connection) -> Micros:
        # SQLite runs in this process, so this is its clock.
        return time.time_ns() // 1_000

    def take_numbers(self, connection: Connection, count: int) -> Sequence[int]:
        last = connection.execute(_TAKE_NUMBERS, {"count": count}).scalar_one()
        return range(last - count + 1, last + 1)

    def writer_id(self, connection: Connection) -> int | None:
        return None

    def unfinished_writers(self, connection: Connection) -> Sequence[int]:
        return ()

    def insert_rows(
        self, connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[Row]
    ) -> None:
        names, marks = '", "'.join(columns), ", ".join("?" * len(columns))
        statement = f'INSERT INTO {table.name} ("{names}") VALUES ({marks})'
        with closing(connection.connection.cursor()) as cursor:
            cursor.executemany(statement, list(rows))

    def insert_if_absent(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def diagnose(self, error: BaseException) -> tuple[Trouble, str]:
        name: str = getattr(error, "sqlite_errorname", type(error).__name__)
        if name == "SQLITE_FULL":
            return Trouble.FULL, name
        if str(error).startswith(f"no such function: {_KNOWS}"):
            return Trouble.UNAVAILABLE, revisions.TOO_OLD
        if name.removeprefix("SQLITE_").startswith(_UNAVAILABLE):
            return Trouble.UNAVAILABLE, name
        return Trouble.OTHER, name

    def notify(self, topics: Collection[str]) -> None:
        """SQLite has no notices: another process on the same file finds out by polling."""

    def listen(self, hear: Callable[[Collection[str]], None], stop: threading.Event) -> None:
        stop.wait()


def _create_privately(path: Path) -> None:
    # SQLite gives its -wal and -shm files the mode of this one. An existing file is left alone:
    # closing any descriptor of it would drop this process's locks on it.
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise DatabaseUnavailable(
            "DATABASE_UNAVAILABLE", f"cannot create {path}: {error.strerror}"
        ) from None


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute(f"PRAGMA journal_size_limit = {64 * 1024 * 1024}")
    for revision in revisions.KNOWN:
        connection.create_function(f"{_KNOWS}{revision}", 0, lambda: None)


@compiles(Address, "sqlite")
def _address(element: Address, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(AtAddresses, "sqlite")
@compiles(Among, "sqlite")
def _among(element: Among | AtAddresses, compiler: SQLCompiler, **options: Any) -> str:
    column, numbers = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each('[' || {numbers} || ']'))"


@compiles(Find, "sqlite")
def _find(element: Find, compiler: SQLCompiler, **options: Any) -> str:
    return f"instr({compiler.process(element.clauses, **options)})"
