"""Death numbers, cut into blocks of three sizes. Pure, with no SQL.

A smallest block is named by its place: `death // SIZE`. A larger one also has its level in the
high bits. Stored counts go by these names, so the sizes are a stored format.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias

SIZE = 4_096
PARTS = 64
TOP = 2
_LEVEL = 1 << 56

# A first and a last number.
Span: TypeAlias = tuple[int, int]


def parent(block: int) -> int:
    level, place = divmod(block, _LEVEL)
    return (level + 1) * _LEVEL + place // PARTS


def parts(block: int) -> range:
    level, place = divmod(block, _LEVEL)
    first = (level - 1) * _LEVEL + place * PARTS
    return range(first, first + PARTS)


def smallest_in(block: int) -> Span:
    level, place = divmod(block, _LEVEL)
    return place * PARTS**level, (place + 1) * PARTS**level - 1


def largest_over(span: Span) -> range:
    """The largest blocks that hold this span of smallest ones."""
    first, last = (TOP * _LEVEL + place // PARTS**TOP for place in span)
    return range(first, last + 1)


def deaths_in(span: Span) -> Span:
    return span[0] * SIZE, (span[1] + 1) * SIZE - 1


def covering(span: Span, without: Iterable[Span]) -> list[int]:
    """The fewest blocks that make up a span of smallest ones, less some sorted spans."""
    found: list[int] = []
    start, last = span
    for left, right in without:
        found += _exactly(start, min(left - 1, last))
        start = max(start, right + 1)
    return [*found, *_exactly(start, last)]


def _exactly(start: int, last: int) -> Iterator[int]:
    while start <= last:
        level = TOP
        while start % PARTS**level or start + PARTS**level - 1 > last:
            level -= 1
        yield level * _LEVEL + start // PARTS**level
        start += PARTS**level


def spans_over(numbers: Iterable[int], most: int) -> list[Span]:
    """At most so many sorted spans that hold all the numbers, and as few others as can be."""
    if not (in_order := sorted(set(numbers))):
        return []
    gaps = [gap for gap in pairwise(in_order) if gap[1] - gap[0] > 1]
    widest = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[: most - 1])
    ends = [in_order[0], *(end for gap in widest for end in gap), in_order[-1]]
    return list(zip(ends[::2], ends[1::2], strict=True))
