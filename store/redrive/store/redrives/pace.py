"""How fast a task may move, and how fast it is moving. Pure, with no SQL."""

import math
from dataclasses import asdict, dataclass, replace

from redrive.store.limits import check_range, check_span
from redrive.store.values import HOUR, MILLISECOND, SECOND, Micros

_MAX_BATCH_SIZE = 5_000
# Under a rate limit, batches shrink to this many seconds' worth, so that letters come evenly.
_SECONDS_PER_LIMITED_BATCH = 0.2

_SAMPLE_SPAN = 500 * MILLISECOND
_SMOOTHING_SPAN = 5 * SECOND
_STALLED_AFTER = 10 * SECOND


@dataclass(frozen=True, slots=True)
class Pace:
    batch_size: int | None = None
    batch_pause: Micros | None = None
    max_rate: float | None = None

    def check(self, prefix: str = "pace.") -> None:
        if self.batch_size is not None:
            check_range(f"{prefix}batch_size", self.batch_size, 1, _MAX_BATCH_SIZE)
        if self.batch_pause is not None:
            check_span(f"{prefix}batch_pause", self.batch_pause, 0, HOUR)
        if self.max_rate is not None:
            check_range(f"{prefix}max_rate", self.max_rate, 0.001, 1_000_000_000)

    def given(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, base: "Pace") -> "Pace":
        """This pace, with what it leaves out taken from `base`."""
        return replace(base, **self.given())  # type: ignore[arg-type]

    @property
    def letters_per_batch(self) -> int:
        size = self.batch_size or 1
        if self.max_rate is None:
            return size
        return max(min(size, int(self.max_rate * _SECONDS_PER_LIMITED_BATCH)), 1)

    def next_batch_at(self, letters: int, began_at: Micros, ended_at: Micros) -> Micros:
        """Counted from the last batch alone, so time spent stopped earns no burst."""
        by_rate = 0 if self.max_rate is None else math.ceil(letters / self.max_rate * SECOND)
        return max(began_at + by_rate, ended_at + (self.batch_pause or 0))


DEFAULT_PACE = Pace(batch_size=100, batch_pause=50 * MILLISECOND)
# For a guarded task whose queues carry no live traffic, where the guard's window is limit enough.
IDLE_QUEUE_PACE = Pace(batch_size=2_500, batch_pause=0)


@dataclass(frozen=True, slots=True)
class Speed:
    """A smoothed count of letters a second."""

    sampled_at: Micros
    letters: int = 0
    rate: float = 0.0

    def after(self, letters: int, now: Micros) -> "Speed":
        elapsed = now - self.sampled_at
        if letters == self.letters or elapsed < _SAMPLE_SPAN:
            return self
        latest = (letters - self.letters) / elapsed * SECOND
        weight = 1 - math.exp(-elapsed / _SMOOTHING_SPAN) if self.rate else 1
        return Speed(now, letters, self.rate + weight * (latest - self.rate))

    def rate_at(self, now: Micros) -> float:
        patience = max(_STALLED_AFTER, 3 * SECOND / self.rate) if self.rate else 0
        return self.rate if now - self.sampled_at < patience else 0.0
