"""Every statement that the relay runs.

No position is remembered: each read starts at the table's first row. So a late commit is found,
and an event is never read without the earlier ones of its source that are still to be sent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, MetaData, func, inspect, select

from redrive.client.integrations.sqlalchemy.table import REFUSAL_LENGTH, now, outbox_table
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
        """The first rows, but for refused ones and the events that wait behind those."""
        c, other = self._c, self._table.alias().c
        stopped = select(other.source).where(other.refused_at > 0, other.source.is_not(None))
        query = self._heads.where(c.refused_at == 0, c.source.is_(None) | c.source.not_in(stopped))
        return self._batch(query.order_by(c.id), _BATCH_ROWS)

    def refused_outside(self, start: int, end: int) -> Batch:
        """A refusal after `end` was timed by a clock that is wrong."""
        at = self._c.refused_at
        query = self._heads.where(at.between(1, start) | (at > end))
        return self._batch(query.order_by(at, self._c.id), _REFUSED_BATCH_ROWS)

    def take(self, head: Head) -> bool:
        """Of the relays that read it at the same time, one gets True."""
        unchanged = self._c.taken_at == head.taken_at
        take = self._table.update().where(*self._only([head]), unchanged).values(taken_at=now())
        return self._write(take) == 1

    def give_back(self, head: Head) -> None:
        self._write(self._table.update().where(*self._only([head])).values(taken_at=0))

    def read(self, heads: Sequence[Head]) -> list[OutboxRow]:
        query = select(*(self._c[name] for name in OutboxRow.__match_args__))
        found = self._read(query.where(*self._only(heads)))
        return sorted((OutboxRow(*row) for row in found), key=lambda row: row.id)

    def delete(self, rows: Sequence[OutboxRow]) -> None:
        self._write(self._table.delete().where(*self._only(rows)))

    def mark_refused(self, rows: Sequence[OutboxRow], refusal: str) -> None:
        # The column has the database's own character set.
        text = refusal.encode("ascii", "backslashreplace").decode()[:REFUSAL_LENGTH]
        mark = self._table.update().where(*self._only(rows))
        self._write(mark.values(refused_at=now(), refusal=text))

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

    def _batch(self, query: Any, most: int) -> Batch:
        heads: list[Head] = []
        room = _BATCH_BYTES
        for head in (Head(*row) for row in self._read(query.limit(most))):
            if (room := room - head.size) < 0 and heads:
                return Batch(heads, is_full=True)
            heads.append(head)
        return Batch(heads, is_full=len(heads) == most)

    def _read(self, query: Executable) -> Sequence[Any]:
        return self._database.run(lambda db: db.execute(query).all())

    def _write(self, statement: Executable) -> int:
        return self._database.run(lambda db: db.execute(statement).rowcount)
