"""The headers in which frameworks describe a failure when they move a message themselves."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from redrive.v1.common_pb2 import Error

_JAVA_EXCEPTION = re.compile(r"(?:[\w$]+\.)+[\w$]+(?=:|$)", re.MULTILINE)
_JAVA_CAUSE = re.compile(r"^Caused by: ", re.MULTILINE)
# ISO 8601, or NServiceBus's "2030-01-01 00:00:30:000000 Z".
_UTC_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.:](\d+))? ?Z")


@dataclass(frozen=True, slots=True)
class _Framework:
    message: str
    type: str = ""
    trace: str = ""
    queue: str = ""
    time: str = ""
    prefixes: tuple[str, ...] = ()
    """Prefixes of all the headers that it adds on a failure, its counts of retries included."""


_FRAMEWORKS = (
    # Redrive's own, which any consumer can set on any broker.
    _Framework(
        "redrive-error-message",
        "redrive-error-type",
        "redrive-error-trace",
        "redrive-error-queue",
        prefixes=("redrive-error-",),
    ),
    # Spring AMQP and Spring Cloud Stream.
    _Framework("x-exception-message", trace="x-exception-stacktrace", prefixes=("x-exception-",)),
    _Framework(
        "MT-Fault-Message",
        "MT-Fault-ExceptionType",
        "MT-Fault-StackTrace",
        "MT-Fault-InputAddress",
        "MT-Fault-Timestamp",
        prefixes=("MT-Fault-", "MT-Reason", "MT-Redelivery-Count"),
    ),
    _Framework(
        "NServiceBus.ExceptionInfo.Message",
        "NServiceBus.ExceptionInfo.ExceptionType",
        "NServiceBus.ExceptionInfo.StackTrace",
        "NServiceBus.FailedQ",
        "NServiceBus.TimeOfFailure",
        prefixes=(
            "NServiceBus.ExceptionInfo.",
            "NServiceBus.FailedQ",
            "NServiceBus.TimeOfFailure",
            "NServiceBus.Retries",
            "NServiceBus.FLRetries",
        ),
    ),
    # AWS Lambda, then EventBridge. A producer may well use these names too, so they are kept.
    _Framework("ErrorMessage", "ErrorCode"),
    _Framework("ERROR_MESSAGE", "ERROR_CODE"),
)
_FAILURE_PREFIXES = tuple(prefix for framework in _FRAMEWORKS for prefix in framework.prefixes)


def is_failure_header(header: str) -> bool:
    """Sent back, such a header would explain the next failure or use up its retries."""
    return header.startswith(_FAILURE_PREFIXES)


def error_in(headers: Mapping[str, str]) -> Error | None:
    for framework in _FRAMEWORKS:
        kind, message, trace = (
            headers.get(name, "") if name else ""
            for name in (framework.type, framework.message, framework.trace)
        )
        if framework.type == "ErrorCode" and kind.isdecimal():
            return _lambda_error(kind, message)
        if kind or (framework.prefixes and (message or trace)):
            return Error(type=kind or _root_cause(trace), message=message, trace=trace)
    return None


def failed_queue_in(headers: Mapping[str, str]) -> str | None:
    for framework in _FRAMEWORKS:
        if framework.queue and (address := headers.get(framework.queue)):
            if "://" in address and not address.startswith(("http://", "https://")):
                return unquote(address.partition("?")[0].rpartition("/")[2]) or None
            return address
    return None


def failed_at_in(headers: Mapping[str, str]) -> datetime | None:
    for framework in _FRAMEWORKS:
        if framework.time and (parts := _UTC_TIME.fullmatch(headers.get(framework.time, ""))):
            with suppress(ValueError):
                return datetime.fromisoformat(f"{parts[1]}.{parts[2] or 0}Z")
    return None


def _lambda_error(status: str, message: str) -> Error:
    """The status is that of the invocation, which is 200 if the function ran and failed."""
    if status == "200":
        return Error(type="LambdaFunctionError", message=message)
    return Error(type="LambdaInvokeError", message=f"HTTP {status}: {message}")


def _root_cause(java_trace: str) -> str:
    """Spring wraps every failure in the same exception, so the outermost says nothing."""
    named = _JAVA_EXCEPTION.match(_JAVA_CAUSE.split(java_trace)[-1][:500])
    return named[0] if named else ""
