"""Out: from Redrive to the broker. Nothing is settled as forwarded until the broker confirms."""

import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from redrive.client import Client, Delivery, settlements
from redrive.client.bridges.broker import (
    Broker,
    Failed,
    Outgoing,
    Sender,
    Sent,
    Undeliverable,
    bad_envelope,
    log,
)
from redrive.client.bridges.core.leases import renewing
from redrive.client.bridges.core.outages import call_redrive, keep_connected
from redrive.client.values.credentials import credentials_in
from redrive.v1.work_pb2 import Settlement

LONGEST_WATCH = timedelta(days=14)

_CLAIM_SIZE = 100
# What is sent and not yet settled is sent again after a crash, so keep it small.
_SETTLE_EVERY = 20


@dataclass(frozen=True)
class Outbound:
    client: Client
    broker: Broker
    queue: str
    watch_for: timedelta | None
    trust_watch: bool
    lease: float
    poll: float
    forwarded: threading.Event
    stopping: threading.Event

    def run(self) -> None:
        keep_connected("sending to the broker", self.broker.open_sender, self._step, self.stopping)

    def _step(self, sender: Sender) -> None:
        sender.check_connection()
        deliveries = call_redrive("Claim", self._claim, self.stopping, sender.check_connection)
        if not deliveries:
            return
        unanswered = {delivery.receipt: delivery for delivery in deliveries}
        unsettled: list[Settlement] = []
        with renewing(self.client, deliveries, self.lease) as ended:
            try:
                for answers in self._send(sender, deliveries):
                    for answer in answers:
                        unsettled.append(self._settlement(answer))
                        del unanswered[answer.item.delivery.receipt]
                    if len(unsettled) >= _SETTLE_EVERY:
                        self._settle(unsettled)
                        unsettled.clear()
                    if self.stopping.is_set() or not ended.isdisjoint(unanswered):
                        break
            finally:
                # A release gives the attempt back: an outage is not the letter's fault.
                self._settle([*unsettled, *map(settlements.release, unanswered.values())])

    def _claim(self) -> list[Delivery]:
        return self.client.claim(
            self.queue, max_deliveries=_CLAIM_SIZE, lease=self.lease, wait=self.poll
        )

    def _settle(self, batch: list[Settlement]) -> None:
        # A rejected receipt is harmless: the letter has died again, or will be claimed again.
        call_redrive("Settle", lambda: self.client.settle(batch), self.stopping)
        self.forwarded.set()

    def _send(
        self, sender: Sender, deliveries: Sequence[Delivery]
    ) -> Iterator[Sequence[Sent | Failed]]:
        items, failed = [], []
        for delivery in deliveries:
            try:
                items.append(self._outgoing(delivery))
            except Undeliverable as why:
                failed.append(Failed(Outgoing(delivery, None), why))
        yield failed
        yield from sender.send(items)

    def _outgoing(self, delivery: Delivery) -> Outgoing:
        if delivery.stream and not delivery.parked:
            raise Undeliverable("NotForABridge", "a bridge cannot keep a stream's order")
        if not delivery.envelope or credentials_in(delivery.envelope):
            return Outgoing(delivery, None)
        try:
            envelope = json.loads(delivery.envelope)
        except (ValueError, RecursionError):
            raise bad_envelope() from None
        if not isinstance(envelope, dict) or envelope.get("broker") != self.broker.name:
            raise bad_envelope()
        return Outgoing(delivery, envelope)

    def _settlement(self, answer: Sent | Failed) -> Settlement:
        delivery = answer.item.delivery
        if isinstance(answer, Failed):
            why = answer.why
            log.warning("could not send %s: %r", delivery.id, why.error.type)
            return settlements.failure(delivery, why.error, non_retryable=not why.retryable)
        watch_for = answer.watch_for if self.watch_for is None else self.watch_for
        return settlements.forwarded(
            delivery,
            watch_for=min(watch_for, LONGEST_WATCH),
            destination="" if self.trust_watch else answer.destination,
        )
