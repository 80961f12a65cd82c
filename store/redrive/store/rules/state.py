"""A rule and its causes, and when each is next to be tried. Pure, with no SQL."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from redrive.store.callers import RULE_PREFIX, Caller, Scope
from redrive.store.errors import quoted
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.streams.filters import StreamFilter, stream_scope
from redrive.store.tokens import Grant
from redrive.store.values import DAY, Micros

MOST_CAUSES = 1_000
# For one rule in one queue: probes and tasks under way, and probes that failed within `every`.
MOST_AT_ONCE = 20
_LONGEST_WAIT = 6
_RELATED_CAUSES_KEPT = 20


class Step(IntEnum):
    WAITING = 1
    PROBING = 2
    PASSED = 3
    RECOVERING = 4


class ProbeResult(IntEnum):
    UNDER_WAY = 1
    PASSED = 2
    FAILED = 3
    UNKNOWN = 4


class Verdict(NamedTuple):
    result: ProbeResult
    fingerprint: str = ""
    """What it failed with."""


@dataclass(slots=True)
class Rule:
    name: str
    filter: DeadLetterFilter | StreamFilter
    every: Micros
    max_tries: int
    made_by: str = ""
    maker_digest: str = ""
    reason: str = ""
    made_at: Micros = 0
    turn: int = 0
    """Raised by whoever takes or replaces the rule, which shuts out the run before."""
    due_at: Micros = 0
    look_at: Micros = 0
    """When its causes are next counted."""
    told_at: Micros = 0
    told_through: Micros = 0
    """It has told of all that it gave up on and that failed by this time."""
    stopped: str = ""
    probed_at: Micros | None = None
    result: int | None = None
    probe_log: dict[str, Any] = field(default_factory=dict)
    """The audit row that today's probes share, and what it says."""

    @property
    def of_streams(self) -> bool:
        return isinstance(self.filter, StreamFilter)

    @property
    def scope(self) -> Scope:
        if isinstance(self.filter, StreamFilter):
            return stream_scope(self.filter.queue, self.filter.source)
        return self.filter.scope

    @property
    def caller(self) -> Caller:
        """Its maker's rights are checked before each run."""
        return Caller(f"{RULE_PREFIX}{self.name}")

    def why_maker_is_gone(self, grant: Grant | None) -> str:
        if grant and not grant.expired:
            return ""
        what = "has expired" if grant else "was revoked"
        return f"The token of {quoted(self.made_by)} {what}. Put the rule again to take it over."

    def wait_for_try(self, tries: int) -> Micros:
        """How long after its failure something may be a probe, with no probe passed since."""
        return DAY if tries == self.max_tries - 1 else self.every


@dataclass(slots=True)
class Count:
    """One cause, as a look found it."""

    queue: str
    fingerprint: str
    to_try: int = 0
    given_up: int = 0
    left_alone: int = 0
    ready_at: Micros | None = None
    first_failed_at: Micros | None = None
    """Of those left to try."""
    untold_since: Micros | None = None
    error: str = ""


@dataclass(slots=True)
class Cause:
    rule: str
    queue: str
    fingerprint: str
    to_try: int = 0
    given_up: int = 0
    left_alone: int = 0
    failures: int = 0
    """Failed probes in a row."""
    holds: int = 0
    """Redrives in a row that were ended early."""
    not_before: Micros = 0
    passed_at: Micros = 0
    """What failed before this may use its last try."""
    ready_at: Micros | None = None
    """When something can first be a probe."""
    step: int = Step.WAITING
    probe: dict[str, Any] = field(default_factory=dict)
    """What is being probed. `again` marks a second probe that follows a failed one at once."""
    probed_at: Micros | None = None
    result: int | None = None
    became: list[str] = field(default_factory=list)
    """Other fingerprints that its probes failed with, most likely for the same outage."""
    task_id: str | None = None
    error: str = ""
    """Its public name, never the text."""

    @property
    def key(self) -> tuple[str, str]:
        return self.queue, self.fingerprint

    @property
    def is_second_probe(self) -> bool:
        return "again" in self.probe

    @property
    def next_try_at(self) -> Micros | None:
        if self.step != Step.WAITING or self.ready_at is None:
            return None
        return self.probed_at if self.is_second_probe else max(self.ready_at, self.not_before)

    def count(self, found: Count) -> None:
        self.to_try, self.given_up, self.left_alone = found.to_try, found.given_up, found.left_alone
        self.error = found.error or self.error
        has_passed = found.first_failed_at is not None and found.first_failed_at <= self.passed_at
        self.ready_at = self.passed_at if has_passed else found.ready_at

    def hear(self, rule: Rule, verdict: Verdict, now: Micros) -> None:
        was_second, self.probe, self.result = self.is_second_probe, {}, verdict.result
        if verdict.result is ProbeResult.PASSED:
            self.step, self.failures, self.passed_at = Step.PASSED, 0, now
            return
        self.step = Step.WAITING
        is_other = verdict.fingerprint not in ("", self.fingerprint)
        if is_other and verdict.fingerprint not in self.became:
            self.became = [verdict.fingerprint, *self.became][:_RELATED_CAUSES_KEPT]
        if was_second:
            return
        self.failures += 1
        times = _doubled(self.failures, _LONGEST_WAIT)
        self.not_before = now + times * rule.every
        # It may have been poison, which must not cost a whole cause the longest wait.
        if is_other or (times == _LONGEST_WAIT and self.to_try > MOST_AT_ONCE):
            self.probe = {"again": True}

    def end_recovery(self, rule: Rule, now: Micros, *, early: bool = False) -> None:
        """A canary that poison failed is followed up soon, since a probe has just passed."""
        fifths = _doubled(self.holds, 5 * _LONGEST_WAIT) if early else 5
        self.holds = self.holds + 1 if early else 0
        self.step, self.not_before = Step.WAITING, now + rule.every * fifths // 5


def due_for_probe(
    rule: Rule, causes: Sequence[Cause], paused: Container[str], now: Micros
) -> list[Cause]:
    """The largest first, as far as each queue has room."""
    busy = Counter(
        cause.queue
        for cause in causes
        if cause.step != Step.WAITING or (not cause.is_second_probe and _rests(rule, cause) > now)
    )
    due = []
    for cause in sorted(causes, key=lambda cause: -cause.to_try):
        is_due = cause.next_try_at is not None and cause.next_try_at <= now
        if is_due and cause.queue not in paused and busy[cause.queue] < MOST_AT_ONCE:
            busy[cause.queue] += 1
            due.append(cause)
    return due


def next_change_at(rule: Rule, causes: Sequence[Cause], now: Micros) -> Micros:
    """When time alone next gives the rule something to do."""
    times = (at for cause in causes for at in (cause.next_try_at or 0, _rests(rule, cause)))
    return min([rule.look_at, *(at for at in times if at > now)])


def _rests(rule: Rule, cause: Cause) -> Micros:
    """Until when its last probe takes room in its queue."""
    has_failed = cause.result in (ProbeResult.FAILED, ProbeResult.UNKNOWN)
    return (cause.probed_at or 0) + rule.every if has_failed else 0


def _doubled(times: int, most: int) -> int:
    return min(1 << min(times, most), most)
