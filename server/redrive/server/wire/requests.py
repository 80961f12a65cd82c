"""Reads requests. Only what protobuf lets through malformed is checked here."""

from enum import IntEnum
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from redrive.store.errors import InvalidArgument
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import LetterRequest
from redrive.store.paging import PageRequest
from redrive.store.redrives.pace import Pace
from redrive.store.streams.changes import StreamChange
from redrive.store.streams.filters import StreamChoice, StreamFilter
from redrive.store.values import SECOND, Content, Error, Kind, Micros
from redrive.v1 import common_pb2, dead_letters_pb2, redrives_pb2, streams_pb2

E = TypeVar("E", bound=IntEnum)

_NANOS = 1_000_000_000
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800


def optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def enum(field: str, type: type[E], number: int) -> E | None:
    """None for the unspecified value."""
    try:
        return type(number) if number else None
    except ValueError:
        known = ", ".join(f"{each.name} ({each.value})" for each in type)
        raise InvalidArgument(field, f"is the unknown value {number}; give {known}") from None


def span(message: Any, name: str, prefix: str = "") -> Micros | None:
    if not message.HasField(name):
        return None
    value = getattr(message, name)
    if abs(value.nanos) >= _NANOS or value.seconds * value.nanos < 0:
        raise InvalidArgument(prefix + name, 'is not a valid Duration; give one such as "1.5s"')
    return int(value.seconds * SECOND + value.nanos // 1_000)


def moment(message: Any, name: str, prefix: str = "") -> Micros | None:
    if not message.HasField(name):
        return None
    value = getattr(message, name)
    seconds, nanos = value.seconds, value.nanos
    if not (_YEAR_1 <= seconds < _YEAR_10000 and 0 <= nanos < _NANOS):
        raise InvalidArgument(prefix + name, "is not a valid Timestamp; give a year from 1 to 9999")
    return int(seconds * SECOND + nanos // 1_000)


def page(request: Any) -> PageRequest:
    return PageRequest(request.page_size, request.page_token)


def error(message: common_pb2.Error) -> Error:
    return Error(message.type, message.message, message.trace)


def content(message: Any, envelope: bytes = b"") -> Content:
    given = message.headers
    headers = {name: given[name] for name in given}  # Twice as fast as dict().
    return Content(message.payload, message.name, headers, message.idempotency_key, envelope)


def refuse_unknown_fields(field: str, message: Message) -> None:
    """A field from a newer client would be ignored, and the call would do more than was meant."""
    if len(unknown := UnknownFieldSet(message)):
        raise InvalidArgument(
            field, f"has a field, number {unknown[0].field_number}, that this server does not know"
        )


def unchecked_letter_filter(message: dead_letters_pb2.DeadLetterFilter) -> DeadLetterFilter:
    refuse_unknown_fields("filter", message)
    texts = (
        "queue",
        "name",
        "fingerprint",
        "error_contains",
        "idempotency_key",
        "payload_contains",
    )
    return DeadLetterFilter(
        **{name: optional(message, name) for name in texts},
        kind=enum("filter.kind", Kind, message.kind),
        headers=dict(message.headers),
        failed_after=moment(message, "failed_after", "filter."),
        failed_before=moment(message, "failed_before", "filter."),
        failed_within=span(message, "failed_within", "filter."),
        discarded=optional(message, "discarded"),
        all=message.all,
        ids=list(message.ids),
        payload_fields=dict(message.payload_fields),
    )


def wanted(
    request: redrives_pb2.PreviewRedriveRequest | redrives_pb2.RedriveRequest,
    filter: DeadLetterFilter,
) -> LetterRequest:
    refuse_unknown_fields("request", request)
    return LetterRequest(
        filter,
        optional(request, "limit"),
        request.include_parked,
        getattr(request, "include_held", False),
        optional(request, "to_queue"),
    )


def pace(message: redrives_pb2.Pace) -> Pace:
    refuse_unknown_fields("pace", message)
    return Pace(
        optional(message, "batch_size"),
        span(message, "batch_pause", "pace."),
        optional(message, "max_rate"),
    )


def stream_filter(message: streams_pb2.StreamFilter) -> StreamFilter:
    refuse_unknown_fields("filter", message)
    names = ("stream", "source", "queue", "stream_pattern", "source_pattern", "blocked")
    return StreamFilter(**{name: optional(message, name) for name in names}, all=message.all)


def stream_change(
    request: streams_pb2.UnblockRequest | streams_pb2.ResetRequest | streams_pb2.PrioritizeRequest,
) -> StreamChange:
    filter = stream_filter(request.filter) if request.HasField("filter") else None
    return StreamChange(StreamChoice(list(request.names), filter), request.reason, request.dry_run)
