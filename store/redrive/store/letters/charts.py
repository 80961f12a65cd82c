"""When each cause's letters failed, in equal slices of time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import func, select

from redrive.store.counts.sums import YEAR_1
from redrive.store.db.database import Transaction
from redrive.store.db.schema import block_counts, items
from redrive.store.db.sql import constant
from redrive.store.letters import counting
from redrive.store.letters.counting import Sources
from redrive.store.letters.selection import Selection
from redrive.store.values import SECOND, Micros

# Few enough to scan, so their chart can begin and end at any moment.
_FEW_LETTERS = 5_000
_LARGE_GROUP = 1_000
_MOST_LARGE_GROUPS = 40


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
    with counting.sources(tx, selection) as sources:
        if sum(sizes.values()) <= _FEW_LETTERS:
            sources = Sources.scanning(selection)
        query = select(block_counts.c.fingerprint, block_counts.c.step, block_counts.c.by_time)
        query = query.where(block_counts.c.fingerprint.in_(causes))
        stored = [row for each in sources.stored for row in tx.execute(query.where(*each))]
        width = (end - start) // slices + 1
        if stored:
            start, width = _on_steps(start, end, slices, max(row.step for row in stored) * SECOND)
            end = start + width * slices
        for cause, _, by_time in stored:
            counts = by_cause[cause]
            for second, count in by_time:
                counts[(YEAR_1 + second * SECOND - start) // width] += count
        place = ((items.c.failed_at - constant(start)) // constant(width)).label("place")
        for cause, index, count in _scanned(tx, sources, sizes, place):
            by_cause[cause][index] += count
    return Chart(start, end, by_cause)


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
