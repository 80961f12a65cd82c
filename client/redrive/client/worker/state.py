"""What the coordinator and the handler slots share."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, TypeAlias

from opentelemetry.trace import Span

from redrive.client.errors import HandlerTimeout
from redrive.client.values.delivery import Delivery
from redrive.client.worker.jobs import Job
from redrive.v1.work_pb2 import Settlement

log = logging.getLogger("redrive.worker")

# Each holds its stack and whatever it had open, and only the end of the process frees those.
MOST_ABANDONED = 256

# The job; the deliveries the handler ran; the seconds that took; their settlements, or None when
# all are done; whether the job is over. A plain tuple, because there is one for each delivery.
JobResult: TypeAlias = tuple[Job, list[Delivery], float, list[Settlement] | None, bool]


class WorkerState:
    def __init__(
        self,
        batch_size: int | None,
        is_permanent: Callable[[BaseException], bool] | None,
        span_for: Callable[[list[Delivery]], AbstractContextManager[Span]] | None = None,
    ) -> None:
        self.span_for = span_for
        self.batch_size = batch_size
        self.is_permanent = is_permanent
        self.ready: deque[Job] = deque()
        # None only wakes the coordinator. A SimpleQueue is safe to use from a signal handler.
        self.results: SimpleQueue[JobResult | None] = SimpleQueue()
        self.stopping = False
        self.fatal: Exception | None = None
        self._abandoned: dict[Callable[[], bool], set[str]] = {}
        self._abandoning = threading.Lock()

    def wake_coordinator(self, _cause: object = None) -> None:
        self.results.put(None)

    def stop(self) -> None:
        self.stopping = True
        self.wake_coordinator()

    def abandon(self, is_running: Callable[[], bool], argument: Any) -> None:
        """Counts a handler that timed out, for as long as it runs on."""
        ids = {each.id for each in (argument if isinstance(argument, list) else [argument])}
        with self._abandoning:
            every = self._abandoned | {is_running: ids}
            self._abandoned = {runs: ids for runs, ids in every.items() if runs()}
            count = len(self._abandoned)
        log.warning("a handler timed out and cannot be stopped; %d such are running", count)
        if count >= MOST_ABANDONED:
            self.give_up(f"{count} handlers that timed out are still running")

    def was_abandoned(self, id: str) -> bool:
        return any(id in ids and runs() for runs, ids in self._abandoned.items())

    def give_up(self, why: str) -> None:
        self.fatal = self.fatal or HandlerTimeout(f"{why}; restart the process", still_running=True)
        self.stop()
