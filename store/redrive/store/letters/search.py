"""Searches payloads, a stretch of items at a time, and only ever in a read.

Neither database can parse bytes that may not be JSON, so SQL only rules out what cannot match.
"""

import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from sqlalchemy import Column, ColumnElement, Select, exists, func, literal, or_, select

from redrive.store.db import waits
from redrive.store.db.database import Transaction
from redrive.store.db.schema import contents, edits, failures, item_is, items
from redrive.store.db.sql import Find, among
from redrive.store.errors import DatabaseUnavailable, NeedsSearchThread
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.json_fields import has_fields, has_text, sure_to_appear
from redrive.store.limits import MIB
from redrive.store.values import Micros

_STRETCH = 2_000
_BYTES_AT_ONCE = 8 * MIB
_SECONDS_FOR_A_PAGE = 2

# Given the last row so far, the rows after it in order. Each has the item's `number`.
Candidates: TypeAlias = Callable[[Any], Select[*tuple[Any, ...]]]

# A table's key, its item and its payload.
_Place: TypeAlias = tuple[Column[int], Column[int], Column[bytes]]
_CURRENT: list[_Place] = [(contents.c.item, contents.c.item, contents.c.payload)]
_REPLACED: list[_Place] = [
    (edits.c.number, edits.c.item, edits.c.payload),
    (failures.c.number, failures.c.item, failures.c.replaced_payload),
]


def run(
    tx: Transaction, filter: DeadLetterFilter, as_of: Micros, *, as_previewed: bool = False
) -> DeadLetterFilter:
    """The filter with `found` set. A preview did not show what an edit has made match since."""
    if not filter.searches_payloads:
        return filter
    which = before_payloads(filter, as_of, as_previewed=as_previewed)
    rows = every_match(
        tx, filter, items.c.death, select(items.c.number, items.c.death).where(*which)
    )
    return replace(filter, found=array("q", (row.death for row in rows)))


def before_payloads(
    filter: DeadLetterFilter, as_of: Micros, *, as_previewed: bool
) -> list[ColumnElement[bool]]:
    """What a letter must be for its payload to be read."""
    which = [item_is(filter.state), *filter.apart_from_payloads(as_of)]
    return [*which, ~edited_since(as_of)] if as_previewed and filter.searches_payloads else which


def edited_since(moment: Micros) -> ColumnElement[bool]:
    return exists().where(contents.c.item == items.c.number, contents.c.edited_at > moment)


def every_match(
    tx: Transaction,
    filter: DeadLetterFilter,
    key: Column[int],
    query: Select[*tuple[Any, ...]],
    *,
    after: int = 0,
    also_replaced: bool = False,
) -> Iterator[Any]:
    """The rows of `query` that pass the filter's payload search, in order of `key`."""

    def candidates(last: Any) -> Select[*tuple[Any, ...]]:
        return query.where(key > (getattr(last, key.name) if last else after)).order_by(key)

    with tx.walking_indexes():
        for matches, _ in _stretches(tx, filter, candidates, _CURRENT + _REPLACED * also_replaced):
            yield from matches


def matched_before_edits(
    tx: Transaction, filter: DeadLetterFilter, edited: Sequence[int], since: int, start: int
) -> set[int]:
    """The items that matched with every payload they had between two numbers.

    An edit's number is of the same sequence as a death's and a task's.
    """
    later = select(edits.c.item, edits.c.number).where(among(edits.c.item, edited))
    replaced, complete = [], set()
    for item, number in sorted(map(tuple, tx.execute(later.where(edits.c.number > since)))):
        if item not in complete:
            replaced.append((item, number))
            complete |= {item} if number > start else set()
    by_edit = (edits.c.number, edits.c.item, edits.c.payload)
    matching = set(_holding(tx, filter, by_edit, list(complete), giving_keys=True))
    return complete - {item for item, number in replaced if number not in matching}


def one_page(
    tx: Transaction, filter: DeadLetterFilter, candidates: Candidates, size: int
) -> tuple[Sequence[Any], Any]:
    """Up to `size` matches, and the last row looked at if time ran out before they were found."""
    if not filter.searches_payloads:
        return tx.execute(candidates(None).limit(size)).all(), None
    found: list[Any] = []
    stop_at = time.monotonic() + _SECONDS_FOR_A_PAGE
    for matches, last in _stretches(tx, filter, candidates, _CURRENT):
        found += matches
        if len(found) >= size:
            break
        if last and time.monotonic() >= stop_at:
            return found, last
    return found[:size], None


def _stretches(
    tx: Transaction, filter: DeadLetterFilter, candidates: Candidates, places: Sequence[_Place]
) -> Iterator[tuple[Sequence[Any], Any]]:
    """Each stretch's matches, and its last row if more may follow."""
    if not waits.current().may_search:
        raise NeedsSearchThread
    last = None
    while True:
        if waits.current().is_unwanted:
            raise DatabaseUnavailable("CALLER_LEFT", "the search was stopped")
        rows = tx.execute(candidates(last).limit(_STRETCH)).all()
        last = rows[-1] if len(rows) == _STRETCH else None
        if filter.searches_payloads:
            numbers = [row.number for row in rows]
            hits = {item for place in places for item in _holding(tx, filter, place, numbers)}
            rows = [row for row in rows if row.number in hits]
        yield rows, last
        if last is None:
            return


def _holding(
    tx: Transaction,
    filter: DeadLetterFilter,
    place: _Place,
    numbers: Sequence[int],
    *,
    giving_keys: bool = False,
) -> Iterator[int]:
    key, item, payload = place
    query = select(key, item, func.length(payload)).where(among(item, numbers))
    possible = tx.tuples(query.where(*_could_match(filter, payload)), {})
    for part in _by_size(possible):
        some = select(key if giving_keys else item, payload).where(
            among(item, [row[1] for row in part])
        )
        if key is not item:
            some = some.where(among(key, [row[0] for row in part]))
        yield from (number for number, body in tx.tuples(some, {}) if _matches(filter, body))


def _could_match(filter: DeadLetterFilter, payload: Column[bytes]) -> Iterator[ColumnElement[bool]]:
    has_escape = Find(payload, literal(b"\\")) > 0
    texts = [filter.payload_contains, *map(sure_to_appear, filter.payload_fields.values())]
    return (
        or_(Find(payload, literal(text.encode())) > 0, has_escape)
        for text in texts
        if text is not None
    )


def _matches(filter: DeadLetterFilter, payload: bytes) -> bool:
    if filter.payload_contains and not has_text(payload, filter.payload_contains):
        return False
    return not filter.payload_fields or has_fields(payload, filter.payload_fields)


def _by_size(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    start = size = 0
    for end, row in enumerate(rows, start=1):
        size += row[2]
        if size >= _BYTES_AT_ONCE or end == len(rows):
            yield rows[start:end]
            start, size = end, 0
