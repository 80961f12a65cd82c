"""What follows a failed attempt. Pure decisions, no SQL."""

import random
from dataclasses import dataclass
from enum import IntEnum

from redrive.store.values import DAY, MINUTE, SECOND, Error, Micros


class StreamFailure(IntEnum):
    BLOCK = 1
    PARK = 2
    RETRY_FOREVER = 3


@dataclass(frozen=True, slots=True)
class Failed:
    """What a worker reports when an attempt fails."""

    error: Error
    non_retryable: bool = False
    retry_after: Micros | None = None
    still_running: bool = False
    keep_backoff: bool = False


LEASE_EXPIRED = Failed(
    Error("LeaseExpired", "The lease ended with no result: the worker died, hung or was too slow.")
)


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    max_attempts: int = 10
    backoff_initial: Micros = SECOND
    backoff_max: Micros = MINUTE
    stream_failure: StreamFailure = StreamFailure.BLOCK

    def gives_up(self, attempt: int, failed: Failed) -> bool:
        return failed.non_retryable or failed.still_running or attempt >= self.max_attempts

    def delay(self, attempt: int, failed: Failed) -> Micros:
        # Forty doublings take one microsecond past the longest backoff allowed.
        ceiling = min(self.backoff_initial << min(max(attempt - 1, 0), 40), self.backoff_max)
        backoff = random.randint(ceiling // 2, ceiling)
        if failed.retry_after is None:
            return backoff
        return max(min(failed.retry_after, DAY), backoff if failed.keep_backoff else 0)
