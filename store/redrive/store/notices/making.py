"""Looks for news and appends the notices that are due. No worker's transaction does any of it."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import delete, func, select

from redrive.store import topics
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import notice_facts, notices
from redrive.store.db.sql import among
from redrive.store.limits import MAX_ENTRIES
from redrive.store.notices import blocks, causes, facts, pacing, unattended
from redrive.store.notices import memory as memories
from redrive.store.notices.facts import Fact, NoticeType
from redrive.store.notices.memory import Memory
from redrive.store.notices.wording import Notice
from redrive.store.streams import sources
from redrive.store.values import NOTICES_SOURCE, Content, Micros

_MOST_FACTS_READ = 20_000
_WAITING = select(notice_facts.c.type, notice_facts.c.queue, func.min(notice_facts.c.at)).group_by(
    notice_facts.c.type, notice_facts.c.queue
)


@dataclass(slots=True)
class _Plan:
    memory: Memory
    deaths: causes.Seen
    blocked: Sequence[Any]
    due: dict[NoticeType, list[Fact]] = field(default_factory=dict)
    used_facts: list[int] = field(default_factory=list)


def step(database: Transactions) -> bool:
    """Returns whether there is more to look at right away. With no news, it writes nothing."""
    plan = _plan(database)
    if plan is not None and plan.memory.version is None:
        memories.create(database)
        plan = _plan(database)
    return plan is not None and (not _carry_out(database, plan) or plan.deaths.more)


@reads
def _plan(tx: Transaction) -> _Plan | None:
    """All the searching is done in a read, which on SQLite holds up no writer."""
    before = memories.read(tx)
    memory = deepcopy(before)
    with tx.walking_indexes():
        plan = _Plan(memory, causes.look(tx, memory), blocks.untold(tx))
        waiting: dict[str, dict[str, Micros]] = defaultdict(dict)
        waiting[NoticeType.STREAM_BLOCKED] = blocks.waiting_since(plan.blocked)
        waiting[NoticeType.QUEUE_UNATTENDED] = unattended.waiting_since(tx, memory)
        for stored_type, queue, since in tx.execute(_WAITING):
            waiting[stored_type][queue] = since
        for type in NoticeType:
            if pacing.is_due(memory, type, waiting[type], tx.now):
                plan.due[type] = _take(tx, plan, type, list(waiting[type]))
                pacing.begin_rest(memory, type, waiting[type], tx.now)
    return None if memory == before else plan


def _take(tx: Transaction, plan: _Plan, type: NoticeType, queues: list[str]) -> list[Fact]:
    """Blocks and absences are not stored as facts, so that none is told of after it has ended."""
    if type is NoticeType.STREAM_BLOCKED:
        return blocks.facts_of(tx, plan.blocked)
    if type is NoticeType.QUEUE_UNATTENDED:
        return unattended.take(plan.memory, queues)
    stored = select(notice_facts.c.number, notice_facts.c.fact).where(notice_facts.c.type == type)
    rows = tx.execute(stored.order_by(notice_facts.c.number).limit(_MOST_FACTS_READ)).all()
    plan.used_facts += [row.number for row in rows]
    return facts.by_scope(Fact.from_json(row.fact) for row in rows)


@writes
def _carry_out(tx: Transaction, plan: _Plan) -> bool:
    if not memories.replace(tx, plan.memory):
        return False
    if NoticeType.STREAM_BLOCKED in plan.due:
        blocks.mark_told(tx, plan.blocked)
    if plan.due:
        tx.execute(delete(notice_facts).where(among(notice_facts.c.number, plan.used_facts)))
        _append(tx, plan.due)
    plan.deaths.save(tx)
    return True


def _append(tx: Transaction, due: dict[NoticeType, list[Fact]]) -> None:
    head = sources.lock(tx, [NOTICES_SOURCE])[NOTICES_SOURCE].head
    parts = [
        (type, found[start : start + MAX_ENTRIES])
        for type, found in due.items()
        for start in range(0, len(found), MAX_ENTRIES)
    ]
    rows, events = [], []
    for position, (type, found) in enumerate(parts, start=head + 1):
        stored = [fact.to_json() for fact in found]
        rows.append({"position": position, "type": type.value, "made_at": tx.now, "facts": stored})
        events.append(Content(Notice.of(position, type, tx.now, found).payload, type.value))
    tx.insert(notices, rows)
    sources.add_events(tx, NOTICES_SOURCE, events, [len(e.payload) + len(e.name) for e in events])
    tx.wake(topics.NOTICES)
