"""Counts down the messages that were in a queue at each of several moments."""

from collections import deque
from datetime import datetime

_MOST_MARKS = 10_000


class Marks:
    def __init__(self) -> None:
        self.passed: datetime | None = None
        """Every message that was in the queue before this has been taken."""
        self._taken = 0
        # Each moment with the value of `_taken` at which it passes. Both rise from left to right.
        self._waiting: deque[tuple[datetime, int]] = deque()

    @property
    def backlog(self) -> int:
        """How many more must be taken for `passed` to move."""
        return self._waiting[0][1] - self._taken if self._waiting else 0

    def add(self, moment: datetime, ahead: int) -> None:
        """Once `ahead` more have been taken, so has everything from before the moment."""
        target = self._taken + ahead
        # A later mark stands for earlier ones, so dropping one only makes its letters wait.
        while self._waiting and (
            self._waiting[-1][1] >= target or len(self._waiting) == _MOST_MARKS
        ):
            self._waiting.pop()
        self._waiting.append((moment, target))
        self.take(0)

    def take(self, count: int) -> None:
        """A negative count puts messages back at the front."""
        self._taken += count
        while self._waiting and self._waiting[0][1] <= self._taken:
            self.passed, _ = self._waiting.popleft()
