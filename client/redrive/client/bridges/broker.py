"""What the core asks of a broker's adapter, and the values that pass between them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Protocol

from redrive.client.values.delivery import Delivery
from redrive.v1.common_pb2 import Error

# Text from a broker is always logged with %r, so that it cannot forge a line or steer a terminal.
log = logging.getLogger("redrive.bridge")

Envelope = dict[str, Any]
"""What an adapter needs, beside the body, to send a message back. It is stored as JSON."""

BASE_WATCH = timedelta(seconds=60)
"""How long to watch a message, on top of any retries that the broker reports."""


class BrokerOutage(Exception):
    """The broker cannot be used now, through no fault of any message. The text is logged."""


class BrokerRefusal(BrokerOutage):
    """The broker answered, and said no. At the start, that means a mistake in the settings."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadMessage:
    """A message that was taken from the dead-letter queue, and is not yet acknowledged."""

    handle: Any = field(repr=False)
    """Whatever the adapter needs to acknowledge it."""
    body: bytes = field(repr=False)
    envelope: Envelope = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    """For operators to read and filter on, most useful first. The envelope has the exact ones."""
    error: Error = field(repr=False)
    name: str = ""
    failed_at: datetime | None = None
    attempts: int = 0
    unique_id: str = ""
    """Set only if the broker guarantees that no other message has it."""
    stamped_id: str = ""
    """The id of the letter that was sent as this message, if its stamp matches."""
    resend_is_dropped: bool = False
    """The broker drops a second send of the same letter, taking it for a repeat of this one."""


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A claimed item on its way out. It has no envelope if it never came from a broker."""

    delivery: Delivery
    envelope: Envelope | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Sent:
    """The broker has confirmed that it holds the message."""

    item: Outgoing
    watch_for: timedelta
    destination: str
    """The queue that holds it, as `Gauge.measure` takes it."""


@dataclass(frozen=True, slots=True)
class Depth:
    """A queue's counts."""

    messages: int
    """Those that no consumer has in hand."""
    consumers: int | None = None
    """None if the broker cannot tell."""
    lag: timedelta = timedelta(0)
    """How far out of date the counts may be."""


class Undeliverable(Exception):
    """One message cannot go. The type and reason are stored as its letter's error."""

    def __init__(self, type: str, reason: str, *, retryable: bool = False) -> None:
        super().__init__(reason)
        self.error = Error(type=type, message=reason.encode(errors="backslashreplace").decode())
        self.retryable = retryable


@dataclass(frozen=True, slots=True)
class Failed:
    item: Outgoing
    why: Undeliverable


class Receiver(Protocol):
    def take(self, wait: float) -> list[DeadMessage]:
        """Oldest first. Waits up to `wait` seconds for the first."""

    def acknowledge(self, messages: Sequence[DeadMessage]) -> None:
        """Redrive has stored these, so the broker may forget them."""

    def set_aside(self, message: DeadMessage) -> str:
        """Keeps a refused message in the broker, out of the way of the rest. Returns where."""

    def unread(self) -> Depth | None:
        """How many more to take, to have every message that came before the last `take` began.

        None if it cannot tell now. Raises `BrokerRefusal`, and stays usable, if it may not ask.
        """

    def check_connection(self) -> None:
        """Called while Redrive is unreachable. Raises if the broker has taken its messages back."""


class Sender(Protocol):
    def send(self, items: Sequence[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        """Yields the answers of each exchange with the broker. The core may stop at any yield."""

    def check_connection(self) -> None:
        """Raises if the broker is known to be unreachable, so that nothing is claimed."""


class Gauge(Protocol):
    def measure(self, destination: str) -> Depth:
        """Raises `BrokerRefusal`, and stays usable, if that queue is gone or forbidden."""


class Broker(Protocol):
    """One thread uses each receiver, sender or gauge. After a `BrokerOutage` it is opened again."""

    name: str
    ordered: bool
    """Its queues keep their messages in order."""

    def open_receiver(self) -> AbstractContextManager[Receiver]: ...

    def open_sender(self) -> AbstractContextManager[Sender]: ...

    def open_gauge(self) -> AbstractContextManager[Gauge]: ...


def no_destination(item: Outgoing) -> Undeliverable:
    unknown = (
        "this item did not come from a broker"
        if item.envelope is None
        else "the broker did not say in which queue this message failed"
    )
    return Undeliverable("NoDestination", f"{unknown}; run the bridge with --to")


def bad_envelope() -> Undeliverable:
    return Undeliverable("BadEnvelope", "the envelope was not made by a bridge to this broker")
