"""Finds new and returning causes, by reading each death once, after it has committed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, select, tuple_, update

from redrive.store.audit import only
from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import contents, failures, item_is, items, known_causes, streams
from redrive.store.items.fingerprint import public_name
from redrive.store.limits import MAX_ENTRIES
from redrive.store.notices import facts
from redrive.store.notices.facts import Fact, NoticeType
from redrive.store.notices.memory import Memory
from redrive.store.values import DAY, MINUTE, NOTICES_SOURCE, Error, ItemState, Kind

_MOST_DEATHS_IN_A_LOOK = 5_000
# A cause has returned after the first if its letters were dealt with, and after the second anyway.
_BRIEF_QUIET, _LONG_QUIET = 10 * MINUTE, DAY
FORGET_AFTER = 90 * DAY

_DEAD = item_is(ItemState.DEAD)
_DEATHS = select(items.c.death).where(_DEAD)
_LAST_DEATH = _DEATHS.order_by(items.c.death.desc()).limit(1)
# What fails in a redrive or a retry is that one's news. A restore takes a number with no failure.
_NEVER_TRIED_AGAIN = (~items.c.redriven, items.c.revived_in.is_(None), items.c.rule_tries.is_(None))
_IS_A_NOTICE = exists().where(
    contents.c.item == items.c.number,
    streams.c.name == contents.c.stream,
    streams.c.source == NOTICES_SOURCE,
)
_BY_CAUSE = (
    select(items.c.fingerprint, items.c.queue, items.c.kind, func.max(items.c.death).label("death"))
    .where(_DEAD, items.c.death == items.c.failure, *_NEVER_TRIED_AGAIN)
    .where(~items.c.parked | ~_IS_A_NOTICE)
    .group_by(items.c.fingerprint, items.c.queue, items.c.kind)
)
_SEEN_AGAIN = update(known_causes).where(
    known_causes.c.fingerprint == bindparam("cause"), known_causes.c.queue == bindparam("of_queue")
)


@dataclass(slots=True)
class Seen:
    """What one look found, to be saved along with the memory that says how far it got."""

    more: bool = False
    news: dict[NoticeType, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    first_time: list[dict[str, Any]] = field(default_factory=list)
    again: list[dict[str, Any]] = field(default_factory=list)

    def save(self, tx: Transaction) -> None:
        tx.insert(known_causes, self.first_time)
        if self.again:
            tx.execute(_SEEN_AGAIN, self.again)
        for type, found in self.news.items():
            facts.tell(tx, type, *facts.by_scope(found))


def look(tx: Transaction, memory: Memory) -> Seen:
    """Call it in a read. It moves `memory` on."""
    last = tx.execute(_LAST_DEATH).scalar() or 0
    if last <= memory.last_death and not memory.late_writers:
        return Seen()
    by_cause: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for span in _unread_spans(tx, memory, last):
        for row in tx.execute(_BY_CAUSE.where(span)):
            by_cause[row.fingerprint, row.queue].append(row)
    seen = Seen(more=memory.last_death < last)
    known = {(row.fingerprint, row.queue): row for row in _known(tx, list(by_cause))}
    named: set[tuple[NoticeType, Scope]] = set()
    for (cause, queue), rows in by_cause.items():
        death, before = max(row.death for row in rows), known.get((cause, queue))
        latest = {"last_death": death, "seen_at": tx.now}
        if before is None:
            seen.first_time.append({"fingerprint": cause, "queue": queue, **latest})
        else:
            seen.again.append({"cause": cause, "of_queue": queue, **latest})
        if before is None or _has_returned(tx, before):
            type = NoticeType.CAUSE_RETURNED if before else NoticeType.CAUSE_NEW
            scope = Scope(queue, only({Kind(row.kind) for row in rows}))
            error = "" if (type, scope) in named else _public_name(tx, death, cause)
            named.add((type, scope))
            seen.news[type].append(Fact(scope, {"causes": 1}, {"fingerprints": [cause]}, error))
    return seen


def forget_some(tx: Transaction) -> None:
    cause = (known_causes.c.fingerprint, known_causes.c.queue)
    old = select(*cause).where(known_causes.c.seen_at < tx.now - FORGET_AFTER).limit(MAX_ENTRIES)
    tx.execute(delete(known_causes).where(tuple_(*cause).in_(old)))


def _unread_spans(tx: Transaction, memory: Memory, last: int) -> list[ColumnElement[bool]]:
    """On PostgreSQL a lower number can commit later, so each open transaction is come back to."""
    start, still_open = memory.last_death, set(map(str, tx.unfinished_writers()))
    ended = {int(id): low for id, low in memory.late_writers.items() if id not in still_open}
    spans: list[ColumnElement[bool]] = []
    if ended:
        spans.append(items.c.death.between(min(ended.values()), start) & items.c.writer.in_(ended))
    if last > start:
        ahead = _DEATHS.where(items.c.death > start).order_by(items.c.death)
        end = tx.execute(ahead.offset(_MOST_DEATHS_IN_A_LOOK).limit(1)).scalar() or last
        spans.append(items.c.death.between(start + 1, end))
        memory.last_death = end
        memory.late_writers = dict.fromkeys(still_open, start) | memory.late_writers
    memory.late_writers = {id: low for id, low in memory.late_writers.items() if id in still_open}
    return spans


def _known(tx: Transaction, causes: Sequence[tuple[str, str]]) -> Iterator[Any]:
    for start in range(0, len(causes), MAX_ENTRIES):
        fingerprints, queues = map(set, zip(*causes[start : start + MAX_ENTRIES], strict=True))
        yield from tx.execute(
            select(known_causes).where(
                known_causes.c.fingerprint.in_(fingerprints), known_causes.c.queue.in_(queues)
            )
        )


def _has_returned(tx: Transaction, before: Any) -> bool:
    quiet = tx.now - before.seen_at
    if not _BRIEF_QUIET <= quiet < _LONG_QUIET:
        return bool(quiet >= _LONG_QUIET)
    untouched = _DEATHS.where(
        items.c.fingerprint == before.fingerprint,
        items.c.queue == before.queue,
        items.c.death <= before.last_death,
        *_NEVER_TRIED_AGAIN,
    )
    return tx.execute(untouched.order_by(items.c.death.desc()).limit(1)).first() is None


def _public_name(tx: Transaction, failure: int, cause: str) -> str:
    text = select(failures.c.error_type, failures.c.error_message)
    return public_name(Error(*tx.execute(text.where(failures.c.number == failure)).one()), cause)
