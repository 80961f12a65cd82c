"""The plain values that every part of the store shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

from redrive.limits import NOTICES_SOURCE as NOTICES_SOURCE

# Times count from the Unix epoch. Integers compare the same on every database and cannot overflow
# as dates can.
Micros: TypeAlias = int

MILLISECOND: Micros = 1_000
SECOND: Micros = 1_000_000
MINUTE: Micros = 60 * SECOND
HOUR: Micros = 60 * MINUTE
DAY: Micros = 24 * HOUR


# The numbers of every enum in the store are stored, and are also the numbers on the wire.
class Kind(IntEnum):
    MESSAGE = 1
    EFFECT = 2
    BROADCAST = 3


class ItemState(IntEnum):
    PENDING = 1
    PROCESSING = 2
    DEAD = 3
    DONE = 4
    FORWARDED = 5
    DISCARDED = 6
    ERASED = 7


class StreamState(IntEnum):
    CAUGHT_UP = 1
    READY = 2
    LEASED = 3
    BACKING_OFF = 4
    BLOCKED = 5


class RedriveState(IntEnum):
    RUNNING = 1
    PAUSED = 2
    COMPLETED = 3
    CANCELLED = 4


class RedriveResult(IntEnum):
    IN_FLIGHT = 1
    RECOVERED = 2
    FORWARDED = 3
    FAILED_AGAIN = 4


class OutcomesState(IntEnum):
    FROM_BEFORE_RETENTION = 0
    KEPT = 1
    BEING_DELETED = 2
    DELETED = 3


@dataclass(frozen=True, slots=True)
class Error:
    type: str = ""
    message: str = ""
    trace: str = ""

    @property
    def headline(self) -> str:
        """One printable line that names the error."""
        text = ": ".join(part for part in (self.type, self.message) if part)
        printable = "".join(letter if letter.isprintable() else " " for letter in text[:200])
        return " ".join(printable.split()) or "an error with no text"


@dataclass(frozen=True, slots=True)
class Content:
    """What a producer sends, as an item, a reported letter or an event."""

    payload: bytes = b""
    name: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    idempotency_key: str = ""
    envelope: bytes = b""


@dataclass(frozen=True, slots=True)
class Failure:
    """One entry in an item's history."""

    attempt: int
    error: Error
    failed_at: Micros
    replaced_payload: bytes | None = None
