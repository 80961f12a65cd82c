"""In: from the broker's dead-letter queue to Redrive. Nothing is acknowledged until stored."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from redrive.client import Client, Letter
from redrive.client.bridges.broker import (
    Broker,
    BrokerOutage,
    Confirmation,
    DeadMessage,
    Received,
    Receiver,
    log,
)
from redrive.client.bridges.core.outages import call_redrive, keep_connected
from redrive.client.bridges.core.returns import Returns
from redrive.client.bridges.core.routing import Routing
from redrive.client.bridges.core.settings import Settings
from redrive.client.bridges.core.status import Status
from redrive.client.bridges.letters import letter_for
from redrive.v1.work_pb2 import (
    REPORT_OUTCOME_CREATED,
    REPORT_OUTCOME_DEAD_AGAIN,
    REPORT_OUTCOME_DUPLICATE,
    ReportResult,
)

_STORED = {
    REPORT_OUTCOME_CREATED: "stored",
    REPORT_OUTCOME_DEAD_AGAIN: "returned",
    REPORT_OUTCOME_DUPLICATE: "duplicate",
}
_IDLE_PAUSE = 0.02
# No fingerprint may hold a control character, so this tests the right to report and stores nothing.
_PROBE = Letter(b"", "", fingerprint="\n")


@dataclass(frozen=True)
class Inbound:
    client: Client
    broker: Broker
    source: str
    settings: Settings
    routing: Routing
    returns: Returns
    status: Status
    stopping: threading.Event

    def run(self) -> None:
        keep_connected(f"taking from {self.source!r}", self._connect, self._step, self.stopping)

    @contextmanager
    def _connect(self) -> Iterator[Receiver]:
        # A broker may count each delivery towards a limit, so take none that could not be stored.
        # The probe also marks an ordered queue, whose letters may all have been stored before.
        probe = replace(_PROBE, kind=self.settings.kind)
        call_redrive("Report", lambda: self._report(probe), self.stopping)
        try:
            with self.broker.open_receiver(self.source) as receiver:
                self.returns.reconnected()
                log.info("taking dead letters from %r into %r", self.source, self.settings.queue)
                yield receiver
        except BrokerOutage as outage:
            self.returns.problem = f"{self.source} cannot be read: {outage}"
            raise

    def _step(self, receiver: Receiver) -> None:
        self.returns.before_take()
        if messages := receiver.take(self.settings.poll):
            self._bring_in(receiver, messages)
        else:
            self.stopping.wait(_IDLE_PAUSE)
        self.returns.after_store(receiver, len(messages))
        self.status.took_from(self.source)

    def _bring_in(self, receiver: Receiver, messages: Sequence[Received]) -> None:
        dead = [each for each in messages if isinstance(each, DeadMessage)]
        results = self._store(receiver, dead) if dead else []
        self._confirm(receiver, [each for each in messages if isinstance(each, Confirmation)])
        # First, because an acknowledgement may cover every earlier message.
        left_in_place = set()
        for message, result in zip(dead, results, strict=True):
            self.status.received.labels(self.source, _STORED.get(result.outcome, "refused")).inc()
            if result.outcome not in _STORED:
                aside = receiver.set_aside(message)
                log.warning("Redrive refused a message: %r. It is %s", result.refusal, aside.where)
                if not aside.moved:
                    left_in_place.add(id(message))
        receiver.acknowledge([each for each in messages if id(each) not in left_in_place])

    def _confirm(self, receiver: Receiver, confirmations: Sequence[Confirmation]) -> None:
        if ids := list(filter(None, map(self.routing.letter_id, confirmations))):
            call_redrive(
                "Confirm",
                lambda: self.client.confirm(self.settings.queue, ids),
                self.stopping,
                meanwhile=receiver.check_connection,
            )
            self.status.received.labels(self.source, "confirmed").inc(len(ids))

    def _store(self, receiver: Receiver, messages: Sequence[DeadMessage]) -> list[ReportResult]:
        def report(letters: list[Letter]) -> list[ReportResult]:
            return call_redrive(
                "Report",
                lambda: self._report(letters),
                self.stopping,
                meanwhile=receiver.check_connection,
            )

        letters = [self._letter(message) for message in messages]
        results = report(letters)
        for index, (letter, result) in enumerate(zip(letters, results, strict=True)):
            ignored = result.outcome == REPORT_OUTCOME_DUPLICATE and result.id == letter.id
            if ignored and messages[index].resend_is_dropped:
                # The letter may be pending because its send was never settled. The broker will
                # drop the resend, which leaves this message as the only copy.
                copy = replace(letter, id="", idempotency_key=f"{letter.idempotency_key}:copy")
                [results[index]] = report([copy])
        return results

    def _report(self, letters: Letter | list[Letter]) -> list[ReportResult]:
        return self.client.report(self.settings.queue, letters, ordered=self.broker.ordered)

    def _letter(self, message: DeadMessage) -> Letter:
        return letter_for(
            self.broker.name,
            message,
            self.routing.letter_id(message),
            # Messages that look alike may be distinct, so a key is never made from what one holds.
            fallback_key=secrets.token_hex(16),
            kind=self.settings.kind,
        )
