"""What is stored of one block's letters of one sort. Pure, with no SQL."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from redrive.store.values import SECOND, Micros

# Seconds count from the year 1, so that none is negative and all divisions round alike.
YEAR_1 = -62_135_596_800 * SECOND
# A chart runs up to now, so a step this small a share of the letters' age fits any chart of them.
_STEPS_IN_AGE = 256


class Sort(NamedTuple):
    fingerprint: str
    queue: str
    kind: int
    parked: bool
    reserved: bool


class Sums(NamedTuple):
    letters: int
    first_death: int
    last_death: int
    first_failed_at: Micros
    last_failed_at: Micros
    first_writer: int
    last_writer: int
    step: int
    """In seconds, and a power of two, so that each step lies within one of every larger size."""
    by_time: Sequence[Sequence[int]]
    """Pairs of the second at which a step begins, and the letters that failed in it."""


def step_for(age: Micros) -> int:
    return 1 << (max(age // (_STEPS_IN_AGE * SECOND), 1).bit_length() - 1)


def add(parts: Sequence[Sums], now: Micros) -> Sums:
    letters, *ends, steps, times = zip(*parts, strict=True)
    first_failed_at = min(ends[2])
    step = max(step_for(now - first_failed_at), *steps)
    by_time: Counter[int] = Counter()
    for pairs in times:
        for second, count in pairs:
            by_time[second - second % step] += count
    return Sums(
        sum(letters),
        *(min(ends[0]), max(ends[1])),
        *(first_failed_at, max(ends[3])),
        *(min(ends[4]), max(ends[5])),
        step,
        list(by_time.items()),
    )
