"""Keywords that choose dead letters and streams. A mistake raises, and never widens a filter."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypedDict

from redrive.client.errors import InvalidArgumentError
from redrive.client.values.fields import KINDS, Kind, Names, Span, duration, name_list, timestamp
from redrive.v1 import dead_letters_pb2, streams_pb2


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
    if "headers" in fields and not fields["headers"]:
        raise InvalidArgumentError("headers is empty; leave it out to match any", field="headers")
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


def _checked(given: Mapping[str, object], known: Mapping[str, object]) -> dict[str, Any]:
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"unknown filter field {name!r}; choose from {', '.join(known)}")
        if value is None:
            # protobuf would drop the field, and the filter would match more.
            raise TypeError(f"filter field {name!r} is None; leave it out to match any")
    return dict(given)
