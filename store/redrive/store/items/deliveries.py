"""What a claim hands out, and the outcomes that a worker settles with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from redrive.store.limits import check_span
from redrive.store.queues.retry_policy import Failed
from redrive.store.values import HOUR, MILLISECOND, MINUTE, SECOND, Micros

DEFAULT_LEASE = 30 * SECOND
DEFAULT_WATCH = MINUTE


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
    suspect: bool = False
    """It was in a crash again after it was isolated, so its worker should run it alone."""


@dataclass(frozen=True, slots=True)
class Done:
    pass


@dataclass(frozen=True, slots=True)
class Released:
    isolate: bool = False


@dataclass(frozen=True, slots=True)
class Forwarded:
    watch_for: Micros = DEFAULT_WATCH
    destination: str = ""
    """Given when the watch is to start and end on a bridge's evidence, not by the clock."""


Outcome: TypeAlias = Done | Failed | Released | Forwarded


def check_lease(lease: Micros) -> None:
    check_span("lease", lease, MILLISECOND, 12 * HOUR)
