"""Counts a selection's letters from the stored counts, and scans only where those will not do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    Subquery,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    union_all,
)

from redrive.store.counts import blocks
from redrive.store.counts.blocks import Span
from redrive.store.db.database import Transaction
from redrive.store.db.schema import ITEM_IS_RESERVED, block_counts, changed_blocks, items
from redrive.store.db.sql import among, total
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.selection import NO_CUTOFF, Selection

_QUICK_SCAN = 20_000
_MOST_SPANS = 16
# With more changed causes, their blocks are scanned whole. With more such blocks, everything is.
_MOST_CAUSES = 500
_MOST_BLOCKS = 500

_Conditions: TypeAlias = list[ColumnElement[bool]]
_stored, _changed = block_counts.c, changed_blocks.c
_HIGHEST_BLOCK = select(_stored.block).order_by(_stored.block.desc()).limit(1)
_SORT = ("fingerprint", "queue", "kind")
_SUMS = ("letters", "first_death", "last_death", "first_failed_at", "last_failed_at")


@dataclass(frozen=True, slots=True)
class Sources:
    """Each letter is in exactly one of them."""

    stored: list[_Conditions]
    """On `block_counts`."""
    scanned: list[_Conditions]
    """On `items`."""
    ranges: list[_Conditions]
    """On `items`, each within a few blocks."""

    @classmethod
    def scanning(cls, selection: Selection, after: int = 0) -> "Sources":
        return cls([], [[*selection.conditions(), *([items.c.death > after] if after else [])]], [])

    def letters(self, *columns: Any, causes: Sequence[str] | None = None) -> list[Select[Any]]:
        """The letters that no stored count covers."""
        of_causes = [] if causes is None else [items.c.fingerprint.in_(causes)]
        found = [select(*columns).where(*each, *of_causes) for each in self.scanned]
        # The order keeps PostgreSQL on an index that begins with the death number.
        of_causes = [] if causes is None else [_unindexed_cause().in_(causes)]
        in_order = select(*columns).where(*of_causes).order_by(items.c.death)
        return found + [in_order.where(*each) for each in self.ranges]

    def counts(self, causes: Sequence[str] | None = None) -> Subquery:
        """Has the columns of `_SORT` and `_SUMS`. One sort of letter may take many rows."""
        of_causes = [] if causes is None else [_stored.fingerprint.in_(causes)]
        rows = select(*(_stored[name] for name in (*_SORT, *_SUMS))).where(*of_causes)
        one_each = self.letters(
            *(items.c[name] for name in _SORT),
            literal_column("1", BigInteger).label("letters"),
            *(items.c.death.label(name) for name in ("first_death", "last_death")),
            *(items.c.failed_at.label(name) for name in ("first_failed_at", "last_failed_at")),
            causes=causes,
        )
        each = [*(rows.where(*each) for each in self.stored), *map(_wrapped, one_each)]
        return (union_all(*each) if len(each) > 1 else each[0]).subquery("counts")


class LeftOut(NamedTuple):
    """Letters that match a selection's filter, and that it passes over."""

    parked: int
    held: int


@contextmanager
def sources(tx: Transaction, selection: Selection, after: int = 0) -> Iterator[Sources]:
    """For the letters beyond a death number. Run the queries within it, and in a read."""
    found = _sources(tx, selection, after) if selection.is_counted else None
    with tx.walking_indexes() if found else nullcontext():
        yield found or Sources.scanning(selection, after)


def count_after(tx: Transaction, selection: Selection, cursor: int = 0) -> int:
    with sources(tx, selection, cursor) as found:
        return int(tx.execute(select(total(found.counts().c.letters))).scalar_one())


def count_left_out(tx: Transaction, selection: Selection) -> LeftOut:
    every = replace(
        selection, include_parked=True, include_held=True, most_tries=None, cutoff=NO_CUTOFF
    )

    def count(included: bool, which: ColumnElement[bool], others: Selection) -> int:
        # Looking for one first is quick, and there is usually none.
        if included or not tx.execute(select(exists().where(which))).scalar():
            return 0
        if every.is_counted:
            return count_after(tx, every) - count_after(tx, others)
        return int(tx.execute(select(func.count()).where(*every.matching(), which)).scalar_one())

    return LeftOut(
        count(
            selection.include_parked, items.c.parked.is_(True), replace(every, include_parked=False)
        ),
        count(selection.include_held, ITEM_IS_RESERVED, replace(every, include_held=False)),
    )


def is_slow(tx: Transaction, selection: Selection) -> bool:
    """Whether counting it would take a long scan."""
    filter = selection.filter
    if selection.is_counted or filter.ids or filter.idempotency_key:
        return False
    wider = replace(selection, filter=filter.counted_part(), listed_for=None, most_tries=None)
    return count_after(tx, wider) > _QUICK_SCAN


def by_queue_and_kind(tx: Transaction, queue: str | None = None) -> Sequence[Any]:
    """Rows of a queue, a kind, its dead letters and when the first of them failed."""
    with sources(tx, Selection.to_read(tx, DeadLetterFilter(queue))) as found:
        each = found.counts().c
        query = select(each.queue, each.kind, total(each.letters), func.min(each.first_failed_at))
        return tx.execute(query.group_by(each.queue, each.kind)).all()


