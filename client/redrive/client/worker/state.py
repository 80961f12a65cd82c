"""What the coordinator and the handler slots share."""

import logging
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeAlias

from redrive.client.values.delivery import Delivery
from redrive.client.worker.jobs import Job
from redrive.v1.work_pb2 import Settlement

log = logging.getLogger("redrive.worker")

# The job; the deliveries the handler ran; the seconds that took; their settlements, or None when
# all are done; whether the job is over. A plain tuple, because there is one for each delivery.
JobResult: TypeAlias = tuple[Job, list[Delivery], float, list[Settlement] | None, bool]


class WorkerState:
    def __init__(
        self, batch_size: int | None, is_permanent: Callable[[BaseException], bool] | None
    ) -> None:
        self.batch_size = batch_size
        self.is_permanent = is_permanent
        self.ready: deque[Job] = deque()
        # None only wakes the coordinator. A SimpleQueue is safe to use from a signal handler.
        self.results: SimpleQueue[JobResult | None] = SimpleQueue()
        self.stopping = False

    def wake_coordinator(self, _cause: object = None) -> None:
        self.results.put(None)

    def stop(self) -> None:
        self.stopping = True
        self.wake_coordinator()
