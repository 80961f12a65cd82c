"""Where each letter goes, the stamp that goes with it, and which letter a message that comes is."""

import json
import threading
from collections import OrderedDict
from contextlib import suppress

from redrive.client import Delivery
from redrive.client.bridges import stamps
from redrive.client.bridges.broker import (
    Broker,
    DeadMessage,
    Envelope,
    Outgoing,
    Received,
    Sent,
    Undeliverable,
)
from redrive.client.values.credentials import credentials_in

_MOST_UNSTAMPED = 100_000


class Routing:
    def __init__(self, broker: Broker, to: str | None, to_original: bool) -> None:
        """Raises ValueError if `to` cannot be a destination."""
        self._broker = broker
        self._to = to
        self._to_original = to_original
        self._sources = {broker.queue_name(source) for source in broker.sources}
        if to and broker.queue_name(to) in self._sources:
            raise ValueError("--to is the dead-letter queue itself")
        self._unstamped: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def outgoing(self, delivery: Delivery) -> Outgoing:
        """Raises Undeliverable."""
        if delivery.stream and not delivery.parked:
            raise Undeliverable("NotForABridge", "a bridge cannot keep a stream's order")
        try:
            envelope = self._envelope(delivery)
            message = self._broker.restore(delivery, envelope)
            destination = self._to or self._original(message.origin, envelope)
            name = self._broker.queue_name(destination).encode()
        except (LookupError, AttributeError, TypeError, ValueError, RecursionError):
            reason = "the envelope was not made by a bridge to this broker"
            raise Undeliverable("BadEnvelope", reason) from None
        stamp = stamps.make(delivery.id, name, *message.identity)
        return Outgoing(delivery, message.content, destination, stamp)

    def remember(self, sent: Sent) -> None:
        if sent.unstamped_id:
            with self._lock:
                self._unstamped[sent.unstamped_id] = sent.item.stamp
                if len(self._unstamped) > _MOST_UNSTAMPED:
                    self._unstamped.popitem(last=False)

    def letter_id(self, message: Received) -> str:
        """The id of the letter that was sent as this message. Empty for any other message."""
        stamp = message.stamp
        if not stamp and isinstance(message, DeadMessage):
            with self._lock:
                stamp = self._unstamped.get(message.unique_id, "")
        # It may have been sent by a bridge that ran with another --to, or with none.
        for address in filter(None, (message.origin, self._to) if stamp else ()):
            with suppress(ValueError):
                name = self._broker.queue_name(address).encode()
                if id := stamps.letter_id(stamp, name, *message.identity):
                    return id
        return ""

    def _envelope(self, delivery: Delivery) -> Envelope | None:
        if not delivery.envelope or credentials_in(delivery.envelope):
            return None
        envelope: Envelope = json.loads(delivery.envelope)
        if envelope["broker"] != self._broker.name:
            raise ValueError("another broker's envelope")
        return envelope

    def _original(self, origin: str, envelope: Envelope | None) -> str:
        if envelope is None:
            why = "this item did not come from a broker"
        elif not origin or self._broker.queue_name(origin) in self._sources:
            why = "the broker did not say in which queue this message failed"
        elif not self._to_original:
            why = "this bridge was given no destination"
        else:
            return origin
        raise Undeliverable("NoDestination", f"{why}; run the bridge with --to")
