"""Every statement that the relay runs.

No position is remembered: each read starts at the table's first row. So a late commit is found,
and an event is never read without the earlier ones of its source that are still to be sent.
A refused row and the events behind it are marked as held, so that reads need not pass over them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, MetaData, func, inspect, select

from redrive.client.integrations.sqlalchemy.table import (
    NOT_HELD,
    REFUSAL_LENGTH,
    WAITING,
    now,
    outbox_table,
)
from redrive.client.relay.database import Database

# MariaDB turns an IN of 1,000 values into a join, and a batch must fit in one call to Redrive.
_BATCH_ROWS = 500
_BATCH_BYTES = 2 * 1024 * 1024
# Each may cost a call that fails, while new rows wait.
_REFUSED_BATCH_ROWS = 100


class Head(NamedTuple):
    id: int
    token: str
    size: int
    taken_at: int


class Batch(NamedTuple):
    heads: list[Head]
    is_full: bool


@dataclass(frozen=True, slots=True)
class OutboxRow:
    id: int
    token: str
    queue: str | None
    source: str | None
    written_at: int
    refusal: str | None
    message: bytes = field(repr=False)


class Cursor(NamedTuple):
    source: str = ""
    is_included: bool = True


class Backlog(NamedTuple):
    refused: int
    oldest_written_at: int | None


class Rows:
    def __init__(self, database: Database, table: str) -> None:
        schema, _, name = table.rpartition(".")
        self._database = database
        self._table = outbox_table(MetaData(schema=schema or None), name)
        self._c = self._table.c
        self._heads = select(*(self._c[name] for name in Head._fields))
        self.name = f"{table} in {database.name}"

    def exist(self) -> bool:
        table = self._table
        return self._database.run(lambda db: inspect(db).has_table(table.name, table.schema))

    def new(self) -> Batch:
        """The first rows that are not held. Events behind a held one are held now, and left out."""
        c, other = self._c, self._table.alias().c
        first_held = select(other.held_id).where(other.source == c.source).order_by(other.held_id)
        query = self._heads.add_columns(first_held.limit(1).scalar_subquery())
        # With `= 0`, PostgreSQL might walk the primary key past every held row.
        query = query.where(c.refused_at.between(0, 0)).order_by(c.refused_at, c.id)
        found = self._read(query.limit(_BATCH_ROWS))
        free: list[Head] = []
        behind: list[Head] = []
        for *head, held_id in found:
            (behind if held_id is not None and held_id < head[0] else free).append(Head(*head))
        if behind:
            self._update(behind, refused_at=WAITING, held_id=c.id)
        return _batch(free, is_full=len(found) == _BATCH_ROWS)

    def refused_outside(self, start: int, end: int) -> Batch:
        """A refusal after `end` was timed by a clock that is wrong."""
        at = self._c.refused_at
        query = self._heads.order_by(at, self._c.id).limit(_REFUSED_BATCH_ROWS)
        found = self._read(query.where(at.between(1, start))) or self._read(query.where(at > end))
        return _batch([Head(*row) for row in found], is_full=len(found) == _REFUSED_BATCH_ROWS)

    def free_waiting(self, cursor: Cursor) -> Cursor | None:
        """Frees one page of events whose refused one has gone. Returns where the next page is."""
        c = self._c
        onward = c.source >= cursor.source if cursor.is_included else c.source > cursor.source
        query = self._heads.add_columns(c.source, c.refused_at).where(onward, c.held_id < NOT_HELD)
        found = self._read(query.order_by(c.source, c.held_id).limit(_BATCH_ROWS))
        stopped, freed = set(), []
        for *head, source, refused_at in found:
            if refused_at > 0:
                stopped.add(source)
            elif source not in stopped:
                freed.append(Head(*head))
        if freed:
            self._update(freed, refused_at=0, held_id=NOT_HELD)
        if len(found) < _BATCH_ROWS:
            return None
        return Cursor(found[-1].source, is_included=found[-1].source not in stopped)

    def take(self, head: Head) -> bool:
        """Of the relays that read it at the same time, one gets True."""
        unchanged = self._c.taken_at == head.taken_at
        take = self._table.update().where(*self._only([head]), unchanged).values(taken_at=now())
        return self._write(take) == 1

    def give_back(self, head: Head) -> None:
        self._update([head], taken_at=0)

    def read(self, heads: Sequence[Head]) -> list[OutboxRow]:
        query = select(*(self._c[name] for name in OutboxRow.__match_args__))
        found = self._read(query.where(*self._only(heads)))
        return sorted((OutboxRow(*row) for row in found), key=lambda row: row.id)

    def delete(self, rows: Sequence[OutboxRow]) -> int:
        return self._write(self._table.delete().where(*self._only(rows)))

    def mark_refused(self, rows: Sequence[OutboxRow], refusal: str) -> None:
        # The column has the database's own character set.
        text = refusal.encode("ascii", "backslashreplace").decode()[:REFUSAL_LENGTH]
        self._update(rows, refused_at=now(), held_id=self._c.id, refusal=text)

    def backlog(self) -> Backlog:
        refused = select(func.count()).where(self._c.refused_at > 0)
        oldest = select(self._c.written_at).order_by(self._c.id).limit(1)
        return Backlog(*self._read(select(refused.scalar_subquery(), oldest.scalar_subquery()))[0])

    def _only(self, rows: Sequence[Head | OutboxRow]) -> list[ColumnElement[bool]]:
        """The tokens keep a relay that wakes late from touching new rows with the same ids."""
        return [
            self._c.id.in_([row.id for row in rows]),
            self._c.token.in_([row.token for row in rows]),
        ]

    def _update(self, rows: Sequence[Head | OutboxRow], **values: Any) -> None:
        self._write(self._table.update().where(*self._only(rows)).values(values))

    def _read(self, query: Executable) -> Sequence[Any]:
        return self._database.run(lambda db: db.execute(query).all())

    def _write(self, statement: Executable) -> int:
        return self._database.run(lambda db: db.execute(statement).rowcount)


def _batch(heads: list[Head], *, is_full: bool) -> Batch:
    room = _BATCH_BYTES
    for index, head in enumerate(heads):
        if (room := room - head.size) < 0 and index:
            return Batch(heads[:index], is_full=True)
    return Batch(heads, is_full)
