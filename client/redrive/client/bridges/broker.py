"""What the core asks of a broker's adapter, and the values that pass between them.

An adapter knows only its broker. The core chooses destinations, makes and checks stamps, matches
returns with their letters, holds leases and waits out outages.
"""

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

Identity = Sequence[bytes]
"""What tells a message from one that copied its headers, such as its id and its body.

It must be the same when the message is sent as when it comes back.
"""


class BrokerOutage(Exception):
    """The broker cannot be used now, through no fault of any message. The text is logged."""


class BrokerRefusal(BrokerOutage):
    """The broker answered, and said no. At the start, that means a mistake in the settings."""


class Standby(Exception):
    """Another bridge is sending, and two at once would break the broker's order."""


class Undeliverable(Exception):
    """One message cannot go. The type and reason are stored as its letter's error."""

    def __init__(self, type: str, reason: str, *, retryable: bool = False) -> None:
        super().__init__(reason)
        self.error = Error(type=type, message=reason.encode(errors="backslashreplace").decode())
        self.retryable = retryable


@dataclass(frozen=True, slots=True, kw_only=True)
class Received:
    """Something that was taken from a source, and is not yet acknowledged."""

    handle: Any = field(repr=False)
    """Whatever the adapter needs to acknowledge it."""
    origin: str
    """The queue that its consumer read it from, written as `--to` takes it. Empty if unknown."""
    identity: Identity = field(repr=False)
    stamp: str
    """The text of its header `stamps.HEADER`, unchecked. Empty if it has none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Confirmation(Received):
    """A consumer's word that it has handled the message with this stamp."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadMessage(Received):
    body: bytes = field(repr=False)
    envelope: Envelope = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    """For operators to read and filter on, most useful first. The envelope has the exact ones."""
    error: Error = field(repr=False)
    """What `frameworks.error_in` finds in its headers, or else what the broker says."""
    name: str = ""
    failed_at: datetime | None = None
    attempts: int = 0
    unique_id: str = ""
    """Set only if the broker guarantees that no other message has it."""
    resend_is_dropped: bool = False
    """The broker drops a second send of the same letter, taking it for a repeat of this one."""


@dataclass(frozen=True, slots=True)
class SetAside:
    where: str
    """Ends the sentence "It is ...", for the log."""
    moved: bool
    """A copy is safe elsewhere, so the core acknowledges the message. If not, it never does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Restored:
    """A letter as the broker's own kind of message again."""

    content: Any = field(repr=False)
    """Whatever the sender needs beside the payload."""
    origin: str
    identity: Identity = field(repr=False)


@dataclass(frozen=True, slots=True)
class Outgoing:
    delivery: Delivery
    content: Any = field(repr=False)
    """From `Broker.restore`."""
    destination: str
    stamp: str
    """Goes in the header `stamps.HEADER`, in place of any that the message has."""


@dataclass(frozen=True, slots=True)
class Sent:
    """The broker has confirmed that it holds the message."""

    item: Outgoing
    place: str
    """The queue or partition that holds it, as `Gauge.measure` takes it."""
    time_to_fail: timedelta = timedelta(0)
    """How long the waits and retries that the broker knows of can keep it from coming back."""
    unstamped_id: str = ""
    """If it had no room for its stamp: the `unique_id` that it will have if it comes back."""


@dataclass(frozen=True, slots=True)
class Failed:
    item: Outgoing
    why: Undeliverable


@dataclass(frozen=True, slots=True)
class Depth:
    """A queue's counts."""

    messages: int
    """Those that no consumer has in hand."""
    consumers: int | None = None
    """None if the broker cannot tell."""
    lag: timedelta = timedelta(0)
    """How far out of date the counts may be."""
    in_hand: int | None = None
    """Those that consumers have taken and not finished with. None if the broker cannot tell."""


@dataclass(frozen=True, slots=True)
class Position:
    """How far consumers have got in a log. A restarted bridge needs nothing but fresh readings."""

    reached: int
    """They have finished with everything before this, as a committed offset says."""
    end: int
    """Where the next message will go. It must be read during this call, never from a cache."""
    consumers: int | None = None
    """None if the broker cannot tell."""


class Receiver(Protocol):
    def take(self, wait: float) -> Sequence[DeadMessage | Confirmation]:
        """Oldest first. Waits up to `wait` seconds for the first."""

    def set_aside(self, message: DeadMessage) -> SetAside:
        """Keeps a message that Redrive refused in the broker, out of the way of the rest.

        It is called before anything of the same `take` is acknowledged. Where an acknowledgement
        covers all earlier messages, none may pass one that could not be moved.
        """

    def acknowledge(self, messages: Sequence[Received]) -> None:
        """The broker may forget these. Called once for each `take` that gave any, in its order."""

    def unread(self) -> Depth | None:
        """How many more to take, to have every message that came before the last `take` began.

        With a `lag`, before that much earlier. None if it cannot tell now. Raises `BrokerRefusal`,
        and stays usable, if it may not ask.
        """

    def check_connection(self) -> None:
        """Called while Redrive is unreachable. Raises if the broker has taken its messages back."""


class Sender(Protocol):
    def send(self, items: Sequence[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        """Yields the answers of each exchange with the broker. The core may stop at any yield.

        The items are in the order that they were moved. Those left unanswered are given back.
        """

    def check_connection(self) -> None:
        """Raises if the broker is known to be unreachable, or `Standby`, so nothing is claimed."""


class Gauge(Protocol):
    def measure(self, place: str) -> Depth | Position:
        """Raises `BrokerRefusal`, and stays usable, if that place is gone or forbidden."""


class Broker(Protocol):
    """One thread uses each receiver, sender or gauge. After a `BrokerOutage` it is opened again."""

    name: str
    sources: Sequence[str]
    """The dead-letter queues that share one Redrive queue."""
    ordered: bool
    """Its queues keep their messages in order."""
    needs_confirmation: bool
    """That consumers got past a letter proves nothing. It is in flight until confirmed or dead."""

    def queue_name(self, address: str) -> str:
        """The same for every way to write one queue. Raises ValueError if it can name none."""

    def restore(self, delivery: Delivery, envelope: Envelope | None) -> Restored:
        """Does no I/O. There is no envelope if the item never came from a broker.

        It may raise `Undeliverable`. Any producer can write an envelope, so the core takes a
        LookupError, AttributeError, TypeError or ValueError to mean that this one is bad.
        """

    def open_receiver(self, source: str) -> AbstractContextManager[Receiver]: ...

    def open_sender(self) -> AbstractContextManager[Sender]: ...

    def open_gauge(self) -> AbstractContextManager[Gauge]: ...
