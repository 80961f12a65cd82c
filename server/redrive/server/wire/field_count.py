"""Refuses a request of too many entries before it is parsed.

Parsing gives each empty entry, two bytes on the wire, about a hundred in memory, and protobuf has
no limit on that. So a large request's tags are counted first.
"""

import functools

from google.protobuf.descriptor import Descriptor

from redrive.fields import is_repeated
from redrive.store.errors import InvalidArgument
from redrive.store.limits import MIB

# Above a Report with the most letters, headers and earlier failures.
MAX_FIELDS = 250_000
_TOO_SMALL_TO_MATTER = MIB // 2
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def check(body: bytes, type: Descriptor) -> None:
    if len(body) > _TOO_SMALL_TO_MATTER:
        try:
            _count(memoryview(body), type, 0)
        except IndexError:
            return  # The parser will say that it is malformed.


def too_many() -> InvalidArgument:
    return InvalidArgument(
        "request", f"has over {MAX_FIELDS:,} fields and entries in all; send fewer at once"
    )


def _count(body: memoryview, type: Descriptor, fields: int) -> int:
    with_lists, at, end = _parts_with_lists(type), 0, len(body)
    while at < end:
        if (fields := fields + 1) > MAX_FIELDS:
            raise too_many()
        # Most tags and lengths are one byte, and a call for each would double the time.
        tag, at = (byte, at + 1) if (byte := body[at]) < 0x80 else _varint(body, at)
        wire_type = tag & 7
        if wire_type in (_VARINT, _LENGTH_DELIMITED):
            value, at = (byte, at + 1) if (byte := body[at]) < 0x80 else _varint(body, at)
            if wire_type == _LENGTH_DELIMITED:
                if value and (number := tag >> 3) in with_lists:
                    fields = _count(body[at : at + value], with_lists[number], fields)
                at += value
        else:
            at += _FIXED_SIZES.get(wire_type, 0)
    return fields


@functools.cache
def _parts_with_lists(type: Descriptor) -> dict[int, Descriptor]:
    return {
        field.number: inner
        for field in type.fields
        if (inner := field.message_type) and any(is_repeated(each) for each in inner.fields)
    }


def _varint(body: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (body[at] & 0x7F) << shift
        at += 1
        if body[at - 1] < 0x80:
            return value, at
    raise IndexError
