"""What makes large batches of new rows cheap on SQLite."""

import functools
import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from redrive.store.db.backend import Row
from redrive.store.db.sql import Columns

# Otherwise SQLite copies each page that a statement of several rows changes, to undo that
# statement alone. Here, any failure undoes the whole transaction.
_NO_UNDO = "OR FAIL"
_ROWS_A_STATEMENT = 50


def insert(driver: sqlite3.Connection, table: str, columns: Columns, ending: str = "") -> list[Row]:
    """Binding costs more than inserting, so a column of one value is bound once a statement."""
    quoted = '", "'.join(columns)
    start = f'INSERT {_NO_UNDO} INTO {table} ("{quoted}") VALUES '
    [count] = set(map(len, columns.values()))
    returned: list[Row] = []
    if whole := count - count % _ROWS_A_STATEMENT:
        is_same = tuple(each.count(each[0]) == count for each in columns.values())
        for at in range(0, whole, _ROWS_A_STATEMENT):
            values: list[Any] = []
            for column, same in zip(columns.values(), is_same, strict=True):
                values += column[at : at + (1 if same else _ROWS_A_STATEMENT)]
            returned += driver.execute(start + _marks(is_same) + ending, values)
    one_row = f"{start}({', '.join('?' * len(columns))}){ending}"
    for row in zip(*(column[whole:] for column in columns.values()), strict=True):
        returned += driver.execute(one_row, row)
    return returned


@functools.lru_cache(maxsize=128)
def _marks(is_same: tuple[bool, ...]) -> str:
    marks = map("?{}".format, itertools.count(1))
    columns = [
        [next(marks)] * _ROWS_A_STATEMENT if same else [*itertools.islice(marks, _ROWS_A_STATEMENT)]
        for same in is_same
    ]
    return ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))


@contextmanager
def no_checkpoint(driver: sqlite3.Connection) -> Iterator[None]:
    """A commit is durable once it is in the log. Copying it to the database can wait."""
    [pages] = driver.execute("PRAGMA wal_autocheckpoint").fetchone()
    driver.execute("PRAGMA wal_autocheckpoint = 0")
    try:
        yield
    finally:
        driver.execute(f"PRAGMA wal_autocheckpoint = {pages}")


def checkpoint(path: str) -> None:
    # With mode=rw, a deleted file is not created anew.
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", uri=True)) as driver:
        driver.execute("PRAGMA synchronous = FULL")
        driver.execute("PRAGMA wal_checkpoint(PASSIVE)")
