"""Shows queues, with their settings and counts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import func, select, true

from redrive.store.audit import only
from redrive.store.callers import Caller, Scope
from redrive.store.counts import finished
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import item_is, items, queues, stream_is, streams
from redrive.store.errors import NotFound
from redrive.store.letters import counting
from redrive.store.limits import check_name
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.queues import unfinished
from redrive.store.queues.retry_policy import RetryPolicy
from redrive.store.queues.settings import policy_of
from redrive.store.values import ItemState, Kind, Micros, StreamState


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    policy: RetryPolicy
    paused: bool
    last_claim_at: Micros | None
    counts: Counter[ItemState]
    blocked_streams: int
    redriven_failing: int
    unfinished: unfinished.Unfinished


@reads
def get(tx: Transaction, caller: Caller, name: str) -> Queue:
    check_name("name", name)
    row = tx.execute(select(queues).where(queues.c.name == name)).first()
    if row is None or not (caller.kinds_in(name) or caller.may_touch(Scope(name))):
        raise NotFound("queue", name)
    return _with_counts(tx, caller, [row])[0]


@reads
def list_queues(tx: Transaction, caller: Caller, page: PageRequest) -> Page[Queue]:
    pager = Pager("queues", page, start="")
    rows = tx.execute(select(queues).where(queues.c.name > pager.after).order_by(queues.c.name))
    with rows:
        parts = ((row, kind) for row in rows for kind in Kind)
        visible = caller.visible(parts, lambda part: Scope(part[0].name, part[1]))
        found = pager.fill((row.name, row) for row, _ in groupby(visible, key=itemgetter(0)))
    return Page(_with_counts(tx, caller, found.entries), found.next_token)


def _with_counts(tx: Transaction, caller: Caller, rows: Sequence[Any]) -> list[Queue]:
    by_kinds: dict[tuple[Kind, ...], list[Any]] = defaultdict(list)
    for row in rows:
        by_kinds[caller.kinds_in(row.name)].append(row)
    counts = _dead_and_finished(tx, {row.name: caller.kinds_in(row.name) for row in rows})
    blocked: Counter[str] = Counter()
    failing: Counter[str] = Counter()
    work: dict[str, unfinished.Unfinished] = {}
    for kinds, alike in by_kinds.items():
        names = [row.name for row in alike]
        work |= unfinished.measure(tx, alike, kinds)
        chosen = [items.c.queue.in_(names)]
        if len(kinds) < len(Kind):
            chosen.append(items.c.kind.in_(kinds))
        # A redriven letter is due at once, unless it is backing off after a failure.
        backing_off = select(items.c.queue, func.count()).where(
            item_is(ItemState.PENDING), *chosen, items.c.redriven == true(), items.c.due_at > tx.now
        )
        with tx.walking_indexes():
            failing.update(dict(tx.execute(backing_off.group_by(items.c.queue)).all()))
        if Kind.MESSAGE in kinds:
            query = (
                select(streams.c.queue, func.count())
                .where(stream_is(StreamState.BLOCKED), streams.c.queue.in_(names))
                .group_by(streams.c.queue)
            )
            blocked.update(dict(tx.execute(query).all()))
    for name, each in work.items():
        counts[name].update(
            {ItemState.PENDING: each.pending, ItemState.PROCESSING: each.processing}
        )
    return [
        Queue(
            r.name,
            policy_of(r),
            r.paused,
            r.last_claim_at,
            counts[r.name],
            blocked[r.name],
            failing[r.name],
            work[r.name],
        )
        for r in rows
    ]


def _dead_and_finished(
    tx: Transaction, kinds: Mapping[str, Sequence[Kind]]
) -> dict[str, Counter[ItemState]]:
    dead = counting.by_queue_and_kind(tx, only(set(kinds)))
    rows = [(queue, kind, ItemState.DEAD, count) for queue, kind, count, _ in dead]
    counts: dict[str, Counter[ItemState]] = defaultdict(Counter)
    for queue, kind, state, count in (*rows, *finished.read(tx, list(kinds))):
        if kind in kinds.get(queue, ()):
            counts[queue][ItemState(state)] += count
    return counts
