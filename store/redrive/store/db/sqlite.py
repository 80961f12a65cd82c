"""SQLite: one writer at a time, in WAL mode, synced at every commit."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, Table, bindparam, create_engine, event, update
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from redrive.store.db import revisions, sqlite_bulk
from redrive.store.db.backend import Row, Trouble
from redrive.store.db.schema import installation
from redrive.store.db.sql import Address, Among, AtAddresses, Columns, Find, LookUp
from redrive.store.db.waits import Waits
from redrive.store.errors import DatabaseUnavailable, InvalidArgument
from redrive.store.values import Micros

_BUSY_TIMEOUT_SECONDS = 10
_RETURNING_ARRIVED_IN = (3, 35)
_UNAVAILABLE = (
    *("BUSY", "LOCKED", "IOERR", "CANTOPEN", "READONLY", "NOTADB", "CORRUPT", "PROTOCOL"),
    "INTERRUPT",
)
_BULK_ROWS = 500
_STEPS_BETWEEN_CHECKS = 1_000_000
# After the machine's clock is set back, ours runs this fast until the two meet.
_SLOW_CLOCK = 0.99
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
        self._path = str(Path(url.database).resolve())
        self._file = _identity(self._path)
        self._file_is_gone = self._interrupted = self._is_bulk = False
        self._checkpointer: threading.Thread | None = None
        self._last_reading = (0, 0)
        self.engine = create_engine(
            url,
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            # No isolation level: the driver begins nothing, so `begin` can say IMMEDIATE.
            connect_args={"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        )
        # Connecting would create an empty database in place of a deleted one.
        event.listen(self.engine, "do_connect", lambda *_: self._check_files())
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "close", self._await_checkpoint)
        # SQLite's own wait for the write lock sleeps and polls; this one hands over at once.
        self._writer = threading.Lock()

    @contextmanager
    def writer_turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=_BUSY_TIMEOUT_SECONDS):
            raise _unavailable("another write has not ended")
        try:
            yield
        finally:
            if self._is_bulk:
                thread = threading.Thread(target=self._checkpoint, name="checkpoint")
                thread.start()
                self._checkpointer = thread
            else:
                self._writer.release()

    def _checkpoint(self) -> None:
        """Ends a bulk writer's turn, while the next batch is on its way and being checked."""
        try:
            # As with SQLite's own checkpoints, a failure only leaves the pages in the log.
            with suppress(sqlite3.Error):
                sqlite_bulk.checkpoint(self._path)
        finally:
            self._is_bulk = False
            self._writer.release()

    def _await_checkpoint(self, *_: object) -> None:
        """The last to close deletes the log. Two at once would each leave it to the other."""
        if self._checkpointer:
            self._checkpointer.join()

    def begin(self, connection: Connection, *, write: bool, waits: Waits) -> Micros:
        _driver(connection).set_progress_handler(
            lambda: self._interrupted or (not write and waits.is_unwanted), _STEPS_BETWEEN_CHECKS
        )
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
        return self.clock(connection)

    def commit(self, connection: Connection) -> None:
        with sqlite_bulk.no_checkpoint(_driver(connection)) if self._is_bulk else nullcontext():
            connection.commit()
        self._check_files(connection)

    def _check_files(self, connection: Connection | None = None) -> None:
        """SQLite goes on writing to a deleted file, and all of it is lost when the file closes."""
        self._file_is_gone |= _identity(self._path) != self._file
        if connection is not None:
            # The log lasts as long as any connection that has used it.
            log = _identity(f"{self._path}-wal")
            self._file_is_gone |= connection.info.setdefault("log", log) != log
        if self._file_is_gone:
            raise _unavailable(
                f"{self._path} or its -wal file was deleted or replaced; restore it and restart"
            )

    def interrupt(self) -> None:
        self._interrupted = True

    def end_frozen_transactions(self, connection: Connection) -> int:
        return 0

    def begin_migration(self, connection: Connection) -> None:
        self.begin(connection, write=True, waits=Waits())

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
        # SQLite runs in this process, so this is its clock. It never goes back.
        before, ticks_before = self._last_reading
        ticks = time.monotonic_ns()
        now = max(time.time_ns(), before + int((ticks - ticks_before) * _SLOW_CLOCK))
        self._last_reading = (now, ticks)
        return now // 1_000

    def take_numbers(self, connection: Connection, count: int) -> Sequence[int]:
        last = connection.execute(_TAKE_NUMBERS, {"count": count}).scalar_one()
        return range(last - count + 1, last + 1)

    def writer_id(self, connection: Connection) -> int | None:
        return None

    def unfinished_writers(self, connection: Connection) -> Sequence[int]:
        return ()

    def insert(self, connection: Connection, table: Table, columns: Columns) -> None:
        self._is_bulk |= any(len(values) >= _BULK_ROWS for values in columns.values())
        sqlite_bulk.insert(_driver(connection), table.name, columns)

    def insert_if_absent(
        self, connection: Connection, table: Table, columns: Columns
    ) -> Sequence[Row]:
        ending = f' ON CONFLICT DO NOTHING RETURNING "{table.c[0].name}"'
        return sqlite_bulk.insert(_driver(connection), table.name, columns, ending)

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


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _unavailable(cause: str) -> DatabaseUnavailable:
    return DatabaseUnavailable("DATABASE_UNAVAILABLE", f"the database is unavailable ({cause})")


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
    # A batch of scattered keys changes more pages than the cache holds, and would write some twice.
    connection.execute("PRAGMA cache_spill = 4096")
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


@compiles(LookUp, "sqlite")
def _look_up(element: LookUp, compiler: SQLCompiler, **options: Any) -> str:
    mapping, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"json_extract({mapping}, '$.\"' || lower(hex({key})) || '\"')"
