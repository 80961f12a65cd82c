"""Runs jobs through the handler, and turns what it raises into settlements."""

import math
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic

from redrive.client.errors import HandlerTimeout, NonRetryableError, RetryableError
from redrive.client.tracing import record_failure
from redrive.client.values.causes import members
from redrive.client.values.delivery import Delivery
from redrive.client.values.error_text import describe
from redrive.client.values.fields import duration, seconds
from redrive.client.worker.state import WorkerState, log
from redrive.v1.work_pb2 import Settlement

# A stream keeps its slot this long, then queues again behind the streams that are waiting.
_STREAM_TURN_SECONDS = 1.0
_LONGEST_RETRY_AFTER = 86_400.0


class HandlerSlot:
    """Yields the handler's arguments until no job is ready.

    Before asking for the next, the caller sets `raised` if the handler failed. This way the same
    rules serve a thread that calls the handler and a task that awaits it.
    """

    def __init__(self, state: WorkerState) -> None:
        self._state = state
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
            # Where the parts of a failed batch end, the next part last.
            splits: tuple[int, ...] = ()
            now = monotonic()
            turn_ends_at = now + _STREAM_TURN_SECONDS
            while start < count:
                # A split batch keeps its turn: given back, it would only fail whole again.
                turn_is_over = now > turn_ends_at and not splits
                if state.stopping or job.lost or now > job.expires_at or turn_is_over:
                    post((job, [], 0.0, job.releases(), True))
                    break
                batch = job.deliveries[start : splits[-1] if splits else start + step]
                argument = batch.copy() if batched else batch[0]
                if state.span_for is None:
                    yield argument
                else:
                    with state.span_for(batch) as span:
                        yield argument
                        if self.raised is not None:
                            record_failure(span, self.raised)
                started, now = now, monotonic()
                end, failures = start + len(batch), None
                if self.raised is not None:
                    failures = self._failures(batch[:1] if job.ordered else batch, len(batch))
                    if not failures:
                        splits = (*(splits or (end,)), (start + end) // 2)
                        continue
                    if job.ordered:
                        end = count  # A failure voids the rest of the run.
                if splits:
                    splits = splits[:-1]
                start = job.start = end
                post((job, batch, now - started, failures, end >= count))

    def _failures(self, blamed: list[Delivery], batch_size: int) -> list[Settlement]:
        """Empty when it is not known that these deliveries are at fault."""
        error, self.raised = self.raised, None
        assert error is not None
        if self._interrupted:
            return []
        # Only the class is logged: the message may quote a payload.
        error_type = type(error).__name__
        still_running = isinstance(error, HandlerTimeout) and error.still_running
        if batch_size > 1 and not still_running:
            log.info("a batch of %d raised %r; trying each half", batch_size, error_type)
            return []
        errors = members(error)
        permanent = self._is_permanent(error) or (
            errors[0] is not error and all(map(self._is_permanent, errors))
        )
        waits = [wait for wait in map(_retry_after, errors) if wait is not None]
        failure = Settlement.Failure(
            error=describe(error),
            non_retryable=still_running or permanent,
            retry_after=duration(max(waits, default=None), "retry_after"),
            keep_backoff=not all(map(_replaces_backoff, errors)),
            still_running=still_running,
        )
        for each in blamed:
            log.info("delivery %s raised %r on attempt %d", each.id, error_type, each.attempt)
        return [Settlement(receipt=each.receipt, failure=failure) for each in blamed]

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


def _replaces_backoff(error: BaseException) -> bool:
    return isinstance(error, RetryableError) and not error.keep_backoff
