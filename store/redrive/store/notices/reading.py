"""Reads notices. One that folds several queues is cut down to those of its reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import notices, sources
from redrive.store.errors import InvalidArgument
from redrive.store.limits import check_range
from redrive.store.notices.facts import Fact, NoticeType
from redrive.store.notices.wording import Notice
from redrive.store.streams.sources import MAX_POSITION, Source
from redrive.store.values import NOTICES_SOURCE

# The largest notice is about 30 KB, so this many fit in a response.
_PAGE = 50
MOST_LATEST = 50
_MOST_SEARCHED_FOR_LATEST = 2_000


@dataclass(frozen=True, slots=True)
class Batch:
    notices: list[Notice]
    through: int
    """Every notice up to here is in this batch, came before it, or is not the reader's."""
    head: int
    missed: int = 0
    """How many were trimmed before the reader came for them."""


@reads
def head(tx: Transaction) -> int:
    return _source(tx).head


@reads
def after(tx: Transaction, caller: Caller, position: int) -> Batch:
    check_range("after", position, 0, MAX_POSITION)
    source = _source(tx)
    if position > source.head:
        raise InvalidArgument(
            "after", f"is {position}, but the last notice is at {source.head}; give at most that"
        )
    start = max(position, source.trimmed_through)
    through = min(start + _PAGE, source.head)
    missed = start - position if position else 0
    return Batch(_between(tx, caller, start, through), through, source.head, missed)


@reads
def latest(tx: Transaction, caller: Caller, count: int) -> Batch:
    check_range("latest", count, 0, MOST_LATEST)
    source = _source(tx)
    oldest = max(source.trimmed_through, source.head - _MOST_SEARCHED_FOR_LATEST)
    found = _between(tx, caller, max(source.head - count, oldest), source.head)
    for end in range(source.head - count, oldest, -_PAGE):
        if len(found) < count:
            found = _between(tx, caller, max(end - _PAGE, oldest), end) + found
    return Batch(found[-count:], source.head, source.head)


def _source(tx: Transaction) -> Source:
    row = tx.execute(select(sources).where(sources.c.name == NOTICES_SOURCE)).first()
    return Source(*row) if row else Source(NOTICES_SOURCE, 0, 0)


def _between(tx: Transaction, caller: Caller, start: int, end: int) -> list[Notice]:
    query = select(notices).where(notices.c.position.between(start + 1, end))
    rows: Sequence[Any] = tx.execute(query.order_by(notices.c.position)).all()
    every = ((row, Fact.from_json(fact)) for row in rows for fact in row.facts)
    theirs: dict[tuple[int, NoticeType, int], list[Fact]] = {}
    for row, fact in caller.visible(every, lambda pair: pair[1].scope):
        theirs.setdefault((row.position, NoticeType(row.type), row.made_at), []).append(fact)
    return [Notice.of(*which, facts) for which, facts in theirs.items()]
