"""A canary, a window and a verdict, for letters that are judged together.

It moves a canary, then widens the number of letters that may await a first attempt as attempts
succeed. Each failure adds one to a debt and each success pays one off, so the debt grows exactly
when most recent attempts fail. A window of 80 with a debt of 5 lets 75 letters wait.
"""

from collections.abc import Sequence
from typing import NamedTuple

CANARY = 20
# Below 5,000, because the successes in a settlement of 1,000 can hide up to 500 failures.
MAX_WINDOW = 4_000
_MAJORITY = CANARY // 2
_WIDENING_PER_SUCCESS = 3
# A forwarded letter has only not come back yet, so a round of them does no more than double it.
_WIDENING_PER_FORWARDED = 1
_MAX_DEBT = 100
_ERRORS_KEPT = 5

ErrorCount = tuple[str, str, int]
"""A fingerprint, the error's public name, and how often it was seen."""


class Window(NamedTuple):
    """It counts from the task's last start or resume."""

    size: int = CANARY
    moved: int = 0
    passed: int = 0
    failed: int = 0
    returned_late: int = 0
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
        tied = self.passed == self.failed == _MAJORITY
        return self.passed > _MAJORITY or tied or self.moved > CANARY

    @property
    def failing(self) -> bool:
        """Nothing more may move, for now."""
        return self.failing_even_if(0)

    def failing_even_if(self, under_way: int) -> bool:
        """Whether the verdict stands if this many attempts under way all succeed.

        Failures are often heard first: a handler rejects at once what it would take a second to
        process, and a forwarded letter passes only when its watch ends.
        """
        if self._too_many_late:
            return True
        if not self.canary_survived:
            return self.failed > _MAJORITY
        # A wide window sees runs of bad luck that a narrow one does not.
        return self.debt - under_way > min(max(self.size // 10, _MAJORITY), _MAX_DEBT)

    @property
    def _too_many_late(self) -> bool:
        # Later passes cannot pay these off, since they may come back late too.
        return self.returned_late > max(_MAJORITY, self.passed // 10)

    @property
    def allowance(self) -> int:
        if self.failing:
            return 0
        in_use = self.awaiting + self.debt if self.canary_survived else self.moved
        return max(self.size - in_use, 0)

    def after_moving(self, count: int) -> "Window":
        return self._replace(moved=self.moved + count)

    def after_hearing(
        self,
        passed: int,
        failed: int,
        errors: Sequence[ErrorCount],
        returned_late: int,
        *,
        forwarded: bool = False,
    ) -> "Window":
        window = self._replace(
            passed=self.passed + passed,
            failed=self.failed + failed,
            returned_late=self.returned_late + returned_late,
            recent_passed=self.recent_passed + passed,
            recent_failed=self.recent_failed + failed,
            recent_errors=_merge(self.recent_errors, errors) if errors else self.recent_errors,
        )
        if window.debt > 0 or not window.canary_survived:
            return window
        widening = _WIDENING_PER_FORWARDED if forwarded else _WIDENING_PER_SUCCESS
        size = min(self.size - window.debt * widening, MAX_WINDOW)
        return window._replace(size=size, recent_passed=0, recent_failed=0, recent_errors=())

    def describe_failures(self) -> str:
        if self._too_many_late:
            return f"{self.returned_late:,} forwarded letters came back after their watch"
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
