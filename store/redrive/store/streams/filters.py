"""The one way to choose streams, for every call that lists or changes them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import re2
from sqlalchemy import ColumnElement, select

from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import stream_is, streams
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.limits import MAX_TEXT_BYTES, check_entries, check_name, check_text
from redrive.store.values import Kind, StreamState

_MAX_PROGRAM_SIZE = 5_000
_MAX_MATCHING_SECONDS = 10
_LARGEST_FETCH = 10_000


@dataclass(frozen=True, slots=True)
class StreamFilter:
    stream: str | None = None
    source: str | None = None
    queue: str | None = None
    stream_pattern: str | None = None
    source_pattern: str | None = None
    blocked: bool | None = None
    all: bool = False

    def given(self) -> dict[str, Any]:
        set_fields = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: value for name, value in set_fields.items() if name != "all" or value}


@dataclass(frozen=True, slots=True)
class StreamChoice:
    """Names or a filter. With neither, it matches nothing."""

    names: Sequence[str] = ()
    filter: StreamFilter | None = None


def stream_scope(queue: str | None, source: str | None) -> Scope:
    return Scope(queue, Kind.MESSAGE, source)


def check_filter(field: str, filter: StreamFilter) -> None:
    """For a filter that is kept, and matched later."""
    for name, value in filter.given().items():
        if name.endswith("_pattern"):
            _compile(f"{field}.{name}", value)
        elif isinstance(value, str):
            check_name(f"{field}.{name}", value)


def matching(
    tx: Transaction,
    caller: Caller,
    choice: StreamChoice,
    *columns: ColumnElement[Any],
    only_blocked: bool = False,
    after: str = "",
    fetch: int = _LARGEST_FETCH,
) -> Iterator[Any]:
    """Yields, in name order, the chosen streams' number, name, queue, source and `columns`.

    Patterns run here rather than in SQL, so that they mean the same on every database and take
    time in proportion to the text.
    """
    filter = choice.filter or StreamFilter()
    conditions = _conditions(caller, choice)
    if only_blocked or filter.blocked:
        conditions.append(stream_is(StreamState.BLOCKED))
    patterns = [
        (field, column, _compile(f"filter.{field}", text))
        for field, column in (("stream_pattern", 1), ("source_pattern", 3))
        if (text := getattr(filter, field)) is not None
    ]
    query = select(streams.c.number, streams.c.name, streams.c.queue, streams.c.source, *columns)
    query = query.where(*conditions).order_by(streams.c.name)
    judged_one_by_one = choice.filter is None or filter.stream is not None
    deadline = time.thread_time() + _MAX_MATCHING_SECONDS
    while True:
        rows = tx.execute(query.where(streams.c.name > after).limit(fetch)).all()
        allowed = rows
        if judged_one_by_one:
            allowed = list(caller.touchable(rows, lambda row: stream_scope(row.queue, row.source)))
        for index, row in enumerate(allowed):
            if patterns and index % 64 == 0 and time.thread_time() > deadline:
                raise InvalidArgument(
                    f"filter.{patterns[0][0]}",
                    f"took over {_MAX_MATCHING_SECONDS} s to match; simplify it or name a queue",
                )
            if all(pattern.search(row[column].encode()) for _, column, pattern in patterns):
                yield row
        if len(rows) < fetch:
            return
        after, fetch = rows[-1].name, min(fetch * 2, _LARGEST_FETCH)


def _conditions(caller: Caller, choice: StreamChoice) -> list[ColumnElement[bool]]:
    filter = choice.filter
    if filter is None:
        check_entries("names", choice.names)
        for index, name in enumerate(choice.names):
            check_name(f"names[{index}]", name)
        return [streams.c.name.in_(choice.names)]
    if choice.names:
        raise InvalidArgument("filter", "cannot be given along with names; give one of them")
    conditions: list[ColumnElement[bool]] = []
    for field, column in (("stream", "name"), ("source", "source"), ("queue", "queue")):
        if (value := getattr(filter, field)) is not None:
            check_name(f"filter.{field}", value)
            conditions.append(streams.c[column] == value)
    if filter.blocked is False:
        conditions.append(~stream_is(StreamState.BLOCKED))
    if filter.stream is None:
        caller.require(stream_scope(filter.queue, filter.source))
    return conditions


def _compile(field: str, text: str) -> Any:
    if not text:
        raise InvalidArgument(field, "is empty, which would match everything; leave it out")
    check_text(field, text, MAX_TEXT_BYTES)
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        pattern = re2.compile(text.encode(), options)
    except re2.error as error:
        why = error.args[0].decode(errors="replace")
        raise InvalidArgument(field, f"is not an RE2 pattern: {quoted(why)}") from None
    if pattern.programsize > _MAX_PROGRAM_SIZE:
        raise InvalidArgument(field, "is too complex; use fewer or smaller repetitions")
    return pattern
