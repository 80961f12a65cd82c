"""Runs jobs through the handler, and turns what it raises into settlements."""

import inspect
import math
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic

from redrive.client import settlements
from redrive.client.errors import NonRetryableError, RetryableError
from redrive.client.values.delivery import Delivery
from redrive.client.values.fields import seconds
from redrive.client.worker.jobs import Job
from redrive.client.worker.state import WorkerState, log
from redrive.v1.work_pb2 import Settlement

# A stream keeps its slot this long, then queues again behind the streams that are waiting.
_STREAM_TURN_SECONDS = 1.0
_LONGEST_RETRY_AFTER = 86_400.0


class HandlerSlot:
    """Yields the handler's arguments until no job is ready.

    Before asking for the next, the caller sets `returned` or `raised`. This way the same rules
    serve a thread that calls the handler and a task that awaits it.
    """

    def __init__(self, state: WorkerState) -> None:
        self._state = state
        self.returned: object = None
        self.raised: BaseException | None = None
        self._interrupted = False

    def interrupt(self) -> None:
        """The slot itself was cancelled, which is no fault of the delivery it was running."""
        self._interrupted = True
        self._state.stop()

    def __iter__(self) -> Iterator[Delivery | list[Delivery]]:
        state = self._state
        take, post = state.ready.popleft, state.results.put
        batched, step = state.batch_size is not None, state.batch_size or 1
        while True:
            try:
                job = take()
            except IndexError:
                return
            start, count = 0, len(job.deliveries)
            now = monotonic()
            turn_ends_at = now + _STREAM_TURN_SECONDS
            while start < count:
                if state.stopping or job.lost or now > job.expires_at or now > turn_ends_at:
                    post((job, [], 0.0, job.releases(start), True))
                    break
                batch = job.deliveries[start : start + step]
                yield batch.copy() if batched else batch[0]
                started, now = now, monotonic()
                if self.returned is not None:
                    self._check_returned()
                if self.raised is not None:
                    post(
                        (
                            job,
                            batch,
                            now - started,
                            self._failure_settlements(job, start, batch),
                            True,
                        )
                    )
                    break
                start += step
                post((job, batch, now - started, None, start >= count))

    def _check_returned(self) -> None:
        """A handler that returns a coroutine has not done its work, and must not count as done."""
        returned, self.returned = self.returned, None
        if inspect.iscoroutine(returned):
            returned.close()
            self.raised = TypeError("the handler returned a coroutine; declare it `async def`")

    def _failure_settlements(self, job: Job, start: int, batch: list[Delivery]) -> list[Settlement]:
        error, self.raised = self.raised, None
        assert error is not None
        if self._interrupted:
            return job.releases(start)
        # Only the class is logged: the message may quote a payload.
        error_type = type(error).__name__
        if len(batch) > 1:
            log.info("a batch of %d raised %r; trying each alone", len(batch), error_type)
            return job.releases(start, isolate=True)
        [delivery] = batch
        log.info("delivery %s raised %r on attempt %d", delivery.id, error_type, delivery.attempt)
        return [
            settlements.failure(
                delivery,
                error,
                non_retryable=self._is_permanent(error),
                retry_after=_retry_after(error),
            )
        ]

    def _is_permanent(self, error: BaseException) -> bool:
        if isinstance(error, NonRetryableError):
            return True
        predicate = self._state.is_permanent
        try:
            return predicate is not None and bool(predicate(error))
        except BaseException as mistake:
            log.warning("is_permanent raised %r; retrying the delivery", type(mistake).__name__)
            return False


def _retry_after(error: BaseException) -> float | None:
    """The wait that the error asks for. One that makes no sense leaves it to the backoff."""
    with suppress(Exception):
        if isinstance(error, RetryableError) and error.retry_after is not None:
            wait = float(seconds(error.retry_after))
            if not math.isnan(wait):
                return min(max(wait, 0.0), _LONGEST_RETRY_AFTER)
    return None
