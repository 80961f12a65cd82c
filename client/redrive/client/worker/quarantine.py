"""Runs a suspect with nothing beside it, so that a crash can be blamed on it."""

import threading
from collections.abc import Collection

from redrive.client.worker.jobs import Job
from redrive.client.worker.settler import Settler
from redrive.v1.work_pb2 import Settlement

# A crash takes every worker of the process with it, so they take turns.
_TURN = threading.Lock()


class Quarantine:
    """Waits for the other jobs to end, tells the server, runs the suspect, and settles it.

    The worker claims nothing meanwhile. Neither the wait nor the run keeps it from claiming for
    longer than `patience`, so a hung handler cannot stop it.
    """

    def __init__(self, settler: Settler, patience: float) -> None:
        self._settler = settler
        self._patience = patience
        self.job: Job | None = None
        self._until = 0.0
        self._has_turn = self._announced = self._started = False

    def admit(self, job: Job, now: float) -> None:
        self.job, self._until = job, now + self._patience

    def job_to_start(self, held: Collection[Job], now: float, stopping: bool) -> Job | None:
        job, settled, overdue = self.job, not self._settler.entries, now > self._until
        if job is None:
            return None
        if self._started:
            if overdue or (settled and job not in held):
                self.end()
        elif stopping or (self._announced and settled):
            self._started, self._until, job.claimed_at = True, now + self._patience, now
            return job
        elif not self._announced:
            if len(held) == 1 and settled:
                self._has_turn = _TURN.acquire(blocking=False)
            if self._has_turn or overdue:
                alone = Settlement(receipt=job.deliveries[0].receipt, alone=Settlement.Alone())
                self._settler.entries.append((alone, job))
                self._announced = True
        return None

    def end(self) -> None:
        if self._has_turn:
            _TURN.release()
        self.job = None
        self._has_turn = self._announced = self._started = False
