"""Out: from Redrive to the broker. Nothing is settled as forwarded until the broker confirms."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from redrive.client import Client, Delivery, settlements
from redrive.client.bridges.broker import Broker, Failed, Sender, Sent, Standby, Undeliverable, log
from redrive.client.bridges.core.leases import renewing
from redrive.client.bridges.core.outages import call_redrive, keep_connected
from redrive.client.bridges.core.routing import Routing
from redrive.client.bridges.core.settings import BASE_WATCH, LONGEST_WATCH, Settings
from redrive.client.bridges.core.status import Status
from redrive.v1.work_pb2 import Settlement

_CLAIM_SIZE = 100
# What is sent and not yet settled is sent again after a crash, so keep it small.
_SETTLE_EVERY = 20
_STANDBY_PAUSE = 0.05


@dataclass
class Outbound:
    client: Client
    broker: Broker
    settings: Settings
    routing: Routing
    forwarded: threading.Event
    status: Status
    stopping: threading.Event
    _unsettled: list[tuple[Settlement, float]] = field(default_factory=list)
    """Those that changed nothing, as when a row is locked, and when to give each up."""

    def run(self) -> None:
        keep_connected("sending to the broker", self.broker.open_sender, self._step, self.stopping)

    def _step(self, sender: Sender) -> None:
        try:
            sender.check_connection()
            deliveries = call_redrive("Claim", self._claim, self.stopping, sender.check_connection)
        except Standby:
            self.stopping.wait(_STANDBY_PAUSE)
            deliveries = []
        self.status.could_send()
        if self._unsettled:
            self._settle([])
        if not deliveries:
            return
        unanswered = {delivery.receipt: delivery for delivery in deliveries}
        unsettled: list[Settlement] = []
        with renewing(self.client, deliveries, self.settings.lease) as ended:
            try:
                for answers in self._send(sender, deliveries):
                    unsettled += answers
                    for answer in answers:
                        del unanswered[answer.receipt]
                        self._count(answer)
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
            self.settings.queue,
            max_deliveries=_CLAIM_SIZE,
            lease=self.settings.lease,
            wait=self.settings.poll,
            # After a crash, a lone letter would otherwise wait out a backoff and be overtaken.
            concurrent=self.broker.ordered,
        )

    def _settle(self, batch: list[Settlement]) -> None:
        now = time.monotonic()
        due = [*self._unsettled, *((each, now + self.settings.lease) for each in batch)]
        unchanged = call_redrive(
            "Settle",
            lambda: self.client.settle([each for each, _ in due], skip_locked=True),
            self.stopping,
        )
        # One whose lease has ended is harmless: its letter has died again, or will be claimed.
        self._unsettled = [
            (each, end) for each, end in due if each.receipt in unchanged and now < end
        ]
        self.forwarded.set()

    def _count(self, answer: Settlement) -> None:
        self.status.sent.labels("forwarded" if answer.HasField("forwarded") else "failed").inc()
        self.status.could_send()

    def _send(self, sender: Sender, deliveries: Sequence[Delivery]) -> Iterator[list[Settlement]]:
        items, failures = [], []
        for delivery in deliveries:
            try:
                items.append(self.routing.outgoing(delivery))
            except Undeliverable as why:
                failures.append(_failure(delivery, why))
        yield failures
        for answers in sender.send(items):
            yield [self._settlement(answer) for answer in answers]

    def _settlement(self, answer: Sent | Failed) -> Settlement:
        if isinstance(answer, Failed):
            return _failure(answer.item.delivery, answer.why)
        self.routing.remember(answer)
        watch_for = self.settings.watch_for
        if watch_for is None:
            watch_for = BASE_WATCH + answer.time_to_fail
        return settlements.forwarded(
            answer.item.delivery,
            watch_for=min(watch_for, LONGEST_WATCH),
            destination="" if self.settings.trust_watch else answer.place,
        )


def _failure(delivery: Delivery, why: Undeliverable) -> Settlement:
    log.warning("could not send %s: %r", delivery.id, why.error.type)
    return settlements.failure(delivery, why.error, non_retryable=not why.retryable)
