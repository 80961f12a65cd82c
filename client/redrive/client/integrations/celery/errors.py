"""Finds the real error behind what Celery reports."""

import sys
from types import TracebackType
from typing import Any

from billiard.einfo import ExceptionInfo, ExceptionWithTraceback
from celery.exceptions import MaxRetriesExceededError, Reject
from celery.utils.serialization import UnpickleableExceptionWrapper

from redrive.client.values.error_text import describe, encodable
from redrive.v1.common_pb2 import Error


def attach_description(
    einfo: ExceptionInfo | None = None, traceback: TracebackType | None = None, **_: Any
) -> None:
    """Runs where the task ran. On its way to the parent, an error can lose its class and causes."""
    raised = sys.exception()
    if einfo is not None and raised is not None and raised.__traceback__ is traceback:
        einfo.redrive_error = described(raised).SerializeToString()


def exception_in(info: ExceptionInfo) -> BaseException:
    error: BaseException = info.exception
    return error.exc if isinstance(error, ExceptionWithTraceback) else error


def error_in(info: ExceptionInfo) -> Error:
    if attached := getattr(info, "redrive_error", None):
        return Error.FromString(attached)
    error = exception_in(info)
    if isinstance(error, UnpickleableExceptionWrapper):
        error = error.restore()
    reason = error.reason if isinstance(error, Reject) else error
    name = type(reason if isinstance(reason, BaseException) else error).__name__
    message = encodable(str(reason or ""))
    return describe(Error(type=name, message=message, trace=encodable(info.traceback)))


def described(error: BaseException) -> Error:
    whole = describe(error)
    if isinstance(error, MaxRetriesExceededError):
        # Its own text lists the task's arguments, and says nothing of the cause.
        cause = describe(error.__context__) if error.__context__ else None
        whole.type = cause.type if cause else whole.type
        whole.message = cause.message if cause else str(error).partition("[")[0]
    return whole
