"""The letter filter in a page's address. Its parameters are named as the command line's flags."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from redrive.server.console.address import Fields
from redrive.server.wire import responses
from redrive.spans import microseconds_in
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.values import DAY, SECOND, Micros
from redrive.text.flags import RENAMED_FIELDS
from redrive.v1.common_pb2 import Kind
from redrive.v1.dead_letters_pb2 import DeadLetterFilter

LETTER_FILTER = ("queue", "kind", "name", *RENAMED_FIELDS)
SCOPE = ("queue", "kind")
# What a page that changes letters takes. `chosen` says that they were ticked in a list.
CHOICE = (*LETTER_FILTER, "state", "all", "chosen")

_LONGEST_SPAN = 100 * 365 * DAY


def letter_filter(query: Fields) -> DeadLetterFilter:
    within = _span(query["since"])
    return DeadLetterFilter(
        queue=query.get("queue"),
        kind=enum_of(query, "kind", Kind),
        name=query.get("name"),
        fingerprint=query["group"].strip() or query.get("group"),
        error_contains=query.get("error"),
        idempotency_key=query.get("key"),
        payload_contains=query.get("payload"),
        headers=_pairs(query, "header", "tenant=acme"),
        payload_fields=_pairs(query, "field", "customer.id=42"),
        ids=[each.strip() for each in query.all("id")],
        failed_after=moment_of(query, "since") if within is None else None,
        failed_within=responses.span(within),
        failed_before=moment_of(query, "until"),
    )


def filter_for_change(query: Fields, states: list[str]) -> DeadLetterFilter:
    """Everything must be asked for by name, so that an empty selection is never all."""
    for name, accepted in (("state", states), ("all", ["1"])):
        if name in query and query[name] not in accepted:
            raise InvalidArgument(name, f"cannot be {quoted(query[name])} for this change")
    if "chosen" in query and "id" not in query:
        raise InvalidArgument("letters", "none is selected; go back and tick at least one")
    filter = letter_filter(query)
    if not filter.ListFields():
        if "all" not in query:
            raise InvalidArgument("letters", "none is chosen; start from a list or a cause")
        filter.all = True
    return filter


def searches_payloads(query: Fields) -> bool:
    return "payload" in query or "field" in query


def flags(query: Fields, names: tuple[str, ...] = LETTER_FILTER) -> Iterator[str]:
    for name, value in query.only(names).pairs:
        yield from (f"--{name.replace('_', '-')}", value)


def flags_or_all(query: Fields) -> list[str]:
    return [*flags(query)] or ["--all"]


def enum_of(fields: Fields, name: str, enum: Any) -> Any:
    if (text := fields.get(name)) is None:
        return None
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    numbers = {each.removeprefix(prefix).lower(): number for each, number in enum.items() if number}
    if text not in numbers:
        raise InvalidArgument(name, f"is {quoted(text)}; give one of {', '.join(numbers)}")
    return numbers[text]


def span_of(fields: Fields, name: str) -> Duration | None:
    if (text := fields[name]) and _span(text) is None:
        raise InvalidArgument(name, f"is {quoted(text)}; give a span such as 50ms, 30s or 2h")
    return responses.span(_span(text))


def moment_of(query: Fields, name: str) -> Timestamp | None:
    """A link is opened in many zones, so a time must name its own."""
    if (text := query.get(name)) is None:
        return None
    if (span := _span(text)) is not None:
        return responses.moment(time.time_ns() // 1_000 - span)
    with suppress(ValueError):
        at = datetime.fromisoformat(text.strip().replace(" UTC", "Z"))
        if at.tzinfo is not None and 1970 <= at.year < 9999:
            return responses.moment(round(at.timestamp() * SECOND))
    raise InvalidArgument(
        name,
        f"is {quoted(text)}; give a span such as 6h, or a time with its zone, such as"
        " 2026-12-30 14:30 UTC or 2026-12-30 14:30+01:00",
    )


def _span(text: str) -> Micros | None:
    span = microseconds_in(text.removesuffix("ago")) if len(text) < 100 else None
    return span if span is not None and span <= _LONGEST_SPAN else None


def _pairs(query: Fields, name: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in query.all(name):
        key, _, value = pair.partition("=")
        if not (key and value):
            raise InvalidArgument(name, f"is {quoted(pair)}; give both parts, as in {example}")
        if found.setdefault(key, value) != value:
            raise InvalidArgument(name, f"gives {quoted(key)} two values; give one")
    return found
