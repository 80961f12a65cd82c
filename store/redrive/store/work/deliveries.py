"""What a claim hands out, and what a worker says back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from redrive.store.limits import RESPONSE_BUDGET, check_span
from redrive.store.values import HOUR, MILLISECOND, MINUTE, SECOND, Micros
from redrive.store.work.retry_policy import Failed

DEFAULT_LEASE = 30 * SECOND


class Delivery(NamedTuple):
    id: str
    receipt: str
    kind: int
    name: str
    payload: bytes
    headers: Mapping[str, str]
    envelope: bytes
    attempt: int
    stream: str | None
    position: int | None
    parked: bool
    isolated: bool


@dataclass(frozen=True, slots=True)
class Done:
    pass


@dataclass(frozen=True, slots=True)
class Released:
    isolate: bool = False


@dataclass(frozen=True, slots=True)
class Forwarded:
    watch_for: Micros = MINUTE


Outcome: TypeAlias = Done | Failed | Released | Forwarded


class Basket:
    """Keeps one claim within its count and its bytes, and isolated work on its own."""

    def __init__(self, most: int) -> None:
        self.room = most
        self.count = 0
        self._bytes_left = RESPONSE_BUDGET
        self._turned_away = False

    @property
    def may_have_left_work(self) -> bool:
        return self._turned_away or not self.room

    def admit(self, size: int, isolated: bool) -> bool:
        if not self.room or (isolated and self.count):
            self._turned_away = True
            return False
        if size > self._bytes_left:
            self.room = 0
            return False
        self._bytes_left -= size
        self.count += 1
        self.room = 0 if isolated else self.room - 1
        return True


def check_lease(lease: Micros) -> None:
    check_span("lease", lease, MILLISECOND, 12 * HOUR)
