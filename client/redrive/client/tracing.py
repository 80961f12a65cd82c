"""OpenTelemetry spans, by the messaging conventions. Without an SDK nothing here does anything.

Only W3C trace context travels in headers. Baggage, payloads and error text can be private, so none
is stored or recorded.
"""

import logging
from asyncio import CancelledError
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import TypeVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from redrive.client.calls.plans import Plan, Result
from redrive.client.values.delivery import Delivery
from redrive.limits import MAX_HEADER_BYTES, MAX_HEADERS
from redrive.v1.work_pb2 import NewEvent, NewItem, ReportedLetter

Message = TypeVar("Message", NewItem, NewEvent, ReportedLetter)

HEADERS = frozenset({"traceparent", "tracestate"})

log = logging.getLogger("redrive.tracing")

_W3C = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("redrive")


def is_on() -> bool:
    """Whether the application has set up an SDK."""
    idle = (trace.ProxyTracerProvider, trace.NoOpTracerProvider)
    return not isinstance(trace.get_tracer_provider(), idle)


def add_trace_context(headers: MutableMapping[str, str], span: Span | None = None) -> None:
    """Adds the context of `span`, or the current one, unless they have their own or no room."""
    if not is_on() or any(name.lower() in HEADERS for name in headers):
        return
    added: dict[str, str] = {}
    _W3C.inject(added, trace.set_span_in_context(span) if span else None)
    texts = [*headers, *headers.values(), *added, *added.values()]
    if len(texts) <= 2 * MAX_HEADERS and len("".join(texts).encode()) <= MAX_HEADER_BYTES:
        headers.update(added)


def traced_send(
    operation: str,
    destination: str,
    address: str,
    messages: Iterable[Message],
    send: Callable[[Iterable[Message]], Plan[Result]],
) -> Plan[Result]:
    """Runs the plan `send(messages)` in one span, whose context the messages then carry."""
    return _in_span(operation, destination, address, messages, send) if is_on() else send(messages)


def _in_span(
    operation: str,
    destination: str,
    address: str,
    messages: Iterable[Message],
    send: Callable[[Iterable[Message]], Plan[Result]],
) -> Plan[Result]:
    # Sources can be as many as customers, and a span's name must be one of few.
    name = operation if operation == "append" else f"{operation} {destination}"
    attributes = _attributes(operation, "send", destination, address)
    # Not made current, or it would adopt the spans of the caller's own iterator.
    span = _start(name, None, SpanKind.PRODUCER, attributes)
    count = 0

    def with_context(message: Message) -> Message:
        nonlocal count
        count += 1
        if own := _creation_span(message.headers):
            span.add_link(own.get_span_context())
        elif not _is_from_elsewhere(message):
            message = copy(message)  # It may be the caller's own, to be sent again.
            add_trace_context(message.headers, span)
        return message

    try:
        return (yield from send(map(with_context, messages)))
    except BaseException as error:  # A call that is cancelled or interrupted gets GeneratorExit.
        record_failure(span, CancelledError() if isinstance(error, GeneratorExit) else error)
        raise
    finally:
        if count != 1:
            span.set_attribute("messaging.batch.message_count", count)
        _end(span)


@contextmanager
def processing(queue: str, address: str, batch: Sequence[Delivery]) -> Iterator[Span]:
    """The current span for one call of a handler. A batch, of many origins, starts a trace."""
    attributes = _attributes("process", "process", queue, address)
    origins = [(_creation_span(each.headers), _message_attributes(each)) for each in batch]
    links = [Link(span.get_span_context(), about) for span, about in origins if span]
    parent = Context()
    if batch[0].stream and not batch[0].parked:
        attributes["messaging.destination.subscription.name"] = batch[0].stream
    if len(batch) > 1:
        attributes["messaging.batch.message_count"] = len(batch)
    else:
        [(origin, about)] = origins
        attributes |= about
        parent = trace.set_span_in_context(origin or trace.INVALID_SPAN, parent)
    span = _start(f"process {queue}", parent, SpanKind.CONSUMER, attributes, links)
    try:
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            yield span
    finally:
        _end(span)


def record_failure(span: Span, error: BaseException) -> None:
    """Only the class: the message may quote a payload."""
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(StatusCode.ERROR)


def _start(
    name: str,
    parent: Context | None,
    kind: SpanKind,
    attributes: Mapping[str, str | int],
    links: Sequence[Link] = (),
) -> Span:
    """This and `_end` run the application's sampler and processors, which must not stop work."""
    try:
        return _tracer.start_span(name, parent, kind, attributes, links)
    except Exception as error:
        log.warning("starting a span raised %r; going on without it", type(error).__name__)
        return trace.INVALID_SPAN


def _end(span: Span) -> None:
    try:
        span.end()
    except Exception as error:
        log.warning("ending a span raised %r", type(error).__name__)


def _is_from_elsewhere(message: Message) -> bool:
    """A bridge's or an import's letter is a record of another system's message, and stays true."""
    return isinstance(message, ReportedLetter) and bool(message.envelope or message.import_key)


def _creation_span(headers: Mapping[str, str]) -> Span | None:
    found = {name.lower(): headers[name] for name in headers if name.lower() in HEADERS}
    span = trace.get_current_span(_W3C.extract(found, Context()))
    return span if span.get_span_context().is_valid else None


def _attributes(name: str, type: str, destination: str, address: str) -> dict[str, str | int]:
    attributes: dict[str, str | int] = {
        "messaging.system": "redrive",
        "messaging.operation.name": name,
        "messaging.operation.type": type,
        "messaging.destination.name": destination,
    }
    host, _, port = address.rpartition(":")
    if port.isdecimal() and "," not in host:  # Of several servers, any may answer.
        attributes |= {"server.address": host.strip("[]"), "server.port": int(port)}
    return attributes


def _message_attributes(delivery: Delivery) -> dict[str, str | int]:
    return {"messaging.message.id": delivery.id, "messaging.redrive.attempt": delivery.attempt}
