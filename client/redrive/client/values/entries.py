"""What producers hand to the client, and how each goes on the wire."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime

from redrive.client.errors import InvalidArgumentError
from redrive.client.values.error_text import describe, encodable
from redrive.client.values.fields import (
    KINDS,
    Kind,
    Payload,
    Span,
    duration,
    payload_bytes,
    timestamp,
)
from redrive.v1 import work_pb2
from redrive.v1.common_pb2 import Error
from redrive.v1.dead_letters_pb2 import Failure


@dataclass(frozen=True, slots=True)
class Item:
    """One unordered piece of work to enqueue. A text payload is sent as UTF-8."""

    payload: Payload = field(repr=False)
    _: KW_ONLY
    kind: Kind = "message"
    name: str = ""
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    idempotency_key: str = ""
    delay: Span | None = None


@dataclass(frozen=True, slots=True)
class Event:
    """One event to append to a source."""

    payload: Payload = field(repr=False)
    _: KW_ONLY
    name: str = ""
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    idempotency_key: str = ""


@dataclass(frozen=True, slots=True)
class Letter:
    """Work that died outside Redrive. `idempotency_key` names this one death."""

    payload: Payload = field(repr=False)
    error: BaseException | Error | str
    _: KW_ONLY
    kind: Kind | None = None
    name: str = ""
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    idempotency_key: str = ""
    failed_at: datetime | None = None
    fingerprint: str = ""
    envelope: bytes = field(default=b"", repr=False)
    id: str = ""
    attempts: int = 0
    earlier_failures: Sequence[Failure] = field(default=(), repr=False)
    import_key: str = ""
    discarded: bool = False
    stream: str = ""
    position: int = 0
    replaced_payload: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Subscription:
    """A stream to create. By default it starts at the source's first event."""

    name: str
    _: KW_ONLY
    source: str
    queue: str
    priority: int | None = None
    start_after: int | None = None
    start_at_end: bool = False


def item_message(item: Item | Payload) -> work_pb2.NewItem:
    if not isinstance(item, Item):
        return work_pb2.NewItem(payload=payload_bytes(item))
    return work_pb2.NewItem(
        payload=payload_bytes(item.payload),
        kind=KINDS.number(item.kind, "kind"),
        name=item.name,
        headers=item.headers,
        idempotency_key=item.idempotency_key,
        delay=duration(item.delay, "delay"),
    )


def event_list(events: Event | Payload | Iterable[Event | Payload]) -> Iterable[Event | Payload]:
    if isinstance(events, Mapping):
        raise TypeError("a payload must be bytes or str; encode the mapping first")
    return [events] if isinstance(events, Event | str | bytes) else events


def event_message(event: Event | Payload) -> work_pb2.NewEvent:
    if not isinstance(event, Event):
        return work_pb2.NewEvent(payload=payload_bytes(event))
    return work_pb2.NewEvent(
        payload=payload_bytes(event.payload),
        name=event.name,
        headers=event.headers,
        idempotency_key=event.idempotency_key,
    )


def letter_message(letter: Letter) -> work_pb2.ReportedLetter:
    """Broken text may be just what killed the work, so it is kept rather than refused."""
    payload = letter.payload
    if isinstance(payload, str):
        payload = payload.encode(errors="surrogatepass")
    return work_pb2.ReportedLetter(
        payload=payload_bytes(payload),
        error=describe(letter.error),
        kind=KINDS.number(letter.kind, "kind"),
        name=encodable(letter.name),
        headers={encodable(key): encodable(value) for key, value in (letter.headers or {}).items()},
        idempotency_key=encodable(letter.idempotency_key),
        failed_at=timestamp(letter.failed_at, "failed_at"),
        fingerprint=encodable(letter.fingerprint),
        envelope=letter.envelope,
        id=encodable(letter.id),
        attempts=letter.attempts,
        earlier_failures=letter.earlier_failures,
        import_key=letter.import_key,
        discarded=letter.discarded,
        stream=letter.stream,
        position=letter.position,
        replaced_payload=letter.replaced_payload,
    )


def subscription_message(subscription: Subscription) -> work_pb2.Subscription:
    if subscription.start_at_end and subscription.start_after is not None:
        # In a oneof, the later field would silently win.
        raise InvalidArgumentError("give start_after or start_at_end, not both", field="start")
    message = work_pb2.Subscription(
        name=subscription.name,
        source=subscription.source,
        queue=subscription.queue,
        priority=subscription.priority,
    )
    if subscription.start_at_end:
        message.start_at_end = True
    elif subscription.start_after is not None:
        message.start_after = subscription.start_after
    return message
