"""Writes the store's values as messages."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from redrive.store.audit import AuditEvent
from redrive.store.items.deliveries import Delivery
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.groups import Group
from redrive.store.letters.reading import DeadLetter
from redrive.store.queues.listing import Queue
from redrive.store.redrives.group_progress import GroupStatus
from redrive.store.redrives.outcomes import Outcome
from redrive.store.redrives.progress import TaskStatus
from redrive.store.streams.listing import Stream
from redrive.store.streams.sources import Event
from redrive.store.values import SECOND, Error, ItemState, Micros
from redrive.v1 import (
    audit_pb2,
    common_pb2,
    dead_letters_pb2,
    queues_pb2,
    redrives_pb2,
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


def error(value: Error | None) -> common_pb2.Error | None:
    if value is None:
        return None
    return common_pb2.Error(type=value.type, message=value.message, trace=value.trace)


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


def dead_letter(letter: DeadLetter, *, payloads: bool = False) -> dead_letters_pb2.DeadLetter:
    message = dead_letters_pb2.DeadLetter(
        id=letter.id,
        queue=letter.queue,
        kind=enum(letter.kind),
        name=letter.name,
        state=enum(letter.state),
        attempts=letter.attempts,
        error=error(letter.failures[-1].error if letter.failures else letter.error),
        fingerprint=letter.fingerprint or "",
        failed_at=moment(letter.failed_at),
        stream=letter.stream or "",
        position=letter.position or 0,
        due_at=moment(letter.due_at),
        claimed_at=moment(letter.claimed_at),
    )
    if letter.content is None:
        return message
    message.headers.update(letter.content.headers)
    message.idempotency_key = letter.content.idempotency_key
    message.failure_count = letter.failure_count
    for failure in letter.failures:
        message.failures.add(
            attempt=failure.attempt,
            error=error(failure.error),
            failed_at=moment(failure.failed_at),
            replaced_payload=failure.replaced_payload if payloads else None,
        )
    if payloads:
        message.payload, message.envelope = letter.content.payload, letter.content.envelope
    else:
        message.payload_hidden = True
    return message


def group(value: Group) -> dead_letters_pb2.DeadLetterGroup:
    return dead_letters_pb2.DeadLetterGroup(
        fingerprint=value.fingerprint,
        count=count(value.count),
        sample_error=error(value.sample_error),
        queues=value.queues,
        first_failed_at=moment(value.first_failed_at),
        last_failed_at=moment(value.last_failed_at),
        histogram=value.histogram,
    )


def letter_filter(filter: DeadLetterFilter) -> dead_letters_pb2.DeadLetterFilter:
    times: dict[str, Any] = {
        "failed_after": moment(filter.failed_after),
        "failed_before": moment(filter.failed_before),
        "failed_within": span(filter.failed_within),
    }
    return dead_letters_pb2.DeadLetterFilter(**(filter.to_json() | times))


def task(progress: TaskStatus) -> redrives_pb2.RedriveTask:
    value, pace = progress.task, progress.pace
    return redrives_pb2.RedriveTask(
        id=value.id,
        state=enum(value.state),
        filter=letter_filter(value.selection.filter),
        limit=value.selection.limit,
        include_parked=value.selection.include_parked,
        unguarded=value.unguarded,
        pace=redrives_pb2.Pace(
            batch_size=pace.batch_size, batch_pause=span(pace.batch_pause), max_rate=pace.max_rate
        ),
        moved=count(value.moved),
        remaining=count(progress.remaining),
        in_flight=count(value.in_flight),
        recovered=count(value.recovered),
        forwarded=count(value.forwarded),
        failed_again=count(value.failed_again),
        parked_left_out=count(value.parked_left_out),
        pause_cause=enum(None if value.is_finished else value.pause_cause),
        detail=progress.detail,
        started_by=value.started_by,
        reason=value.reason,
        started_at=moment(value.started_at),
        finished_at=moment(value.finished_at),
        rate=round(progress.rate, 3),
        time_left=span(progress.time_left and -(-progress.time_left // SECOND) * SECOND),
        leading_error=error(progress.leading_error),
        leading_error_count=count(progress.leading_error_count),
        groups=map(_task_group, progress.groups),
        group_count=count(progress.group_count),
        held=count(value.held),
        taken_back=count(value.taken_back),
        returned_late=count(value.returned_late),
        held_left_out=count(value.held_left_out),
    )


def _task_group(status: GroupStatus) -> redrives_pb2.RedriveGroup:
    value = status.group
    return redrives_pb2.RedriveGroup(
        queue=value.queue,
        fingerprint=value.fingerprint,
        sample_error=error(status.sample_error),
        state=enum(status.state),
        detail=status.detail,
        failing=status.failing,
        moved=count(value.moved),
        remaining=count(status.remaining),
        in_flight=count(value.in_flight),
        held=count(value.held),
        recovered=count(value.recovered),
        forwarded=count(value.forwarded),
        failed_again=count(value.failed_again),
        returned_late=count(value.returned_late),
    )


def outcome(value: Outcome) -> redrives_pb2.RedriveOutcome:
    return redrives_pb2.RedriveOutcome(
        id=value.id,
        result=enum(value.result),
        decided_at=moment(value.decided_at),
        error=error(value.error),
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


def stream(value: Stream) -> streams_pb2.Stream:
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
        error=error(value.error),
    )


def event(value: Event, *, payloads: bool) -> streams_pb2.Event:
    return streams_pb2.Event(
        source=value.source,
        position=value.position,
        name=value.content.name,
        headers=value.content.headers,
        idempotency_key=value.content.idempotency_key,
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
