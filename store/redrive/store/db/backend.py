"""What the store needs from a database, beyond the SQL that all of them share."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Any, Protocol, TypeAlias

from sqlalchemy import Connection, Engine, Table

from redrive.store.db.sql import Columns
from redrive.store.db.waits import Waits
from redrive.store.values import Micros

Row: TypeAlias = Sequence[Any]


class Trouble(Enum):
    CONTENTION = auto()
    LOCKED = auto()
    FULL = auto()
    UNAVAILABLE = auto()
    OTHER = auto()


class Backend(Protocol):
    engine: Engine

    def writer_turn(self) -> AbstractContextManager[object]:
        """Held around every write transaction."""

    def begin(self, connection: Connection, *, write: bool, waits: Waits) -> Micros:
        """Starts a transaction and returns the time. A read sees one snapshot throughout."""

    def commit(self, connection: Connection) -> None: ...

    def interrupt(self) -> None:
        """From now on, a statement that does not end promptly fails."""

    def end_frozen_transactions(self, connection: Connection) -> int:
        """Frees the locks of servers that have stopped halfway through. Returns how many."""

    def begin_migration(self, connection: Connection) -> None:
        """Starts a transaction that shuts out every other migration."""

    def lock_tables(self, connection: Connection, tables: Sequence[str]) -> None:
        """Waits for the writes under way, and holds back all others until the migration ends."""

    def shut_out_older_servers(
        self, connection: Connection, tables: Sequence[str], revision: str
    ) -> None:
        """Adds triggers that fail every write of a server that does not know the revision."""

    def drop_unneeded_triggers(self) -> None:
        """Drops those triggers, if no older server can still be running."""

    def walking_indexes(self, connection: Connection) -> AbstractContextManager[object]:
        """Within it, a read takes rows from indexes in their order, as every write does."""

    def clock(self, connection: Connection) -> Micros: ...

    def take_numbers(self, connection: Connection, count: int) -> Sequence[int]:
        """Rising numbers, each above every number committed so far."""

    def writer_id(self, connection: Connection) -> int | None:
        """Names this transaction. None where numbers always commit in order."""

    def unfinished_writers(self, connection: Connection) -> Sequence[int]:
        """Every writer that has its id by now, and whose commit this read cannot see."""

    def insert(self, connection: Connection, table: Table, columns: Columns) -> None:
        """The driver's quickest way in. The values are already in their stored form."""

    def insert_if_absent(
        self, connection: Connection, table: Table, columns: Columns
    ) -> Sequence[Row]:
        """Takes stored values, by column. Returns the table's first column for each new row."""

    def diagnose(self, error: BaseException) -> tuple[Trouble, str]:
        """Sorts a driver's error, and names it in words that hold no SQL or data."""

    def notify(self, topics: Collection[str]) -> None:
        """Tells the other servers what changed."""

    def listen(self, hear: Callable[[Collection[str]], None], stop: threading.Event) -> None:
        """Passes on other servers' notices until `stop` is set or the connection fails."""
