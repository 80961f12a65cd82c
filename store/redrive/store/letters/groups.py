"""What broke: dead letters counted by cause."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import CTE, Label, Select, func, select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import failures, item_is, items
from redrive.store.db.sql import among, total
from redrive.store.letters import charts, counting, notes, rankings
from redrive.store.letters.counting import Sources
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.notes import Note
from redrive.store.letters.rankings import Ranking
from redrive.store.letters.selection import Selection
from redrive.store.limits import MAX_NAME_BYTES, MAX_TEXT_BYTES, check_range, error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.values import Error, ItemState, Micros

_QUEUES_SHOWN = 20
_MAX_BUCKETS = 60
_RANKS = 2**31


@dataclass(frozen=True, slots=True)
class Group:
    fingerprint: str
    count: int
    sample_error: Error
    queues: Sequence[str]
    first_failed_at: Micros
    last_failed_at: Micros
    note: Note | None
    histogram: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Groups:
    page: Page[Group]
    count: int
    histogram_span: tuple[Micros, Micros] | None = None


@reads
def group_letters(
    tx: Transaction, caller: Caller, filter: DeadLetterFilter, page: PageRequest, buckets: int = 0
) -> Groups:
    filter.check()
    check_range("histogram_buckets", buckets, 0, _MAX_BUCKETS)
    caller.require(filter.scope)
    selection = Selection.to_read(tx, filter)
    groups = largest_groups(tx, selection, page)
    if not (buckets and (entries := groups.page.entries)):
        return groups
    start = min(group.first_failed_at for group in entries)
    end = max(tx.now, *(group.last_failed_at for group in entries))
    sizes = {group.fingerprint: group.count for group in entries}
    chart = charts.read(tx, selection, sizes, (start, end), buckets)
    filled = [replace(group, histogram=chart.by_cause[group.fingerprint]) for group in entries]
    return Groups(Page(filled, groups.page.next_token), groups.count, (chart.start, chart.end))


def largest_groups(tx: Transaction, selection: Selection, page: PageRequest) -> Groups:
    # Counts change between pages, so there is no stable key to resume from. A token is a rank,
    # under a number that tells this walk through the list from others.
    pager = Pager("groups", page, start=secrets.randbelow(2**31) * _RANKS)
    with counting.sources(tx, selection) as sources:
        if rank := pager.after % _RANKS:
            key = (pager.after - rank, repr(selection.filter))
            ranking = rankings.find(key, tx.now, rank, pager.size + 1)
            if ranking is None:
                rankings.keep(key, ranking := _ranking(tx, sources, rank))
            order, count = ranking.next(rank, pager.size + 1), ranking.letters
            rows = tx.execute(select(_parts(sources, order))).all()
        else:
            rows = tx.execute(_with_the_largest(_parts(sources), pager.size + 1)).all()
            order, count = (), rows[0].total if rows else 0

    by_cause: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        by_cause[row.fingerprint].append(row)
    latest = [max(row.death for row in cause) for cause in by_cause.values()]
    samples = _sample_errors(tx, selection.filter.state, latest)
    noted = notes.latest(
        tx, {name: {row.queue for row in cause} for name, cause in by_cause.items()}
    )
    groups = {name: _group(each, samples[name], noted.get(name)) for name, each in by_cause.items()}
    order = order or sorted(groups, key=lambda name: (-groups[name].count, name))
    places = enumerate(order[: pager.size], start=pager.after + 1)
    # A group that was ranked may be gone by now.
    ranked = ((place, groups[name]) for place, name in places if name in groups)
    stopped_at = pager.after + pager.size if len(order) > pager.size else None
    return Groups(pager.fill(ranked, _size, stopped_at), count)


def _parts(sources: Sources, causes: Sequence[str] | None = None) -> CTE:
    counts = sources.counts(causes).c
    return (
        select(
            counts.fingerprint,
            counts.queue,
            total(counts.letters).label("letters"),
            func.min(counts.first_failed_at).label("first"),
            func.max(counts.last_failed_at).label("last"),
            func.max(counts.last_death).label("death"),
        )
        .group_by(counts.fingerprint, counts.queue)
        .cte("parts")
    )


def _largest_first(parts: CTE) -> Select[Any]:
    by_cause = select(parts.c.fingerprint).group_by(parts.c.fingerprint)
    return by_cause.order_by(total(parts.c.letters).desc(), parts.c.fingerprint).correlate(None)


def _total(parts: CTE) -> Label[int]:
    return select(total(parts.c.letters)).correlate(None).scalar_subquery().label("total")


def _with_the_largest(parts: CTE, count: int) -> Select[Any]:
    # IS TRUE has PostgreSQL look each one up in a hash table, where a join would be a nested loop.
    is_large = parts.c.fingerprint.in_(_largest_first(parts).limit(count)).is_(True)
    return select(parts, _total(parts)).where(is_large)


def _ranking(tx: Transaction, sources: Sources, skipped: int) -> Ranking:
    parts = _parts(sources)
    query = _largest_first(parts).add_columns(_total(parts))
    rows = tx.execute(query.offset(skipped).limit(rankings.MOST_RANKS)).all()
    return Ranking(tx.now, rows[0].total if rows else 0, skipped, [row[0] for row in rows])


def _size(group: Group) -> int:
    note = MAX_TEXT_BYTES + 2 * MAX_NAME_BYTES if group.note else 0
    return error_size(group.sample_error) + (len(group.queues) + 2) * MAX_NAME_BYTES + note


def _sample_errors(tx: Transaction, state: ItemState, deaths: Sequence[int]) -> dict[str, Error]:
    query = (
        select(items.c.fingerprint, failures.c.error_type, failures.c.error_message)
        .join(failures, failures.c.number == items.c.failure)
        .where(item_is(state), among(items.c.death, deaths))
    )
    # The order keeps PostgreSQL on the index that begins with the death number.
    with tx.walking_indexes():
        rows = tx.execute(query.order_by(items.c.death)).all()
    return {fingerprint: Error(type, message) for fingerprint, type, message in rows}


def _group(parts: Sequence[Any], sample: Error, note: Note | None) -> Group:
    fullest = sorted(parts, key=lambda part: (-part.letters, part.queue))
    return Group(
        fingerprint=parts[0].fingerprint,
        count=sum(part.letters for part in parts),
        sample_error=sample,
        queues=[part.queue for part in fullest[:_QUEUES_SHOWN]],
        first_failed_at=min(part.first for part in parts),
        last_failed_at=max(part.last for part in parts),
        note=note,
    )
