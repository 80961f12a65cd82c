"""Transactions. An operation is a function of a `Transaction`, marked `@reads` or `@writes`."""

import functools
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import URL, Connection, CursorResult, Executable, Table, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from redrive.store.db import waits
from redrive.store.db.backend import Backend, Trouble
from redrive.store.db.sql import Columns, stored_columns
from redrive.store.db.sqlite import Sqlite
from redrive.store.errors import (
    Contention,
    DatabaseFault,
    DatabaseUnavailable,
    InvalidArgument,
    RowLocked,
)
from redrive.store.values import Micros

P = ParamSpec("P")
T = TypeVar("T")

_TRIES = 5
_KEEP_TRYING_SECONDS = 15
_SEVERAL_HOSTS = re.compile(
    r"(?P<start>postgres[\w+]*://([^@]*@)?+)(?P<hosts>[^/?@]*,[^/?@]*)(?=[/?]|$)"
)


class Transaction:
    def __init__(self, database: "Database", connection: Connection, now: Micros) -> None:
        self._database = database
        self.connection = connection
        self.now = now
        self.topics: set[str] = set()

    def execute(
        self,
        statement: Executable,
        parameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    ) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def tuples(self, statement: Executable, parameters: Mapping[str, Any]) -> Sequence[Any]:
        """The driver's own rows, which cost less. No column type converts their values."""
        with self.execute(statement, parameters) as result:
            return result.cursor.fetchall()

    def insert(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.insert_columns(table, _by_column(rows))

    def insert_columns(self, table: Table, columns: Columns) -> None:
        """For large batches, where a dictionary for each row costs more than storing it."""
        if all(columns.values()):
            stored = stored_columns(table, columns, self.connection.dialect)
            self._database.backend.insert(self.connection, table, stored)

    def insert_if_absent(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> set[Any]:
        """Returns the first column of the rows that were new. Waits for a rival's commit."""
        if not rows:
            return set()
        columns, first = _by_column(rows), table.c[0]
        stored = stored_columns(table, columns, self.connection.dialect)
        given = dict(zip(stored[first.name], columns[first.key], strict=True))
        new = self._database.backend.insert_if_absent(self.connection, table, stored)
        return {given[key] for (key,) in new}

    def take_numbers(self, count: int) -> Sequence[int]:
        return self._database.backend.take_numbers(self.connection, count) if count else ()

    def writer_id(self) -> int | None:
        return self._database.backend.writer_id(self.connection)

    def unfinished_writers(self) -> Sequence[int]:
        return self._database.backend.unfinished_writers(self.connection)

    def walking_indexes(self) -> AbstractContextManager[object]:
        """For a read of a few rows, which stale statistics must not turn into a scan."""
        return self._database.backend.walking_indexes(self.connection)

    def end_frozen_transactions(self) -> int:
        return self._database.backend.end_frozen_transactions(self.connection)

    def read_clock(self) -> Micros:
        """The time at this instant, where `now` is the time at the start."""
        return self._database.backend.clock(self.connection) + self._database.clock_offset

    def wake(self, topic: str) -> None:
        """Once this commits, wakes whoever waits on the topic."""
        self.topics.add(topic)


def _by_column(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {key: [row[key] for row in rows] for key in rows[0]}


class Database:
    def __init__(self, url: str | URL, connections: int = 32) -> None:
        self.backend = _backend_for(url, connections)
        # After a restart of the database, every pooled connection may cost a try.
        self._tries = _TRIES + connections
        self.on_change: Callable[[Collection[str]], None] = lambda topics: None
        self.writes_in_doubt = False
        # Lets tests skip ahead.
        self.clock_offset: Micros = 0

    @property
    def address(self) -> str:
        """The URL without its password or options, which may hold one."""
        url = self.backend.engine.url
        where = {name: url.query[name] for name in ("host", "port") if name in url.query}
        return url.set(drivername=url.get_backend_name(), query=where).render_as_string()

    def close(self) -> None:
        self.backend.engine.dispose()

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T:
        job, give_up_at = waits.current(), time.monotonic() + _KEEP_TRYING_SECONDS
        for _ in range(self._tries):
            try:
                with (
                    self.plain_errors(),
                    self.backend.writer_turn() if write else nullcontext(),
                    self.backend.engine.connect() as connection,
                ):
                    tx = Transaction(self, connection, self._begin(connection, write, job))
                    result = operation(tx)
                    self.backend.commit(connection)
            except Contention:
                if time.monotonic() < give_up_at:
                    continue
                break
            except DatabaseUnavailable as error:
                self.writes_in_doubt |= write and not isinstance(error, RowLocked)
                raise
            job.has_committed |= write
            if tx.topics:
                self.on_change(tx.topics)
            return result
        raise DatabaseUnavailable("DATABASE_BUSY", "the database is too busy; try again")

    def _begin(self, connection: Connection, write: bool, job: waits.Waits) -> Micros:
        try:
            return self.backend.begin(connection, write=write, waits=job) + self.clock_offset
        except self.backend.engine.dialect.loaded_dbapi.Error:
            # The pooled connection died while idle. Nothing has run yet, so starting over is safe.
            connection.invalidate()
            raise Contention from None

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Replaces the driver's errors, which quote SQL and values, with the store's own."""
        try:
            yield
        except PoolTimeout:
            raise DatabaseUnavailable("DATABASE_BUSY", "no database connection is free") from None
        except (DBAPIError, self.backend.engine.dialect.loaded_dbapi.Error) as error:
            trouble, cause = self.backend.diagnose(getattr(error, "orig", None) or error)
            raise _error_for(trouble, cause) from None


def _error_for(trouble: Trouble, cause: str) -> Exception:
    match trouble:
        case Trouble.CONTENTION:
            return Contention()
        case Trouble.LOCKED:
            return RowLocked()
        case Trouble.FULL:
            return DatabaseUnavailable("DATABASE_FULL", f"the database's disk is full ({cause})")
        case Trouble.UNAVAILABLE:
            return DatabaseUnavailable(
                "DATABASE_UNAVAILABLE", f"the database is unavailable ({cause})"
            )
        case Trouble.OTHER:
            return DatabaseFault(
                "DATABASE_FAULT",
                f"the database rejected the call ({cause}) and nothing was changed;"
                " `redrive-server doctor` may say why",
            )


def _backend_for(address: str | URL, connections: int) -> Backend:
    accepted = "give sqlite:///PATH or postgresql://USER@HOST/NAME"
    try:
        url = _parse(address) if isinstance(address, str) else address
    except (ArgumentError, ValueError):
        raise InvalidArgument("database", f"is not a URL; {accepted}") from None
    if url.get_backend_name() == "sqlite":
        return Sqlite(url.set(drivername="sqlite"), connections)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidArgument("database", f"is a {url.get_backend_name()} URL; {accepted}")
    try:
        from redrive.store.db.postgres import Postgres
    except ImportError:
        raise InvalidArgument(
            "database", "PostgreSQL needs psycopg; install Redrive with its `postgres` extra"
        ) from None
    return Postgres(url, connections)


def _parse(address: str) -> URL:
    """SQLAlchemy takes libpq's `h1:p1,h2:p2` only as options."""
    if not (several := _SEVERAL_HOSTS.match(address)):
        return make_url(address)
    each = [make_url(f"postgresql://{host}") for host in several["hosts"].split(",")]
    hosts, ports = ",".join(u.host or "" for u in each), ",".join(str(u.port or "") for u in each)
    rest = make_url(several["start"] + address[several.end() :])
    return rest.update_query_dict({"host": hosts, "port": ports})


class Transactions(Protocol):
    """All that an operation needs of a `Database`. The server wraps one to check access."""

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T: ...


def reads(
    operation: Callable[Concatenate[Transaction, P], T],
) -> Callable[Concatenate[Transactions, P], T]:
    """Runs the operation on one snapshot."""
    return _in_transaction(operation, write=False)


def writes(
    operation: Callable[Concatenate[Transaction, P], T],
) -> Callable[Concatenate[Transactions, P], T]:
    """Runs the operation atomically, and again from the start if it loses a deadlock."""
    return _in_transaction(operation, write=True)


def _in_transaction(
    operation: Callable[Concatenate[Transaction, P], T], *, write: bool
) -> Callable[Concatenate[Transactions, P], T]:
    @functools.wraps(operation)
    def run(database: Transactions, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return database.run(lambda tx: operation(tx, *args, **kwargs), write=write)

    return run
