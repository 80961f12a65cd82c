"""Runs background jobs on a few threads, so that one that is stuck holds up no other."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Job = TypeVar("Job", bound=Hashable)


def paced(
    work: Callable[[], bool], least: float, *, most: float = 0, idle: float = 0, behind: float = 1
) -> Callable[[], float]:
    """A job that rests in proportion to its work, so that other work goes on.

    `work` returns whether it is behind. If so, it rests `behind` times as long as it took.
    Otherwise it rests `idle` times as long, but from `least` to `most` seconds.
    """

    def job() -> float:
        began = time.monotonic()
        is_behind = work()
        took = time.monotonic() - began
        return took * behind if is_behind else max(min(took * idle, most), least)

    return job


class Schedule(Generic[Job]):
    """The job that has been due longest goes first, and none runs twice at once."""

    def __init__(self, run: Callable[[Job], float | None], threads: int) -> None:
        """`run` returns the seconds until the job is due again, or None to forget it."""
        self._run = run
        self._due_at: dict[Job, float] = {}
        self._running: set[Job] = set()
        self._changed = threading.Condition()
        self._stopping = False
        self._threads = [
            threading.Thread(target=self._work, name="redrive-background", daemon=True)
            for _ in range(threads)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def run_within(self, job: Job, seconds: float) -> None:
        with self._changed:
            due_at = time.monotonic() + seconds
            self._due_at[job] = min(self._due_at.get(job, math.inf), due_at)
            if job not in self._running:
                self._changed.notify()

    def _work(self) -> None:
        while (job := self._take()) is not None:
            if (rest := self._run(job)) is not None:
                self.run_within(job, rest)
            with self._changed:
                self._running.remove(job)

    def _take(self) -> Job | None:
        with self._changed:
            while not self._stopping:
                waiting = self._due_at.keys() - self._running
                job = min(waiting, key=self._due_at.__getitem__, default=None)
                if job is None:
                    self._changed.wait()
                elif (rest := self._due_at[job] - time.monotonic()) > 0:
                    self._changed.wait(rest)
                else:
                    del self._due_at[job]
                    self._running.add(job)
                    # A thread that sleeps without a timeout must take over the watch.
                    self._changed.notify()
                    return job
        return None
