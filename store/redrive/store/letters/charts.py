"""When each cause's letters failed, in equal slices of time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import func, select

from redrive.store.counts.sums import YEAR_1
from redrive.store.db.database import Transaction
from redrive.store.db.schema import block_counts, items
from redrive.store.db.sql import constant
from redrive.store.letters import counting
from redrive.store.letters.counting import Sources
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.selection import Selection
from redrive.store.values import SECOND, Micros

# Few enough to scan, so their chart can begin and end at any moment.
_FEW_LETTERS = 5_000
_LARGE_GROUP = 1_000
_MOST_LARGE_GROUPS = 40

_LARGEST_STEP = select(func.max(block_counts.c.step))
_BY_TIME = select(block_counts.c.fingerprint, block_counts.c.by_time)


class Chart(NamedTuple):
    start: Micros
    end: Micros
    by_cause: dict[str, list[int]]


def read(
    tx: Transaction,
    selection: Selection,
    sizes: Mapping[str, int],
    span: tuple[Micros, Micros],
    slices: int,
) -> Chart:
    """For the causes in `sizes`. The span may be widened, to end where stored steps do."""
    (start, end), causes = span, list(sizes)
    by_cause = {cause: [0] * slices for cause in causes}
    are_few = _are_few(tx, selection, sum(sizes.values()))
    with counting.sources(tx, selection) as sources:
        if are_few:
            sources = Sources.scanning(selection)
        stored = [[*each, block_counts.c.fingerprint.in_(causes)] for each in sources.stored]
        steps = [tx.execute(_LARGEST_STEP.where(*each)).scalar() or 0 for each in stored]
        width = (end - start) // slices + 1
        if any(steps):
            start, width = _on_steps(start, end, slices, max(steps) * SECOND)
            end = start + width * slices
        for cause, by_time in (row for each in stored for row in tx.execute(_BY_TIME.where(*each))):
            counts = by_cause[cause]
            for second, count in by_time:
                counts[(YEAR_1 + second * SECOND - start) // width] += count
        place = ((items.c.failed_at - constant(start)) // constant(width)).label("place")
        for cause, index, count in _scanned(tx, sources, sizes, place):
            by_cause[cause][index] += count
    return Chart(start, end, by_cause)


def _are_few(tx: Transaction, selection: Selection, letters: int) -> bool:
    """A scan also reads the letters of other kinds and times."""
    filter = selection.filter
    wider = DeadLetterFilter(filter.queue, fingerprint=filter.fingerprint)
    if letters <= _FEW_LETTERS and filter.narrowing() != wider.narrowing():
        letters = counting.count_after(tx, replace(selection, filter=wider))
    return letters <= _FEW_LETTERS


def _on_steps(start: Micros, end: Micros, slices: int, step: Micros) -> tuple[Micros, Micros]:
    """The start and a slice's width. What the slices have to spare goes before the start."""
    first, beyond = (start - YEAR_1) // step, (end - YEAR_1) // step + 1
    steps = -((first - beyond) // slices)
    return YEAR_1 + max(beyond - steps * slices, 0) * step, steps * step


def _scanned(tx: Transaction, sources: Sources, sizes: Mapping[str, int], place: Any) -> list[Any]:
    # SQLite sorts by a number alone twice as fast, which pays for a large group's own query.
    least = max(_LARGE_GROUP, sum(sizes.values()) // _MOST_LARGE_GROUPS)
    large = [] if sources.stored else [cause for cause, size in sizes.items() if size >= least]
    found: list[Any] = []
    for cause in large:
        at = sources.letters(place, causes=[cause])[0].subquery().c.place
        found += [(cause, *row) for row in tx.execute(select(at, func.count()).group_by(at))]
    rest = [cause for cause in sizes if cause not in large]
    for letters in sources.letters(items.c.fingerprint, place, causes=rest):
        each = letters.subquery().c
        found += tx.execute(select(*each, func.count()).group_by(*each))
    return found