def _sources(tx: Transaction, selection: Selection, after: int) -> Sources | None:
    if (highest := tx.execute(_HIGHEST_BLOCK).scalar()) is None:
        return None
    filter = selection.filter
    first, last = after // blocks.SIZE, selection.cutoff // blocks.SIZE
    counted = (first, min(last, blocks.smallest_in(highest)[1]))
    # These blocks hold letters both within the selection and outside it.
    split = {*_split_blocks(tx, selection, counted), *([first] if after else [])}
    split |= {last} if selection.has_cutoff else set()

    changes = [_changed.block.between(first, last), *_in_scope(changed_blocks, filter)]
    changed = set(tx.execute(select(_changed.block).where(*changes).distinct()).scalars())
    named = select(_changed.fingerprint, _changed.queue).where(*changes).distinct()
    pairs = tx.execute(named.limit(_MOST_CAUSES + 1)).all() if changed else []
    causes, queues = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    if len(causes) * len(queues) > _MOST_CAUSES:
        split, changed = split | changed, set()
    for_all = blocks.spans_over(split, _MOST_SPANS)
    if sum(right - left + 1 for left, right in for_all) > _MOST_BLOCKS:
        return None

    def within(span: Span) -> ColumnElement[bool]:
        # One pair of bounds, since SQLite takes any two for its index and not the closest.
        low, high = blocks.deaths_in(span)
        return items.c.death.between(max(low, after + 1), min(high, selection.cutoff))

    stored = _stored_conditions(selection)
    any_cause = replace(selection, filter=replace(filter, fingerprint=None)).matching()
    if filter.fingerprint is not None:
        any_cause.append(_unindexed_cause() == filter.fingerprint)
    ranges = [[*any_cause, within(span)] for span in for_all]
    current = [*stored, among(_stored.block, blocks.covering(counted, for_all))]
    if not changed:
        return Sources([current], [], ranges)

    def is_changed(table: Any) -> ColumnElement[bool]:
        return table.c.fingerprint.in_(causes) & table.c.queue.in_(queues)  # type: ignore[no-any-return]

    for_changed = blocks.spans_over(changed, _MOST_SPANS)
    around = among(_stored.block, blocks.covering(counted, sorted(for_all + for_changed)))
    of_changed = [*selection.matching(), is_changed(items)]
    of_changed += [~within(span) for span in for_all]
    return Sources(
        [[*current, ~is_changed(block_counts)], [*stored, around, is_changed(block_counts)]],
        [[*of_changed, within(span)] for span in for_changed],
        ranges,
    )


def _in_scope(table: Any, filter: DeadLetterFilter) -> _Conditions:
    wanted = {"queue": filter.queue, "fingerprint": filter.fingerprint, "kind": filter.kind}
    return [
        table.c[k] == value for k, value in wanted.items() if value is not None and k in table.c
    ]


def _stored_conditions(selection: Selection) -> _Conditions:
    """Outside the split blocks, a row's letters are all selected or none is."""
    found = _in_scope(block_counts, selection.filter)
    since, before = selection.filter.failed_between(selection.as_of)
    if since is not None:
        found.append(_stored.first_failed_at >= since)
    if before is not None:
        found.append(_stored.last_failed_at < before)
    if not selection.include_parked:
        found.append(_stored.parked == false())
    if not selection.include_held:
        found.append(_stored.reserved == false())
    return found


def _split_blocks(tx: Transaction, selection: Selection, span: Span) -> list[int]:
    """The smallest blocks that one of its times cuts through, or an unseen writer may be in."""
    cuts = [
        (_stored.first_failed_at < moment) & (_stored.last_failed_at >= moment)
        for moment in selection.filter.failed_between(selection.as_of)
        if moment is not None
    ]
    cuts += [
        (_stored.first_writer <= last) & (_stored.last_writer >= first)
        for first, last in blocks.spans_over(selection.unfinished_writers, _MOST_SPANS)
    ]
    if not cuts:
        return []
    query = select(_stored.block).where(or_(*cuts), *_in_scope(block_counts, selection.filter))
    query = query.where(among(_stored.block)).distinct()
    wanted = list(blocks.largest_over(span))
    split: dict[int, int] = {}
    for _ in range(blocks.TOP + 1):
        found = tx.execute(query, {"numbers": wanted}).scalars().all() if wanted else []
        wanted = []
        for block in found:
            first, last = blocks.smallest_in(block)
            if first <= span[1] and last >= span[0]:
                # A cut can fall between two of its parts. Then any smallest block opens it up.
                split.pop(blocks.parent(block), None)
                split[block] = max(first, span[0])
                wanted += blocks.parts(block)
    return list(split.values())


def _unindexed_cause() -> ColumnElement[str]:
    """Or SQLite would walk all of a cause's letters to find those in a few blocks."""
    return items.c.fingerprint.concat("")


def _wrapped(query: Select[Any]) -> Select[Any]:
    """SQLite allows no ORDER BY in a part of a UNION."""
    return select(query.subquery())
