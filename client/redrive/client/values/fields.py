"""Turns Python values into request fields, avoiding protobuf's silent conversions."""

import enum
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Final, Literal, TypeAlias

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from redrive.client.errors import InvalidArgumentError
from redrive.v1 import common_pb2

Kind: TypeAlias = Literal["message", "effect", "broadcast"]
Payload: TypeAlias = bytes | str
Span: TypeAlias = timedelta | float
"""A timedelta, or a number of seconds."""
Names: TypeAlias = str | Iterable[str]


class NotGiven(enum.Enum):
    """Stands for a missing argument where None, passed by mistake, would mean "everything"."""

    NOT_GIVEN = enum.auto()


NOT_GIVEN: Final = NotGiven.NOT_GIVEN


class Choices:
    """The lower-case names of a protobuf enum: "effect" for KIND_EFFECT."""

    def __init__(self, wrapper: Any, prefix: str) -> None:
        self._numbers = {
            name.removeprefix(prefix).lower(): number for name, number in wrapper.items() if number
        }
        self._names = {number: name for name, number in self._numbers.items()}

    def number(self, name: str | None, field: str) -> Any:
        if name is None:
            return None
        if name not in self._numbers:
            accepted = ", ".join(map(repr, self._numbers))
            raise InvalidArgumentError(f"{field} must be one of {accepted}", field=field)
        return self._numbers[name]

    def name(self, number: int) -> Any:
        return self._names.get(number)


KINDS = Choices(common_pb2.Kind, "KIND_")


def payload_bytes(payload: Payload) -> bytes:
    if isinstance(payload, bytes | bytearray | memoryview):
        return bytes(payload)
    if not isinstance(payload, str):
        raise TypeError(f"payload must be bytes or str, not {type(payload).__name__}")
    try:
        return payload.encode()
    except UnicodeEncodeError:
        pass  # Raised below, because this error's repr would carry the payload along.
    raise InvalidArgumentError("payload holds a lone surrogate; pass bytes", field="payload")


def name_list(names: Names, field: str) -> list[str]:
    """A bare string is one name, where protobuf would make one of each character."""
    if isinstance(names, str):
        return [names]
    if not isinstance(names, Iterable):
        raise TypeError(f"{field} must be a string or strings, not {type(names).__name__}")
    return list(names)


def seconds(span: Span) -> float:
    return span.total_seconds() if isinstance(span, timedelta) else span


def positive_seconds(span: Span, field: str) -> float:
    if not 0 < seconds(span) <= 365 * 86_400:
        raise InvalidArgumentError(f"{field} must be above zero and at most a year", field=field)
    return seconds(span)


def duration(span: Span | None, field: str) -> Duration | None:
    if span is None:
        return None
    if isinstance(span, bool) or not isinstance(span, timedelta | int | float):
        raise TypeError(f"{field} must be a timedelta or seconds, not {type(span).__name__}")
    message = Duration()
    try:
        message.FromTimedelta(span if isinstance(span, timedelta) else timedelta(seconds=span))
    except (ValueError, OverflowError):
        raise InvalidArgumentError(f"{field} is out of range", field=field) from None
    return message


def timestamp(moment: datetime | None, field: str) -> Timestamp | None:
    if moment is None:
        return None
    if not isinstance(moment, datetime):
        raise TypeError(f"{field} must be a datetime, not {type(moment).__name__}")
    if moment.utcoffset() is None:
        # protobuf would read it as UTC, and datetime.now() is not.
        raise InvalidArgumentError(
            f"{field} needs a time zone, as in datetime.now(UTC)", field=field
        )
    message = Timestamp()
    message.FromDatetime(moment)
    return message
