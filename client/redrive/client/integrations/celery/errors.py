"""Finds the real error behind what Celery reports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
    with _without_arguments(error):
        whole = describe(error)
        if isinstance(error, MaxRetriesExceededError) and error.__context__:
            cause = describe(error.__context__)  # Its own text says nothing of it.
            whole.type, whole.message = cause.type, cause.message
    return whole


@contextmanager
def _without_arguments(error: BaseException | None) -> Iterator[None]:
    """The text of a MaxRetriesExceededError, anywhere in the chain, lists the task's arguments."""
    chain: dict[int, BaseException] = {}
    while error is not None and id(error) not in chain:
        chain[id(error)] = error
        error = error.__cause__ or error.__context__
    exhausted = [(e, e.args) for e in chain.values() if isinstance(e, MaxRetriesExceededError)]
    for each, _ in exhausted:
        each.args = (str(each).partition("[")[0],)
    try:
        yield
    finally:
        for each, args in exhausted:
            each.args = args
