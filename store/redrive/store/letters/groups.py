"""What broke: dead letters counted by cause."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, cast, func, select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import failures, item_is, items
from redrive.store.db.sql import among, constant
from redrive.store.letters import notes, search
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.notes import Note
from redrive.store.limits import MAX_NAME_BYTES, MAX_TEXT_BYTES, check_range, error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.values import Error, ItemState, Micros

_QUEUES_SHOWN = 20
_MAX_BUCKETS = 60
_LARGE_GROUP = 1_000
_MOST_LARGE_GROUPS = 40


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
    conditions = search.run(tx, filter, tx.now).conditions(tx.now)
    groups = largest_groups(tx, filter.state, conditions, page)
    return _with_histograms(tx, conditions, groups, buckets) if buckets and groups.count else groups


def largest_groups(
    tx: Transaction, state: ItemState, conditions: Sequence[ColumnElement[bool]], page: PageRequest
) -> Groups:
    # Counts change between pages, so there is no stable key to resume from: the token is a rank.
    pager = Pager("groups", page, start=0)
    parts = (
        select(
            items.c.fingerprint,
            items.c.queue,
            func.count().label("letters"),
            func.min(items.c.failed_at).label("first"),
            func.max(items.c.failed_at).label("last"),
            func.max(items.c.death).label("death"),
        )
        .where(*conditions)
        .group_by(items.c.fingerprint, items.c.queue)
        .cte("parts")
    )
    letters = cast(func.sum(parts.c.letters), BigInteger)
    largest = (
        select(parts.c.fingerprint)
        .group_by(parts.c.fingerprint)
        .order_by(letters.desc(), parts.c.fingerprint)
        .offset(pager.after)
        .limit(pager.size + 1)
    )
    total = select(letters).correlate(None).scalar_subquery().label("total")
    query = select(parts, total).where(parts.c.fingerprint.in_(largest.correlate(None)))
    rows = tx.execute(query).all()

    by_cause: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        by_cause[row.fingerprint].append(row)
    latest = [max(row.death for row in cause) for cause in by_cause.values()]
    samples = _sample_errors(tx, state, latest)
    noted = notes.latest(
        tx, {name: {row.queue for row in cause} for name, cause in by_cause.items()}
    )
    groups = [_group(cause, samples[name], noted.get(name)) for name, cause in by_cause.items()]
    groups.sort(key=lambda group: (-group.count, group.fingerprint))
    fitting = pager.fill(enumerate(groups, start=pager.after + 1), _size)
    return Groups(fitting, rows[0].total if rows else 0)


def _size(group: Group) -> int:
    note = MAX_TEXT_BYTES + 2 * MAX_NAME_BYTES if group.note else 0
    return error_size(group.sample_error) + (len(group.queues) + 2) * MAX_NAME_BYTES + note


def _sample_errors(tx: Transaction, state: ItemState, deaths: Sequence[int]) -> dict[str, Error]:
    query = (
        select(items.c.fingerprint, failures.c.error_type, failures.c.error_message)
        .join(failures, failures.c.number == items.c.failure)
        .where(item_is(state), among(items.c.death, deaths))
    )
    return {fingerprint: Error(type, message) for fingerprint, type, message in tx.execute(query)}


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


def _with_histograms(
    tx: Transaction, conditions: Sequence[ColumnElement[bool]], groups: Groups, buckets: int
) -> Groups:
    entries = groups.page.entries
    start = min(group.first_failed_at for group in entries)
    end = max(tx.now, *(group.last_failed_at for group in entries))
    bucket = (items.c.failed_at - constant(start)) // constant((end - start) // buckets + 1)
    histograms = {group.fingerprint: [0] * buckets for group in entries}
    counts = select(bucket, func.count()).where(*conditions).group_by(bucket)
    # SQLite sorts by a number alone twice as fast, which pays for a large group's own query.
    least = max(_LARGE_GROUP, groups.count // _MOST_LARGE_GROUPS)
    large = {group.fingerprint for group in entries if group.count >= least}
    for fingerprint in large:
        for index, count in tx.execute(counts.where(items.c.fingerprint == fingerprint)):
            histograms[fingerprint][index] = count
    rest = counts.add_columns(items.c.fingerprint).group_by(items.c.fingerprint)
    small = items.c.fingerprint.in_(histograms.keys() - large)
    for index, count, fingerprint in tx.execute(rest.where(small)):
        histograms[fingerprint][index] = count
    filled = [replace(group, histogram=histograms[group.fingerprint]) for group in entries]
    return Groups(Page(filled, groups.page.next_token), groups.count, (start, end))
