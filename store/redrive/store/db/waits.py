"""How long the job on this thread may wait for the database. Whoever gives it a thread decides."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from redrive.store.values import MILLISECOND, SECOND, Micros

# A job that can be run again starts with a brief wait, so that a held row does not hold a thread.
BRIEF_LOCK_WAIT = 100 * MILLISECOND
PATIENT_LOCK_WAIT = SECOND
LONGEST_LOCK_WAIT = 10 * SECOND


@dataclass(slots=True)
class Waits:
    for_lock: Micros = LONGEST_LOCK_WAIT
    waited: Micros = 0
    """For locks, in earlier tries."""
    may_search: bool = True
    caller_left: bool = False
    """Set from another thread. It stops a read."""
    has_committed: bool = False
    """From then on the job cannot start over, so it waits in full and runs to its end."""

    @property
    def lock_wait(self) -> Micros:
        return LONGEST_LOCK_WAIT if self.has_committed else self.for_lock

    @property
    def is_patient(self) -> bool:
        """A lock that outlasts this try is more than ordinary contention."""
        return self.waited + self.lock_wait >= PATIENT_LOCK_WAIT

    @property
    def is_unwanted(self) -> bool:
        return self.caller_left and not self.has_committed

    @contextmanager
    def in_force(self) -> Iterator[None]:
        before = _current.set(self)
        try:
            yield
        finally:
            _current.reset(before)


_current: ContextVar[Waits | None] = ContextVar("waits", default=None)


def current() -> Waits:
    return _current.get() or Waits()
