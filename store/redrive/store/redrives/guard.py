"""The guard: how many more letters may move, judged from first attempts. Pure, with no SQL.

It moves a canary, then widens a window of letters awaiting a first attempt as attempts succeed.
Each failure adds one to a debt and each success pays one off, so the debt grows exactly when most
recent attempts fail. A failure keeps its place in the window until it is paid off.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from redrive.store.values import MINUTE, Micros

CANARY = 20
MAX_AWAITING = 5_000
# Below MAX_AWAITING, because the successes in a settlement of 1,000 can hide up to 500 failures.
MAX_WINDOW = 4_000
SILENCE = 10 * MINUTE
_WIDENING_PER_SUCCESS = 3
_MAX_DEBT = 100
_ERRORS_KEPT = 5

ErrorCount = tuple[str, str, int]
"""A fingerprint, a line that names the error, and how often it was seen."""


@dataclass(frozen=True, slots=True)
class AttemptTally:
    """First attempts that one transaction heard of, on letters moved in one round."""

    round: int | None
    passed: int
    failed: int
    heard_at: Micros
    errors: Sequence[ErrorCount] = ()


@dataclass(frozen=True, slots=True)
class Guard:
    heard_at: Micros
    round: int = 1
    """Each resume starts a new round, and only its own letters are judged."""
    awaiting_in_all_rounds: int = 0
    window: int = CANARY
    moved: int = 0
    passed: int = 0
    failed: int = 0
    recent_passed: int = 0
    recent_failed: int = 0
    recent_errors: Sequence[ErrorCount] = ()
    """The recent figures cover the time since there was last no debt."""

    @property
    def debt(self) -> int:
        return self.recent_failed - self.recent_passed

    @property
    def awaiting(self) -> int:
        return self.moved - self.passed - self.failed

    @property
    def canary_survived(self) -> bool:
        majority = CANARY // 2
        return (
            self.passed > majority or self.passed == self.failed == majority or self.moved > CANARY
        )

    @property
    def failing(self) -> bool:
        """Nothing more may move, for now."""
        return self.failing_even_if(0)

    def failing_even_if(self, under_way: int) -> bool:
        """Whether the verdict stands if this many attempts under way all succeed.

        Failures are often heard first: a handler rejects at once what it would take a second to
        process, and a forwarded letter passes only when its watch ends.
        """
        if not self.canary_survived:
            return self.failed > CANARY // 2
        # A wide window sees runs of bad luck that a narrow one does not.
        return self.debt - under_way > min(max(self.window // 10, CANARY // 2), _MAX_DEBT)

    @property
    def allowance(self) -> int:
        if self.failing:
            return 0
        in_use = self.awaiting + self.debt
        room = self.window - in_use if self.canary_survived else CANARY - self.moved
        return max(min(room, MAX_AWAITING - self.awaiting_in_all_rounds), 0)

    def is_silent(self, now: Micros) -> bool:
        return self.awaiting_in_all_rounds > 0 and now - self.heard_at >= SILENCE

    def after_moving(self, count: int, now: Micros) -> "Guard":
        return replace(
            self,
            moved=self.moved + count,
            awaiting_in_all_rounds=self.awaiting_in_all_rounds + count,
            # While nothing was awaited, there was nothing to hear.
            heard_at=self.heard_at if self.awaiting_in_all_rounds else max(self.heard_at, now),
        )

    def after_hearing(self, news: AttemptTally) -> "Guard":
        guard = replace(
            self,
            heard_at=max(self.heard_at, news.heard_at),
            awaiting_in_all_rounds=self.awaiting_in_all_rounds - news.passed - news.failed,
        )
        if news.round != self.round:
            return guard
        guard = replace(
            guard,
            passed=self.passed + news.passed,
            failed=self.failed + news.failed,
            recent_passed=self.recent_passed + news.passed,
            recent_failed=self.recent_failed + news.failed,
            recent_errors=_merge(self.recent_errors, news.errors),
        )
        if guard.debt > 0 or not guard.canary_survived:
            return guard
        window = min(self.window - guard.debt * _WIDENING_PER_SUCCESS, MAX_WINDOW)
        return replace(guard, window=window, recent_passed=0, recent_failed=0, recent_errors=())

    def after_resuming(self, now: Micros) -> "Guard":
        return Guard(max(self.heard_at, now), self.round + 1, self.awaiting_in_all_rounds)

    def describe_failures(self) -> str:
        attempts = self.recent_passed + self.recent_failed
        leading = self.recent_errors[0][1] if self.recent_errors else "various errors"
        return (
            f"{self.recent_failed:,} of the last {attempts:,} first attempts failed,"
            f" most often with: {leading}"
        )


def _merge(known: Sequence[ErrorCount], new: Sequence[ErrorCount]) -> Sequence[ErrorCount]:
    merged: dict[str, ErrorCount] = {}
    for fingerprint, headline, count in (*known, *new):
        earlier = merged[fingerprint][2] if fingerprint in merged else 0
        merged[fingerprint] = (fingerprint, headline, earlier + count)
    return tuple(sorted(merged.values(), key=lambda error: -error[2])[:_ERRORS_KEPT])
