"""Describes any exception as an Error message. Nothing here may fail."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redrive.client.values import causes
from redrive.v1.common_pb2 import Error

# The server's own limits, so that nothing is cut twice.
_TYPE_BYTES = 255
_MESSAGE_BYTES = 4 * 1024
_TRACE_BYTES = 16 * 1024
_CUT_MARK = " [...] "


def describe(error: BaseException | Error | str) -> Error:
    if isinstance(error, Error):
        return _bounded(error.type, error.message, error.trace)
    if not isinstance(error, BaseException):
        return _bounded("", _attempt(lambda: str(error)), "")
    real, *beneath = causes.chain(error)
    message = _attempt(lambda: str(real))
    if beneath:
        name, text = type(beneath[-1]).__name__, _attempt(lambda: str(beneath[-1]))
        if (text or name) not in message:
            message = f"{message}; caused by {name}: {text}".removeprefix("; ").removesuffix(": ")
    for each in (real, *beneath):
        if origin := _unnamed_origin(each, message):
            message = f"{message} ({origin})".lstrip()
    return _bounded(
        type(real).__name__,
        message,
        _attempt(lambda: "".join(traceback.format_exception(error))) if error.__traceback__ else "",
    )


def encodable(text: str) -> str:
    """Spells out lone surrogates, which protobuf refuses."""
    return str.encode(text, errors="backslashreplace").decode()


def _unnamed_origin(error: Any, message: str) -> str:
    """httpx says "timed out" of any host, and two hosts that are down are two causes."""
    with suppress(Exception):
        url = urlsplit(str(error.request.url))
        if url.hostname and url.hostname not in message:
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    return ""


def _attempt(render: Callable[[], str]) -> str:
    try:
        return render()
    except BaseException as error:  # The user's __str__ can raise anything.
        return f"<unprintable: describing it raised {type(error).__name__}>"


def _bounded(error_type: str, message: str, trace: str) -> Error:
    return Error(
        type=_cut(error_type, _TYPE_BYTES),
        message=_cut(message, _MESSAGE_BYTES),
        trace=_cut(trace, _TRACE_BYTES),
    )


def _cut(text: str, limit: int) -> str:
    """Keeps both ends: a trace begins with its cause and ends with the error."""
    data = str.encode(text, errors="backslashreplace")
    if len(data) > limit:
        half = (limit - len(_CUT_MARK)) // 2
        data = data[:half] + _CUT_MARK.encode() + data[-half:]
    return data.decode(errors="ignore")
