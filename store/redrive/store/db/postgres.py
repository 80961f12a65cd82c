"""PostgreSQL, through psycopg. Nothing relies on session state, so a transaction pooler works."""

import functools
import math
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Dialect, Table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine

from redrive.store.db import postgres_link, revisions
from redrive.store.db.backend import Row, Trouble
from redrive.store.db.sql import Address, Among, AtAddresses, Columns, Find, LookUp
from redrive.store.db.waits import Waits
from redrive.store.values import MILLISECOND, Micros

_CHANNEL = "redrive"
_MIGRATION_LOCK = int.from_bytes(b"redrive")
_LISTEN_POLL_SECONDS = 0.2
_LISTEN_PING_SECONDS = 5
_STATEMENT_SECONDS = 60
FROZEN_AFTER_SECONDS = 20

_NOW = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)"
_CLOCK = f"SELECT {_NOW}"
# PostgreSQL's timeouts miss a server that freezes inside COPY, halfway through sending a statement,
# or while it reads a result. So each transaction takes a shared lock that marks it as Redrive's.
# Its second key is the seconds for which it may keep the database waiting before others end it.
_MARK = int.from_bytes(b"rdrv")
_END_FROZEN = f"""
SELECT count(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND classid = {_MARK} AND objsubid = 2
    AND datname = current_database() AND usename = current_user AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - CAST(objid AS integer) * interval '1 second'
"""
# An incident makes the planner's statistics wrong within seconds. Every write is meant to walk an
# index in order, so the planner is not given the choice.
_ONLY_INDEXES = {
    f"enable_{plan}": "off" for plan in ("seqscan", "bitmapscan", "sort", "hashjoin", "mergejoin")
}
_WALK_INDEXES = "".join(f"SET LOCAL {plan} = off;" for plan in _ONLY_INDEXES)
_PLAN_FREELY = "".join(f"SET LOCAL {plan} = DEFAULT;" for plan in _ONLY_INDEXES)


def _beginning(isolation: str, settings: Mapping[str, str], frozen_after: int) -> str:
    settings = {"idle_in_transaction_session_timeout": f"{FROZEN_AFTER_SECONDS}s", **settings}
    # One SELECT costs less than a SET LOCAL for each.
    local = "".join(f", set_config('{name}', '{value}', true)" for name, value in settings.items())
    return (
        f"BEGIN ISOLATION LEVEL {isolation}; SELECT {_NOW}, pg_backend_pid(),"
        f" pg_advisory_xact_lock_shared({_MARK}, {frozen_after}){local}"
    )


@functools.cache
def _begin_statement(write: bool, lock_wait: Micros) -> str:
    settings = {
        "jit": "off",
        "statement_timeout": f"{_STATEMENT_SECONDS}s",
        "lock_timeout": f"{lock_wait // MILLISECOND}ms",
    }
    if write:
        settings |= _ONLY_INDEXES | {"redrive.revision": revisions.KNOWN[-1]}
        return _beginning("READ COMMITTED", settings, FROZEN_AFTER_SECONDS)
    # A read locks no row, and may be sending the result of a long statement.
    frozen_after = _STATEMENT_SECONDS + FROZEN_AFTER_SECONDS
    return _beginning("REPEATABLE READ, READ ONLY", settings, frozen_after)


# Release 0.1.0 states no revision, and is known by three settings that it makes. Whoever does
# neither is not a server, and may write. Every release takes this error for a database that is
# unavailable, and fails its health check.
_REFUSE_OLDER_SERVERS = f"""
CREATE OR REPLACE FUNCTION redrive_refuse_older_servers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(
        nullif(current_setting('redrive.revision', true), ''),
        CASE WHEN current_setting('jit') = 'off'
            AND current_setting('statement_timeout') = '1min'
            AND current_setting('idle_in_transaction_session_timeout') = '30s' THEN '0001' END
    ) < TG_ARGV[0] THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = '{revisions.TOO_OLD}',
            CONSTRAINT = 'redrive_refuse_older_servers';
    END IF;
    RETURN NULL;
END $$
"""
_TAKE_NUMBERS = "SELECT nextval('redrive_numbers') FROM generate_series(1, %s)"
# Transaction ids start again in a cluster that a dump was restored into. Transactions that overlap
# share the cluster's start time, so adding that keeps their ids apart from the restored ones.
_STARTED = "CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000000 AS bigint)"
_WRITER_ID = f"SELECT {_STARTED} + txid_current()"
# A snapshot lists the running ids below its xmax. It sees none from there up to the newest.
_UNFINISHED_WRITERS = f"""
SELECT {_STARTED} + id FROM txid_current_snapshot() AS seen, LATERAL (
    SELECT txid_snapshot_xip(seen)
    UNION ALL SELECT generate_series(txid_snapshot_xmax(seen), txid_current() - 1)
) AS unseen (id)
"""
# A lost notice costs only a moment, so its commit need not wait for the disk.
_NOTIFY = """
SELECT pg_notify(%s, notice), set_config('synchronous_commit', 'off', true)
FROM unnest(CAST(%s AS text[])) notice
"""


