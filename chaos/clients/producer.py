"""Enqueues, reports and appends, under idempotency keys."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chaos.clients.caller import Caller
from chaos.journal import Journal, Tail, journal_path
from chaos.plan import PRODUCERS, Plan
from chaos.records import (
    REPORTED,
    Acknowledged,
    Failed,
    Injected,
    Sent,
    Verb,
    digest,
    error_message,
)
from redrive.client import Event, Item, Letter
from redrive.client.values.fields import Kind
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import REPORT_OUTCOME_DUPLICATE

KINDS: tuple[Kind, ...] = ("message", "effect", "broadcast")

# An entry's name tells the handler how to treat it.
_ITEM_NAMES = {"sound": 915, "flaky": 40, "fragile": 36, "outage": 5, "stubborn": 2, "poison": 2}
# Each queue starts with these letters, so that failing causes outnumber a canary from the start.
_INCIDENT_NAMES = {"sound": 25, "flaky": 15, "outage": 30, "poison": 30}
_INCIDENT_SIZE = 200
_EVENT_NAMES = {"sound": 980, "flaky": 10, "fragile": 10}
_LARGEST_BATCH = 100
_NEEDLESS_REPEATS = 0.05


@dataclass(frozen=True)
class _Entry:
    key: str
    kind: Kind
    name: str
    payload: bytes

    @property
    def headers(self) -> dict[str, str]:
        return {"key": self.key}


class Producer(Caller):
    def __init__(self, number: int, plan: Plan, journal: Journal, folder: Path) -> None:
        super().__init__(f"producer-{number}", plan, journal)
        items, events = (len(range(number, n, PRODUCERS)) for n in (plan.items, plan.events))
        self._left: dict[Verb, int] = {
            "enqueue": items - items // 4,
            "report": items // 4,
            "append": events,
        }
        self._total = items + events
        self._faults = Tail(journal_path(folder, "faults"))
        self._faults_seen = 0

    def run(self) -> None:
        sent = 0
        tried: set[Verb] = set()
        for verb, target, names in self._batches():
            self._wait_for_faults(sent)
            size = len(names)
            next_at = time.monotonic() + size * PRODUCERS * self.plan.seconds_per_entry
            # The first of each sort is repeated, so that every run tries a key twice.
            repeat = self.chance.random() < _NEEDLESS_REPEATS or verb not in tried
            tried.add(verb)
            self._send_batch(verb, target, names, times=2 if repeat else 1)
            sent += size
            time.sleep(max(next_at - time.monotonic(), 0))
        self._wait_for_faults(sent)

    def _batches(self) -> Iterator[tuple[Verb, str, list[str]]]:
        for queue in self.plan.queues:
            if names := self._draw("report", _INCIDENT_SIZE, _INCIDENT_NAMES):
                yield "report", queue, names
        while any(self._left.values()):
            [verb] = self.chance.choices(list(self._left), list(self._left.values()))
            targets = self.plan.sources if verb == "append" else self.plan.queues
            weights = _EVENT_NAMES if verb == "append" else _ITEM_NAMES
            names = self._draw(verb, self.chance.randint(1, _LARGEST_BATCH), weights)
            yield verb, self.chance.choice(targets), names

    def _draw(self, verb: Verb, most: int, weights: dict[str, int]) -> list[str]:
        size = min(most, self._left[verb])
        self._left[verb] -= size
        return self.chance.choices(list(weights), list(weights.values()), k=size)

    def _wait_for_faults(self, sent: int) -> None:
        """Stays at most one fault ahead, so that the work lasts as long as the faults do."""
        while True:
            self._faults_seen += sum(type(each) is Injected for each in self._faults.read_new())
            allowed = self.plan.share_before(self._faults_seen + 1) * self._total
            if sent < allowed or self._faults_seen == self.plan.faults:
                return
            time.sleep(0.02)

    def _send_batch(self, verb: Verb, target: str, names: list[str], times: int) -> None:
        call = self.new_call()
        entries = [self._entry(f"{call}/{index}", verb, name) for index, name in enumerate(names)]
        digests = {e.key: digest(e.kind, e.name, e.headers, e.payload) for e in entries}
        self.journal.write(Sent(call, verb, target, digests))
        send: Callable[[str, str, list[_Entry]], Acknowledged] = getattr(self, f"_{verb}")
        for _ in range(times):
            answer = self.repeat(call, partial(send, call, target, entries))
            if isinstance(answer, Failed):
                raise RuntimeError(f"{verb} was refused: {answer.message}")
            self.journal.write(answer)

    def _entry(self, key: str, verb: Verb, name: str) -> _Entry:
        kind = "message" if verb == "append" else self.chance.choice(KINDS)
        return _Entry(key, kind, name, self.chance.randbytes(self.chance.randrange(400)))

    def _enqueue(self, call: str, queue: str, entries: list[_Entry]) -> Acknowledged:
        items = [
            Item(e.payload, kind=e.kind, name=e.name, headers=e.headers, idempotency_key=e.key)
            for e in entries
        ]
        return Acknowledged(call, len(items), self.client.enqueue_many(queue, items))

    def _report(self, call: str, queue: str, entries: list[_Entry]) -> Acknowledged:
        letters = [
            Letter(
                e.payload,
                error=Error(type=REPORTED, message=error_message(e.name)),
                kind=e.kind,
                name=e.name,
                headers=e.headers,
                idempotency_key=e.key,
            )
            for e in entries
        ]
        results = self.client.report(queue, letters)
        duplicates = sum(result.outcome == REPORT_OUTCOME_DUPLICATE for result in results)
        return Acknowledged(call, len(letters), [r.id for r in results], duplicates=duplicates)

    def _append(self, call: str, source: str, entries: list[_Entry]) -> Acknowledged:
        events = [
            Event(e.payload, name=e.name, headers=e.headers, idempotency_key=e.key) for e in entries
        ]
        return Acknowledged(call, len(events), last_position=self.client.append(source, events))
