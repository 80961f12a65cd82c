"""A message's properties and headers, as the bytes that were on the wire.

Through pika's own codec a short comes back as an int, a float as a double, and a string that is
not UTF-8 as a byte array. A message whose tables nest too deeply for it is thrown away. So values
are only ever cut out and put back here, and are decoded just to be read.
"""

import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from pika import data, spec
from pika.exceptions import AMQPError

MAX_NAME_BYTES = 255
EXCHANGE_PREFIX = "redrive.to."
PERSISTENT = b"\x02"

# In wire order, which is also the order of their flags from the top bit down.
_NAMES = (
    *("content_type", "content_encoding", "headers", "delivery_mode", "priority"),
    *("correlation_id", "reply_to", "expiration", "message_id", "timestamp", "type"),
    *("user_id", "app_id", "cluster_id"),
)
_FLAGS = {name: 0x8000 >> index for index, name in enumerate(_NAMES)}
_NUMBER_SIZES = {"delivery_mode": 1, "priority": 1, "timestamp": 8}
# The other header types (S, x, A, F) start with their length.
_VALUE_SIZES = {
    tag: size
    for tags, size in ((b"V", 0), (b"tbB", 1), (b"suU", 2), (b"Iif", 4), (b"D", 5), (b"lLdT", 8))
    for tag in tags
}
_UNREADABLE = (AMQPError, ValueError, IndexError, struct.error)


class _Reader:
    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded
        self.offset = 0

    def take(self, size: int) -> bytes:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self._encoded):
            raise ValueError("the properties are cut short")
        return self._encoded[start : self.offset]

    def take_counted(self, length_size: int) -> bytes:
        return self.take(int.from_bytes(self.take(length_size)))


@dataclass(slots=True)
class Properties:
    fields: dict[str, bytes]
    """Without their length prefixes."""
    headers: list[tuple[bytes, bytes]]
    """Each name with its type tag and value. A list, because a name may be repeated."""

    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        reader = _Reader(encoded)
        flags = int.from_bytes(reader.take(2))
        fields = {
            name: reader.take(_NUMBER_SIZES[name])
            if name in _NUMBER_SIZES
            else reader.take_counted(4 if name == "headers" else 1)
            for name in _NAMES
            if flags & _FLAGS[name]
        }
        return cls(fields, _split_table(fields.pop("headers", b"")))

    def encode(self) -> bytes:
        fields = dict(self.fields)
        if self.headers:
            fields["headers"] = b"".join(_counted(name, 1) + value for name, value in self.headers)
        pieces = [
            fields[name]
            if name in _NUMBER_SIZES
            else _counted(fields[name], 4 if name == "headers" else 1)
            for name in _NAMES
            if name in fields
        ]
        return sum(_FLAGS[name] for name in fields).to_bytes(2) + b"".join(pieces)

    def set_header(self, name: str, text: bytes) -> None:
        key = name.encode()
        self.headers = [header for header in self.headers if header[0] != key]
        self.headers.append((key, b"S" + _counted(text, 4)))

    def move_to_header(self, field: str) -> None:
        """For a property that the broker would act on, where that would do harm."""
        if field in self.fields:
            self.set_header(f"redrive-original-{field.replace('_', '-')}", self.fields.pop(field))

    def read_fields(self) -> dict[str, str]:
        return {
            name: str(int.from_bytes(value)) if name in _NUMBER_SIZES else as_text(value)
            for name, value in self.fields.items()
        }

    def read_headers(self) -> dict[str, Any]:
        """Leaves out what pika cannot decode."""
        values = {}
        for name, value in self.headers:
            with suppress(*_UNREADABLE):
                values[as_text(name)] = data.decode_value(value, 0)[0]
        return values


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).lower() if isinstance(value, bool) else str(value)


class ReceivedProperties(spec.BasicProperties):
    encoded = b""

    def decode(self, encoded: bytes, offset: int = 0) -> Self:
        self.encoded = bytes(encoded[offset:])
        # For any other user of pika in this process.
        with suppress(*_UNREADABLE):
            super().decode(encoded, offset)
        return self


class RawProperties(spec.BasicProperties):
    def __init__(self, encoded: bytes) -> None:
        super().__init__()
        self._encoded = encoded

    def encode(self) -> list[bytes]:
        return [self._encoded]


def keep_received_bytes() -> None:
    """pika has one table of property classes for the whole process, and no other hook."""
    spec.props[spec.BasicProperties.INDEX] = ReceivedProperties


def _counted(value: bytes, length_size: int) -> bytes:
    return len(value).to_bytes(length_size) + value


def _split_table(table: bytes) -> list[tuple[bytes, bytes]]:
    reader = _Reader(table)
    entries = []
    while reader.offset < len(table):
        name = reader.take_counted(1)
        start = reader.offset
        tag = reader.take(1)[0]
        if tag in _VALUE_SIZES:
            reader.take(_VALUE_SIZES[tag])
        elif tag in b"SxAF":
            reader.take_counted(4)
        else:
            raise ValueError("a header has an unknown type")
        entries.append((name, table[start : reader.offset]))
    return entries
