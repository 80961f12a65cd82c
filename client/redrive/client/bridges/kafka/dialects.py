"""The headers that Kafka's frameworks add to a record when they give up on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from redrive.client.bridges import frameworks
from redrive.v1.common_pb2 import Error

Header = tuple[str, bytes | None]

_FAILURE_PREFIXES = (
    *("kafka_dlt-", "kafka_original-", "kafka_exception-", "kafka_key-exception-", "retry_topic-"),
    *("kafka_deliveryAttempt", "springDeserializerException"),
    *("x-original-topic", "x-original-partition", "x-original-offset", "x-original-timestamp"),
    *("__connect.errors.", "__streams.errors."),
    *("dead-letter-", "delayed-retry-", "deserialization-failure-"),
)
# These say only that a listener threw.
_WRAPPER = re.compile(
    r"\b(ListenerExecutionFailed|Timestamped|MessageHandling|FailedProcessing)Exception$"
)
_JAVA_LINK = re.compile(r"(?:\A|^Caused by: )([\w$.]+)(?:: ([^\r\n]*))?\r?$", re.MULTILINE)
# How long a record took to die includes its consumer's lag, which says nothing of the next time.
_LONGEST_GUESS = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class _Dialect:
    place: str
    """With "topic", "partition" or "offset", names the header for where the record failed."""
    errors: Sequence[tuple[str, str, str]]
    """The headers for a type, a message and a trace. The first row that is present counts."""
    cause: tuple[str, str] = ("", "")
    groups: Sequence[str] = ()
    prepends: bool = False
    origin_is_oldest: bool = False
    """Each retry topic names itself as well, and a fresh try starts at the main one."""


def _spring(prefix: str) -> _Dialect:
    rows = [f"{prefix}exception-", f"{prefix}key-exception-"]
    return _Dialect(
        f"{prefix}original-",
        [(f"{row}fqcn", f"{row}message", f"{row}stacktrace") for row in rows],
        (f"{prefix}exception-cause-fqcn", ""),
        ("kafka_dlt-original-consumer-group", "kafka_original-consumer-group"),
    )


def _quarkus(prefix: str, *, origin_is_oldest: bool = False) -> _Dialect:
    return _Dialect(
        prefix,
        [(f"{prefix}exception-class-name", f"{prefix}reason", "")],
        (f"{prefix}cause-class-name", f"{prefix}cause"),
        prepends=True,
        origin_is_oldest=origin_is_oldest,
    )


def _plain(place: str, prefix: str, type: str) -> _Dialect:
    return _Dialect(place, [(prefix + type, f"{prefix}message", f"{prefix}stacktrace")])


_CONNECT = _plain("__connect.errors.", "__connect.errors.exception.", "class.name")
_STREAMS = _plain("__streams.errors.", "__streams.errors.", "exception")
_DIALECTS = (
    _spring("kafka_dlt-"),
    _spring("kafka_"),  # @RetryableTopic
    _plain("x-original-", "x-exception-", "fqcn"),  # Spring Cloud Stream
    _CONNECT,
    _STREAMS,
    _quarkus("dead-letter-"),
    _quarkus("delayed-retry-", origin_is_oldest=True),
)
_BY_HEADER = {
    name: dialect
    for dialect in _DIALECTS
    for name in (f"{dialect.place}topic", *(name for row in dialect.errors for name in row))
    if name
}


@dataclass(frozen=True, slots=True)
class Failure:
    error: Error = field(repr=False)
    topic: str = ""
    partition: int | None = None
    offset: int | None = None
    group: str = ""
    attempts: int = 0
    time_to_fail: timedelta = timedelta(0)
    may_drop_headers: bool = False


def is_about_the_failure(name: str) -> bool:
    """Such a header is not sent back: it would pass for the next failure, or use up its retries."""
    return name.startswith(_FAILURE_PREFIXES) or frameworks.is_failure_header(name)


def read_failure(headers: Sequence[Header], timestamp: int) -> Failure:
    """`timestamp` is the dead record's, in milliseconds."""
    first, last = dict(reversed(headers)), dict(headers)
    dialect = next((_BY_HEADER[name] for name, _ in reversed(headers) if name in _BY_HEADER), None)
    texts = {name: as_text(value) for name, value in last.items()}
    if dialect is None:
        unknown = Error(type="DeadLettered", message="no header of the record says why it failed")
        topic = frameworks.failed_queue_in(texts) or ""
        return Failure(frameworks.error_in(texts) or unknown, topic)
    if dialect.prepends:
        texts = {name: as_text(value) for name, value in first.items()}
    place = first if dialect.prepends and not dialect.origin_is_oldest else last
    group = next(filter(None, map(texts.get, dialect.groups)), "")
    if dialect is _CONNECT and (connector := texts.get("__connect.errors.connector.name")):
        group = f"connect-{connector}"
    return Failure(
        _error(dialect, texts),
        as_text(place.get(f"{dialect.place}topic")),
        _number(place.get(f"{dialect.place}partition")),
        _number(place.get(f"{dialect.place}offset")),
        group,
        _attempts(last),
        _time_to_fail(first, timestamp),
        dialect is _STREAMS,
    )


def undecoded(headers: Sequence[Header], part: str) -> bytes | None:
    """Quarkus writes a null for a "key" or "value" that it could not read, and the bytes here."""
    found = dict(headers)
    was = "key" if "deserialization-failure-key" in found else "value"
    older = found.get("deserialization-failure-data") if part == was else None
    return found.get(f"deserialization-failure-{part}-data", older)


def as_text(value: bytes | None) -> str:
    return (value or b"").decode(errors="backslashreplace")


def _error(dialect: _Dialect, texts: dict[str, str]) -> Error:
    rows = ([texts.get(name, "") if name else "" for name in row] for row in dialect.errors)
    type, message, trace = next(filter(any, rows), ["", "", ""])
    type = type.partition(":")[0]  # One version of Streams writes the message here too.
    cause, why = (texts.get(name, "") if name else "" for name in dialect.cause)
    if not type or _WRAPPER.search(type):
        links = (link for link in _JAVA_LINK.finditer(trace) if not _WRAPPER.search(link[1]))
        if real := next(links, None):
            return Error(type=real[1], message=real[2] or "", trace=trace)
        type = cause or type
    elif why and why not in message:
        message = f"{message}; caused by {cause}: {why}"
    return Error(type=type or "DeadLettered", message=message, trace=trace)


def _number(value: bytes | None) -> int | None:
    """Spring writes big-endian binary, whose first byte is never a digit. The rest write text."""
    if value and value.isdigit() and len(value) < 19:
        return int(value)
    if value and len(value) <= 8 and value[0] < ord("-"):
        return int.from_bytes(value)
    return None


def _attempts(last: dict[str, bytes | None]) -> int:
    if coming := _number(last.get("retry_topic-attempts")):
        return coming - 1
    if (retries := _number(last.get("delayed-retry-count"))) is not None:
        return retries + 1
    return _number(last.get("kafka_deliveryAttempt")) or 1


def _time_to_fail(first: dict[str, bytes | None], died: int) -> timedelta:
    def since(header: str) -> timedelta:
        milliseconds = died - (_number(first.get(header)) or died)
        return timedelta(milliseconds=min(max(milliseconds, 0), 2**40))

    # Spring does not say when the first wait began. It was no longer than all the later ones.
    most = max(2 * since("retry_topic-backoff-timestamp"), _LONGEST_GUESS)
    spring = min(since("retry_topic-original-timestamp"), most)
    return max(spring, since("delayed-retry-first-processing-timestamp"))
