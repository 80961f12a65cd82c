"""The outcomes of letters that passed. Those decided together share a row, as most letters pass."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from sqlalchemy import select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import passes
from redrive.store.values import Micros, RedriveResult

# A row's letters all lie in one span of so many item numbers, so a page reads few rows in vain.
_SPAN = 4_096


class Passed(NamedTuple):
    item: int
    id: str
    result: RedriveResult
    decided_at: Micros


def rows_for(
    task: int, letters: Sequence[tuple[int, str]], result: RedriveResult, now: Micros
) -> Iterator[dict[str, Any]]:
    """Each letter is its number and its id."""
    for _, near in groupby(sorted(letters), lambda letter: letter[0] // _SPAN):
        numbers, ids = zip(*near, strict=True)
        yield {
            "redrive": task,
            "first_item": numbers[0],
            "decided_at": now,
            "result": result,
            "letters": len(ids),
            "numbers": list(numbers),
            "ids": " ".join(ids),
        }


def after(
    tx: Transaction, task: int, result: RedriveResult | None, item: int, most: int
) -> list[Passed]:
    """The next ones, in order."""
    which = [passes.c.redrive == task, *([] if result is None else [passes.c.result == result])]
    sizes = select(passes.c.first_item, passes.c.letters).where(*which, passes.c.first_item > item)
    later = tx.execute(sizes.order_by(passes.c.first_item).limit(most)).all()
    reached = zip(later, accumulate(row.letters for row in later), strict=True)
    if last := next((row.first_item for row, letters in reached if letters >= most), None):
        which.append(passes.c.first_item < last - last % _SPAN + _SPAN)
    rows = tx.execute(select(passes).where(*which, passes.c.first_item >= item - item % _SPAN))
    return sorted(each for row in rows for each in unpack(row) if each.item > item)[:most]


def unpack(row: Any) -> Iterator[Passed]:
    result = RedriveResult(row.result)
    for number, id in zip(row.numbers, row.ids.split(), strict=True):
        yield Passed(number, id, result, row.decided_at)
