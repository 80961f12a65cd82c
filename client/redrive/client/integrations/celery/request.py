"""Goes in front of each task's Request class, to see how the task ends.

Celery's handlers decide whether a failure is final, by settings that differ between releases. So
they run first, their events say what they decided, and the acknowledgement waits for the spool.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from billiard.einfo import ExceptionInfo
from celery.exceptions import Ignore, Retry, Terminated, TimeLimitExceeded
from celery.worker.request import Request

from redrive.client.integrations.celery import errors, records
from redrive.client.integrations.celery.capture import Capture
from redrive.v1.common_pb2 import Error

_REPLACED = ("Replaced by new task",)


class CapturingRequest(Request):  # type: ignore[misc]
    """Its own names have a prefix, because it shares an object with the application's class."""

    redrive_capture: ClassVar[Capture]
    _redrive_decided = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.redrive_capture.arrived(self.message)
        self._redrive_stamped = records.STAMP_HEADER in self.message.headers
        if self._redrive_stamped:
            # Celery's subclass replaces this method, and never calls the one that it replaced.
            self.on_success: Callable[..., Any] = partial(self._redrive_confirm, self.on_success)

    def on_failure(self, exc_info: ExceptionInfo, *args: Any, **options: Any) -> Any:
        error = errors.exception_in(exc_info)
        if isinstance(error, Ignore) and self._redrive_stamped:
            if error.args == _REPLACED:
                self._redrive_succeed()
            else:
                self.redrive_fail(partial(errors.error_in, exc_info))
        if isinstance(error, Ignore | Retry | Terminated):
            return super().on_failure(exc_info, *args, **options)
        with self._redrive_failing(partial(errors.error_in, exc_info)):
            return super().on_failure(exc_info, *args, **options)

    def on_timeout(self, soft: bool, timeout: float) -> Any:
        if soft:
            return super().on_timeout(soft, timeout)
        with self._redrive_failing(partial(errors.described, TimeLimitExceeded(timeout))):
            return super().on_timeout(soft, timeout)

    def send_event(self, type: str, **fields: Any) -> Any:
        match type:
            case "task-succeeded":
                self._redrive_succeed()
            case "task-revoked" if fields.get("expired"):
                self._redrive_fail_as("TaskRevokedError", f"{self.type} expired", revoked=True)
            case "task-revoked" if self._redrive_stamped:
                self._redrive_fail_as("TaskRevokedError", f"{self.type} was revoked", revoked=True)
            case "task-cancelled" if self.acknowledged:
                self._redrive_fail_as("Terminated", f"the worker shut down during {self.type}")
            case "task-rejected" if fields.get("requeue"):
                self._redrive_decided = True
            case "task-retried" | "task-revoked" | "task-cancelled":
                self._redrive_decided = True
        return super().send_event(type, **fields)

    def redrive_fail(self, error: Callable[[], Error], *, revoked: bool = False) -> None:
        if not self._redrive_decided:
            self._redrive_decided = True
            self.redrive_capture.failed(self.message, error, decoded=True, revoked=revoked)

    def _redrive_fail_as(self, type: str, message: str, *, revoked: bool = False) -> None:
        self.redrive_fail(lambda: Error(type=type, message=message), revoked=revoked)

    def _redrive_succeed(self) -> None:
        if self._redrive_stamped and not self._redrive_decided:
            self.redrive_capture.succeeded(self.message)
        self._redrive_decided = True

    def _redrive_confirm(self, on_success: Callable[..., Any], result: Any, **options: Any) -> Any:
        if isinstance(result, tuple) and not result[0]:
            self._redrive_succeed()
        return on_success(result, **options)

    @contextmanager
    def _redrive_failing(self, error: Callable[[], Error]) -> Iterator[None]:
        ack: Callable[..., None] = self._on_ack
        reject: Callable[..., None] = self._on_reject
        held: list[Callable[[], None]] = []
        self._on_ack: Callable[..., None] = lambda *args: held.append(partial(ack, *args))
        self._on_reject: Callable[..., None] = lambda *args: held.append(partial(reject, *args))
        try:
            yield
        finally:
            self._on_ack, self._on_reject = ack, reject
            # What was never acknowledged, the broker delivers again.
            if self.acknowledged:
                self.redrive_fail(error)
            for answer in held:
                answer()
