"""Keywords that choose dead letters and streams. A mistake raises, and never widens a filter."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypedDict

from redrive.client.errors import InvalidArgumentError
from redrive.client.values.fields import KINDS, Kind, Names, Span, duration, name_list, timestamp
from redrive.v1 import dead_letters_pb2, streams_pb2

# On the wire an empty list of ids narrows nothing, so it goes as an id that no letter has.
_NO_LETTER = "none"


class DeadLetterFilter(TypedDict, total=False):
    """The fields of the message of the same name. Every method that filters takes them all."""

    queue: str
    kind: Kind
    name: str
    fingerprint: str
    error_contains: str
    headers: Mapping[str, str]
    idempotency_key: str
    failed_after: datetime
    failed_before: datetime
    failed_within: Span
    discarded: bool
    all: bool
    ids: Names
    payload_contains: str
    payload_fields: Mapping[str, str | int | float | bool]


class StreamFilter(TypedDict, total=False):
    stream: str
    source: str
    queue: str
    stream_pattern: str
    source_pattern: str
    blocked: bool
    all: bool


def dead_letter_filter(
    given: DeadLetterFilter, scope: Kind | None
) -> dead_letters_pb2.DeadLetterFilter:
    fields = _checked(given, DeadLetterFilter.__annotations__)
    kind = fields.get("kind", scope)
    if scope is not None and kind != scope:
        raise InvalidArgumentError(f"this scope holds only the kind {scope!r}", field="kind")
    for name in ("headers", "payload_fields"):
        if name in fields and not fields[name]:
            raise InvalidArgumentError(f"{name} is empty; leave it out to match any", field=name)
    if "ids" in fields:
        fields["ids"] = unique_names(fields["ids"], "ids", {}) or [_NO_LETTER]
    fields["payload_fields"] = {
        path: _field_text(value) for path, value in fields.get("payload_fields", {}).items()
    }
    fields["kind"] = KINDS.number(kind, "kind")
    fields["failed_within"] = duration(fields.get("failed_within"), "failed_within")
    for bound in ("failed_after", "failed_before"):
        fields[bound] = timestamp(fields.get(bound), bound)
    return dead_letters_pb2.DeadLetterFilter(**fields)


def stream_filter(given: StreamFilter) -> streams_pb2.StreamFilter:
    return streams_pb2.StreamFilter(**_checked(given, StreamFilter.__annotations__))


def unique_names(names: Names, field: str, given_filter: Mapping[str, object]) -> list[str]:
    """Refuses a filter beside names, and drops repeats, which separate calls would count twice."""
    if given_filter:
        raise TypeError(f"give {field} or filter fields, not both: got {', '.join(given_filter)}")
    return list(dict.fromkeys(name_list(names, field)))


def _field_text(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise TypeError(f"payload_fields takes text, numbers or bools, not {type(value).__name__}")
    return value if isinstance(value, str) else json.dumps(value)


def _checked(given: Mapping[str, object], known: Mapping[str, object]) -> dict[str, Any]:
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"unknown filter field {name!r}; choose from {', '.join(known)}")
        if value is None:
            # protobuf would drop the field, and the filter would match more.
            raise TypeError(f"filter field {name!r} is None; leave it out to match any")
    return dict(given)