class Postgres:
    def __init__(self, url: URL, connections: int) -> None:
        self._link = postgres_link.Link(url, connections)
        self.engine = self._link.engine
        self._sender = secrets.token_hex(4)

    def writer_turn(self) -> AbstractContextManager[object]:
        return nullcontext()

    def begin(self, connection: Connection, *, write: bool, waits: Waits) -> Micros:
        now = _begin(connection, _begin_statement(write, waits.lock_wait), _STATEMENT_SECONDS)
        _driver(connection).is_unwanted = None if write else lambda: waits.is_unwanted
        return now

    def commit(self, connection: Connection) -> None:
        connection.commit()

    def interrupt(self) -> None:
        self._link.interrupted = True

    def end_frozen_transactions(self, connection: Connection) -> int:
        return int(connection.exec_driver_sql(_END_FROZEN).scalar_one())

    def begin_migration(self, connection: Connection) -> None:
        _begin(connection, _beginning("READ COMMITTED", {}, FROZEN_AFTER_SECONDS), math.inf)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        # While it waits for a table, as behind a backup, every other server waits behind it.
        connection.exec_driver_sql("SET LOCAL lock_timeout = '2s'")

    def lock_tables(self, connection: Connection, tables: Sequence[str]) -> None:
        if tables:
            connection.exec_driver_sql(f"LOCK TABLE {', '.join(tables)}")

    def shut_out_older_servers(
        self, connection: Connection, tables: Sequence[str], revision: str
    ) -> None:
        connection.exec_driver_sql(_REFUSE_OLDER_SERVERS)
        for table in tables:
            connection.exec_driver_sql(
                f"DROP TRIGGER IF EXISTS redrive_refuse_older_servers ON {table};"
                "CREATE TRIGGER redrive_refuse_older_servers"
                f" BEFORE INSERT OR UPDATE OR DELETE ON {table} FOR EACH STATEMENT"
                f" EXECUTE FUNCTION redrive_refuse_older_servers('{revision}')"
            )

    def drop_unneeded_triggers(self) -> None:
        """They stay: a server that is cut off from the database may come back at any time."""

    @contextmanager
    def walking_indexes(self, connection: Connection) -> Iterator[None]:
        _driver(connection).execute(_WALK_INDEXES)
        yield
        _driver(connection).execute(_PLAN_FREELY)

    def clock(self, connection: Connection) -> Micros:
        return int(connection.exec_driver_sql(_CLOCK).scalar_one())

    def take_numbers(self, connection: Connection, count: int) -> Sequence[int]:
        return [
            number for (number,) in _driver(connection).execute(_TAKE_NUMBERS, [count]).fetchall()
        ]

    def writer_id(self, connection: Connection) -> int | None:
        return int(_driver(connection).execute(_WRITER_ID).fetchall()[0][0])

    def unfinished_writers(self, connection: Connection) -> Sequence[int]:
        return connection.exec_driver_sql(_UNFINISHED_WRITERS).scalars().all()

    def insert(self, connection: Connection, table: Table, columns: Columns) -> None:
        names, rows = '", "'.join(columns), list(zip(*columns.values(), strict=True))
        into = f'{table.name} ("{names}")'
        with _driver(connection).cursor() as cursor:
            if len(rows) == 1:  # COPY takes a second round trip.
                marks = ", ".join(["%s"] * len(columns))
                cursor.execute(f"INSERT INTO {into} VALUES ({marks})".encode(), rows[0])
                return
            with cursor.copy(f"COPY {into} FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)

    def insert_if_absent(
        self, connection: Connection, table: Table, columns: Columns
    ) -> Sequence[Row]:
        # An array for each column, so that the statement is short however many rows it has.
        types = {each.name: _type_name(each.type, connection.dialect) for each in table.c}
        names = '", "'.join(columns)
        # Binary is three times as quick, but psycopg needs a value to tell the type by.
        marks = {name: "%s" if values[0] is None else "%b" for name, values in columns.items()}
        arrays = ", ".join(f"CAST({mark} AS {types[name]}[])" for name, mark in marks.items())
        statement = (
            f'INSERT INTO {table.name} ("{names}") SELECT * FROM unnest({arrays})'
            f' ON CONFLICT DO NOTHING RETURNING "{table.c[0].name}"'
        )
        with _driver(connection).cursor(binary=True) as cursor:
            return cursor.execute(statement.encode(), list(columns.values())).fetchall()

    def diagnose(self, error: BaseException) -> tuple[Trouble, str]:
        name = type(error).__name__
        if isinstance(error, psycopg.errors.DeadlockDetected | psycopg.errors.SerializationFailure):
            return Trouble.CONTENTION, name
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return Trouble.LOCKED, name
        if isinstance(error, psycopg.errors.DiskFull):
            return Trouble.FULL, name
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            if error.diag.constraint_name:
                return Trouble.UNAVAILABLE, revisions.TOO_OLD
            # The address may lead to another server by now.
            self._link.distrust_open_connections()
        if isinstance(error, psycopg.OperationalError) and error.sqlstate is None:
            # No statement was involved: these are libpq's words on why it has no connection.
            return Trouble.UNAVAILABLE, str(error).partition("\n")[0]
        unavailable = (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.errors.ReadOnlySqlTransaction,
            psycopg.errors.IdleInTransactionSessionTimeout,
        )
        return Trouble.UNAVAILABLE if isinstance(error, unavailable) else Trouble.OTHER, name

    def notify(self, topics: Collection[str]) -> None:
        # Sent after the commit it tells of: NOTIFY inside would make all commits take turns.
        notices = [f"{self._sender} {topic}" for topic in topics]
        with self.engine.connect() as connection:
            connection.exec_driver_sql(_NOTIFY, (_CHANNEL, notices))
            connection.commit()

    def listen(self, hear: Callable[[Collection[str]], None], stop: threading.Event) -> None:
        with self.engine.connect() as connection:
            driver = _driver(connection)
            try:
                driver.remove_notify_handler(postgres_link.ignore_notice)
                next_ping_at = 0.0
                while not stop.is_set():
                    if time.monotonic() >= next_ping_at:
                        # Repeating it changes nothing, and shows that the connection still works.
                        driver.execute(f"LISTEN {_CHANNEL}")
                        next_ping_at = time.monotonic() + _LISTEN_PING_SECONDS
                    for notice in driver.notifies(timeout=_LISTEN_POLL_SECONDS):
                        sender, _, topic = notice.payload.partition(" ")
                        if sender != self._sender:
                            hear([topic])
            finally:
                connection.invalidate()


def _begin(connection: Connection, statement: str, longest_statement: float) -> Micros:
    # Straight to the driver: SQLAlchemy cannot read the last result of several statements.
    connection.begin()
    driver = _driver(connection)
    cursor = driver.execute(statement.encode())
    while cursor.nextset():
        pass
    now, driver.pid, *_ = cursor.fetchall()[0]
    driver.longest_statement = longest_statement
    return int(now)


def _type_name(type: TypeEngine[Any], dialect: Dialect) -> str:
    return type.compile(dialect).partition(" COLLATE")[0]


def _driver(connection: Connection) -> postgres_link.Connection:
    driver: postgres_link.Connection = connection.connection.driver_connection  # type: ignore[assignment]
    return driver


@compiles(Among, "postgresql")
def _among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, numbers = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} = ANY(CAST(string_to_array({numbers}, ', ') AS bigint[]))"


@compiles(Address, "postgresql")
def _address(element: Address, compiler: SQLCompiler, **options: Any) -> str:
    # A lookup by key must step over an index entry for each state that the row has been in.
    [key] = element.clauses
    return f"{key.table.name}.ctid"


@compiles(AtAddresses, "postgresql")
def _at_addresses(element: AtAddresses, compiler: SQLCompiler, **options: Any) -> str:
    address, wanted = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{address} = ANY(CAST(string_to_array({wanted}, ', ') AS tid[]))"


@compiles(Find, "postgresql")
def _find(element: Find, compiler: SQLCompiler, **options: Any) -> str:
    haystack, needle = (compiler.process(clause, **options) for clause in element.clauses)
    return f"position({needle} IN {haystack})"


@compiles(LookUp, "postgresql")
def _look_up(element: LookUp, compiler: SQLCompiler, **options: Any) -> str:
    mapping, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"CAST(CAST({mapping} AS jsonb) -> encode(convert_to({key}, 'UTF8'), 'hex') AS integer)"
