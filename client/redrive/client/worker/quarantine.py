"""Runs a suspect with nothing beside it, so that a crash can be blamed on it."""

import threading
from collections import deque
from collections.abc import Collection

from redrive.client.worker.jobs import Job
from redrive.client.worker.settler import Settler
from redrive.v1.work_pb2 import Settlement

# A crash takes every worker of the process with it, so they take turns.
_TURN = threading.Lock()


class Quarantine:
    """Waits for the other jobs to end, tells the server, runs the suspect, and settles it.

    The worker claims nothing meanwhile. Neither the wait nor the run keeps it from claiming for
    longer than `patience`, so a hung handler cannot stop it. Two suspects never run at once.
    """

    def __init__(self, settler: Settler, patience: float) -> None:
        self._settler = settler
        self._patience = patience
        self._waiting: deque[Job] = deque()
        self._current: Job | None = None
        self._started = False
        self._until = 0.0

    def admit(self, job: Job, now: float) -> None:
        if not self._current and not self._waiting:
            self._until = now + self._patience
        self._waiting.append(job)

    def bars_claims(self, now: float) -> bool:
        return bool(self._current or self._waiting) and now <= self._until

    def jobs_to_start(self, held: Collection[Job], now: float, stopping: bool) -> list[Job]:
        jobs = []
        if job := self._current:
            answered = all(of is not job for _, of in self._settler.entries)
            if not self._started and (answered or stopping):
                self._started, self._until, job.claimed_at = True, now + self._patience, now
                jobs.append(job)
            elif self._started and answered and job not in held:
                self.end()
                self._until = now + self._patience
        if stopping:
            jobs += self._waiting  # To be released.
            self._waiting.clear()
        elif self._waiting and not self._current:
            is_quiet = len(held) == len(self._waiting) and not self._settler.entries
            if (is_quiet or now > self._until) and _TURN.acquire(blocking=False):
                job = self._current = self._waiting.popleft()
                alone = Settlement(receipt=job.deliveries[0].receipt, alone=Settlement.Alone())
                self._settler.entries.append((alone, job))
        return jobs

    def end(self) -> None:
        if self._current:
            _TURN.release()
        self._current, self._started = None, False
