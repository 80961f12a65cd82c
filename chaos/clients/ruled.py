"""A queue that only rules look after, with a dependency that comes and goes."""

import time
from functools import partial
from typing import Any

from chaos.clients.caller import Caller
from chaos.journal import Journal
from chaos.plan import MAX_ATTEMPTS, MAX_TRIES, Plan
from chaos.records import RULED, Failed, Tried
from redrive.client import Delivery, Letter, settlements
from redrive.client.values.fields import Kind
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import Settlement

RULED_KIND: Kind = "broadcast"
"""No operator takes this kind across queues, once the first redrive has begun."""

# Poison fails as the outage does, so each passed probe offers it another try.
_ERROR = Error(type="Unavailable", message="the dependency is down")
_NAMES = {"sound": 4, "poison": 1}
_LETTERS_IN_A_STEP = 8
_SECONDS_UP, _SECONDS_DOWN = 11, 6


class Ruled(Caller):
    def __init__(self, name: str, plan: Plan, journal: Journal) -> None:
        super().__init__(name, plan, journal)
        self._began_at: float | None = None
        self._has_blocked: set[str] = set()
        self.has_recovered_any = False

    def step(self) -> None:
        call, client = self.new_call(), self.client
        *names, event = self.chance.choices(
            list(_NAMES), list(_NAMES.values()), k=_LETTERS_IN_A_STEP + 1
        )
        letters = [Letter(name, _ERROR, kind=RULED_KIND) for name in names]
        self.attempt(call, partial(client.report, RULED, letters))
        stream = f"{RULED}-{call}"
        self.attempt(call, partial(client.streams.subscribe, stream, source=stream, queue=RULED))
        self.attempt(call, partial(client.append, stream, [event]))
        if self._began_at is None:
            self._put_rules(call)
        for _ in range(10):
            if isinstance(count := self.attempt(call, self._work), Failed) or not count:
                break

    def _put_rules(self, call: str) -> None:
        """Two of each sort, which overlap. Together they may spend no more than one of them."""
        self.repeat(call, partial(self.client.queues.update, RULED, max_attempts=MAX_ATTEMPTS))
        rules = self.client.rules
        for tries in (MAX_TRIES, MAX_TRIES - 1):
            terms: dict[str, Any] = {"queue": RULED, "every": 1, "max_tries": tries}
            self.repeat(call, partial(rules.put, f"letters-{tries}", **terms))
            self.repeat(call, partial(rules.put_for_streams, f"streams-{tries}", **terms))
        self._began_at = time.monotonic()

    def _work(self) -> int:
        """Every verdict is final, so each one that is accepted ends one try."""
        held = self.client.claim(RULED, max_deliveries=100, lease=self.plan.lease)
        verdicts = list(map(self._verdict_on, held))
        rejected = self.client.settle(verdicts) if held else ()
        for work, verdict in zip(held, verdicts, strict=True):
            if work.receipt not in rejected:
                is_done = verdict.HasField("done")
                self.journal.write(Tried(work.id, bool(work.stream), is_done))
                self.has_recovered_any |= is_done and work.kind == RULED_KIND
        return len(held)

    def _verdict_on(self, work: Delivery) -> Settlement:
        age = time.monotonic() - (self._began_at or 0)
        is_down = age % (_SECONDS_UP + _SECONDS_DOWN) > _SECONDS_UP
        is_first = bool(work.stream) and work.id not in self._has_blocked
        self._has_blocked.add(work.id)
        if is_down or is_first or work.payload == b"poison":
            return settlements.failure(work, _ERROR, non_retryable=True)
        return settlements.done(work)
