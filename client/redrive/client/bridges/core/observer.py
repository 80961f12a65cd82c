"""Tells Redrive what the broker shows of the letters that a redrive is waiting for."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from redrive.client import Client, RedriveError
from redrive.client.bridges.broker import Broker, BrokerOutage, BrokerRefusal, Gauge, log
from redrive.client.bridges.core.evidence import Evidence
from redrive.client.bridges.core.outages import Outage, call_redrive
from redrive.client.bridges.core.returns import Returns
from redrive.client.bridges.core.settings import BASE_WATCH, Settings
from redrive.client.values.fields import timestamp
from redrive.v1.work_pb2 import Observation, ObserveBrokerResponse

# An idle bridge asks only in order to take over from one that has gone. Progress says that the
# bridge is gone after ten intervals.
_IDLE_INTERVALS = 8


@dataclass
class Observer:
    client: Client
    broker: Broker
    settings: Settings
    returns: Sequence[Returns]
    """One for each source."""
    forwarded: threading.Event
    """Set by the outbound thread when it has settled letters."""
    stopping: threading.Event
    _evidence: dict[str, Evidence] = field(default_factory=dict)
    _problems: set[str] = field(default_factory=set)
    _server_is_old: bool = False

    @property
    def interval(self) -> float:
        return self.settings.poll / 2

    def run(self) -> None:
        outage = Outage("counting the broker's messages", self.stopping)
        while not self.stopping.is_set():
            if not self._tell().destinations:
                self._idle()
            elif self.settings.trust_watch:
                # These were sent by a bridge that wanted evidence, and would wait for ever.
                self._follow(_trusted)
            else:
                try:
                    self._follow_broker(outage)
                except BrokerOutage as error:
                    waiting = self._tell().destinations
                    self._tell([_problem(each, str(error)) for each in waiting])
                    outage.wait(str(error))

    def _idle(self) -> None:
        self._evidence.clear()
        self._problems.clear()
        until = time.monotonic() + self.interval * _IDLE_INTERVALS
        while time.monotonic() < until and not self.stopping.wait(self.interval):
            if self.forwarded.is_set():
                break
        self.forwarded.clear()

    def _follow_broker(self, outage: Outage) -> None:
        def observe(destination: str, now: datetime) -> Observation:
            observation = self._observe(gauge, destination, now)
            outage.end()
            return observation

        with self.broker.open_gauge() as gauge:
            self._follow(observe)

    def _follow(self, observe: Callable[[str, datetime], Observation]) -> None:
        while (answer := self._tell()).destinations:
            now = answer.now.ToDatetime(UTC)
            for finished in self._evidence.keys() - set(answer.destinations):
                del self._evidence[finished]
            observations = [observe(each, now) for each in answer.destinations]
            self._log_new({each.problem for each in observations} - {""})
            self._tell(observations)
            if self.stopping.wait(self.interval):
                return

    def _observe(self, gauge: Gauge, destination: str, now: datetime) -> Observation:
        # Read before the depth, so that a consumer which had stopped by then is seen to have.
        returns = self._returns_reported_through(now)
        try:
            reading = gauge.measure(destination)
        except BrokerRefusal as refusal:
            return _problem(destination, str(refusal))
        watch = self.settings.watch_for
        evidence = self._evidence.setdefault(
            destination, Evidence(BASE_WATCH if watch is None else watch)
        )
        evidence.add(now, reading)
        seen = Observation(
            destination=destination,
            unattended=evidence.unattended,
            backlog=min(evidence.backlog, 2**31 - 1),
            problem=next((each.problem for each in self.returns if each.problem), ""),
        )
        if evidence.consumed_through and not self.broker.needs_confirmation:
            seen.consumed_through.FromDatetime(evidence.consumed_through)
            if returns and (ended := evidence.watches_may_end_by(returns)):
                seen.returns_reported_through.FromDatetime(ended)
        return seen

    def _returns_reported_through(self, now: datetime) -> datetime | None:
        """A letter may come back by any source, so the one that is furthest behind decides."""
        moments = [each.reported_through for each in self.returns]
        for each in self.returns:
            each.ask(now)
        return min(filter(None, moments)) if all(moments) else None

    def _log_new(self, problems: set[str]) -> None:
        for problem in problems - self._problems:
            log.warning("the broker gives no evidence: %r", problem)
        self._problems = problems

    def _tell(self, observations: Sequence[Observation] = ()) -> ObserveBrokerResponse:
        needed = self.broker.needs_confirmation and not self.settings.trust_watch
        try:
            return call_redrive(
                "ObserveBroker",
                lambda: self.client.observe_broker(
                    self.settings.queue, observations, needs_confirmation=needed
                ),
                self.stopping,
            )
        except RedriveError as error:
            if error.code != "UNIMPLEMENTED":
                raise
        if not self._server_is_old and not self.settings.trust_watch:
            log.warning("this server takes no evidence, so watches end by the clock")
        self._server_is_old = True
        return ObserveBrokerResponse()


def _problem(destination: str, problem: str) -> Observation:
    return Observation(destination=destination, problem=problem)


def _trusted(destination: str, now: datetime) -> Observation:
    moment = timestamp(now, "now")
    return Observation(
        destination=destination, consumed_through=moment, returns_reported_through=moment
    )
