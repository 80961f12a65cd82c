"""Writes the store's values as messages."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from redrive.store.audit import AuditEvent
from redrive.store.items.deliveries import Delivery
from redrive.store.items.fingerprint import codes_in
from redrive.store.letters.editing import version_of
from redrive.store.letters.groups import Group
from redrive.store.letters.notes import Note
from redrive.store.letters.reading import DeadLetter
from redrive.store.overview.queues import Queue
from redrive.store.streams.listing import Stream
from redrive.store.streams.sources import Event
from redrive.store.values import SECOND, Content, Error, ItemState, Micros
from redrive.v1 import (
    audit_pb2,
    common_pb2,
    dead_letters_pb2,
    queues_pb2,
    streams_pb2,
    work_pb2,
)

_LONGEST_DURATION = 315_576_000_000 * SECOND


def count(value: int) -> int:
    """Counts are int32, which JSON shows as numbers where it would quote an int64."""
    return min(value, 2**31 - 1)


def moment(value: Micros | None) -> Timestamp | None:
    if value is None:
        return None
    return Timestamp(seconds=value // SECOND, nanos=value % SECOND * 1_000)


def span(value: Micros | None) -> Duration | None:
    if value is None:
        return None
    return Duration(seconds=min(value, _LONGEST_DURATION) // SECOND, nanos=value % SECOND * 1_000)


def enum(value: int | None) -> Any:
    """The store's enums carry their wire numbers."""
    return value


def error(value: Error | None, visible: bool) -> common_pb2.Error | None:
    if value is None:
        return None
    if not visible:
        return common_pb2.Error(type=value.type, hidden=True, codes=codes_in(value.message))
    return common_pb2.Error(type=value.type, message=value.message, trace=value.trace)


def _headers(content: Content, visible: bool) -> dict[str, Any]:
    if visible:
        return {"headers": content.headers, "idempotency_key": content.idempotency_key}
    return {"headers": dict.fromkeys(content.headers, ""), "headers_hidden": True}


def as_text(payload: bytes) -> str | None:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return None


def claimed(deliveries: Sequence[Delivery]) -> work_pb2.ClaimResponse:
    response = work_pb2.ClaimResponse()
    add = response.deliveries.add
    for each in deliveries:
        message = add(
            id=each.id,
            receipt=each.receipt,
            kind=each.kind,
            payload=each.payload,
            attempt=each.attempt,
        )
        # Most deliveries have none of these, and each field set costs time.
        if each.name:
            message.name = each.name
        if each.headers:
            message.headers.update(each.headers)
        if each.envelope:
            message.envelope = each.envelope
        if each.stream is not None and each.position is not None:
            message.stream, message.position, message.parked = (
                each.stream,
                each.position,
                each.parked,
            )
        if each.isolated:
            message.isolated, message.suspect = True, each.suspect
    return response


def dead_letter(
    letter: DeadLetter, *, errors: bool, payloads: bool = False
) -> dead_letters_pb2.DeadLetter:
    message = dead_letters_pb2.DeadLetter(
        id=letter.id,
        queue=letter.queue,
        kind=enum(letter.kind),
        name=letter.name,
        state=enum(letter.state),
        attempts=letter.attempts,
        error=error(letter.failures[-1].error if letter.failures else letter.error, errors),
        fingerprint=letter.fingerprint or "",
        failed_at=moment(letter.failed_at),
        stream=letter.stream or "",
        position=letter.position or 0,
        due_at=moment(letter.due_at),
        claimed_at=moment(letter.claimed_at),
        **(_headers(letter.content, errors) if letter.content else {}),
    )
    if letter.content is None:
        return message
    message.failure_count = letter.failure_count
    for failure in letter.failures:
        message.failures.add(
            attempt=failure.attempt,
            error=error(failure.error, errors),
            failed_at=moment(failure.failed_at),
            replaced_payload=failure.replaced_payload if payloads else None,
        )
    if payloads:
        message.payload, message.envelope = letter.content.payload, letter.content.envelope
        message.payload_version = version_of(letter.content.payload)
    else:
        message.payload_hidden = True
    return message


def note(value: Note | None) -> dead_letters_pb2.GroupNote | None:
    if value is None:
        return None
    return dead_letters_pb2.GroupNote(
        text=value.text, queue=value.queue, identity=value.identity, noted_at=moment(value.noted_at)
    )


def group(value: Group, *, errors: bool) -> dead_letters_pb2.DeadLetterGroup:
    return dead_letters_pb2.DeadLetterGroup(
        fingerprint=value.fingerprint,
        count=count(value.count),
        sample_error=error(value.sample_error, errors),
        queues=value.queues,
        first_failed_at=moment(value.first_failed_at),
        last_failed_at=moment(value.last_failed_at),
        histogram=value.histogram,
        note=note(value.note),
    )


def queue(value: Queue) -> queues_pb2.Queue:
    policy, work = value.policy, value.unfinished
    return queues_pb2.Queue(
        name=value.name,
        max_attempts=policy.max_attempts,
        backoff=queues_pb2.Backoff(
            initial=span(policy.backoff_initial), max=span(policy.backoff_max)
        ),
        paused=value.paused,
        stream_failure=enum(policy.stream_failure),
        counts=queues_pb2.QueueCounts(
            **{state.name.lower(): count(value.counts[state]) for state in ItemState},
            blocked_streams=value.blocked_streams,
            redriven_failing=count(value.redriven_failing),
            due=count(work.due),
        ),
        last_claim_at=moment(value.last_claim_at),
        longest_wait=span(work.longest_wait),
        longest_item_run=span(work.longest_item_run),
        longest_stream_run=span(work.longest_stream_run),
        unclaimed=work.unclaimed,
    )


def stream(value: Stream, *, errors: bool) -> streams_pb2.Stream:
    blocked = value.blocked_at is not None
    return streams_pb2.Stream(
        name=value.name,
        source=value.source,
        queue=value.queue,
        watermark=value.watermark,
        waiting=count(value.waiting),
        priority=value.priority,
        attempt=count(value.attempt),
        next_attempt_at=moment(value.next_attempt_at),
        blocked=blocked,
        blocked_at=moment(value.blocked_at),
        blocked_position=value.watermark + 1 if blocked else 0,
        claimed_at=moment(value.claimed_at),
        error=error(value.error, errors),
        fingerprint=value.fingerprint,
    )


def event(value: Event, *, errors: bool, payloads: bool) -> streams_pb2.Event:
    return streams_pb2.Event(
        source=value.source,
        position=value.position,
        name=value.content.name,
        **_headers(value.content, errors),
        appended_at=moment(value.appended_at),
        payload=value.content.payload if payloads else b"",
        payload_text=as_text(value.content.payload) if payloads else None,
        payload_hidden=not payloads,
    )


def audit_event(value: AuditEvent) -> audit_pb2.AuditEvent:
    return audit_pb2.AuditEvent(
        action=value.action,
        kind=enum(value.scope.kind),
        queue=value.scope.queue or "",
        subject=value.subject,
        filter=value.filter,
        identity=value.identity,
        reason=value.reason,
        detail=value.detail,
        occurred_at=moment(value.occurred_at),
    )
