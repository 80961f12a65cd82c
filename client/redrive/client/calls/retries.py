"""Which failed calls are tried again, and how long to pause in between."""

import enum
import random

from redrive.client.errors import RedriveError


class Retry(enum.Enum):
    ALWAYS = enum.auto()
    """By every caller. A client's method does so for `retry_for`, if it is safe to repeat."""
    IN_BACKGROUND = enum.auto()
    """By the Worker and the bridges, which have nobody to ask. A client's method raises it."""
    NEVER = enum.auto()
    """Asking again would get the same answer."""


_BY_CODE = {
    "UNAVAILABLE": Retry.ALWAYS,
    "ABORTED": Retry.IN_BACKGROUND,
    "DATA_LOSS": Retry.IN_BACKGROUND,
    "DEADLINE_EXCEEDED": Retry.IN_BACKGROUND,
    "INTERNAL": Retry.IN_BACKGROUND,
    "OUT_OF_RANGE": Retry.IN_BACKGROUND,
    "RESOURCE_EXHAUSTED": Retry.IN_BACKGROUND,
    "UNKNOWN": Retry.IN_BACKGROUND,
    "ALREADY_EXISTS": Retry.NEVER,
    "FAILED_PRECONDITION": Retry.NEVER,
    "INVALID_ARGUMENT": Retry.NEVER,
    "NOT_FOUND": Retry.NEVER,
    "PERMISSION_DENIED": Retry.NEVER,
    "UNAUTHENTICATED": Retry.NEVER,
    "UNIMPLEMENTED": Retry.NEVER,
}


def when_to_retry(error: RedriveError) -> Retry:
    return _BY_CODE[error.code]


class Backoff:
    """Jittered pauses that double. By default they stay short, to notice a restart quickly."""

    def __init__(self, first: float = 0.05, longest: float = 0.5) -> None:
        self._ceiling = self._first = first
        self._longest = longest

    def next_pause(self) -> float:
        pause = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 2, self._longest)
        return pause

    def reset(self) -> None:
        self._ceiling = self._first
