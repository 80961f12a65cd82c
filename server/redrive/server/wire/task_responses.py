"""Writes redrive tasks as messages."""

from collections.abc import Callable
from typing import Any

from redrive.server.wire.responses import count, enum, error, moment, span
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.redrives.group_progress import GroupStatus
from redrive.store.redrives.outcomes import Outcome
from redrive.store.redrives.progress import TaskStatus
from redrive.store.values import SECOND
from redrive.v1 import dead_letters_pb2, redrives_pb2


def letter_filter(filter: DeadLetterFilter) -> dead_letters_pb2.DeadLetterFilter:
    times: dict[str, Any] = {
        "failed_after": moment(filter.failed_after),
        "failed_before": moment(filter.failed_before),
        "failed_within": span(filter.failed_within),
    }
    return dead_letters_pb2.DeadLetterFilter(**(filter.to_json() | times))


def task(progress: TaskStatus, *, errors: bool, searches: bool) -> redrives_pb2.RedriveTask:
    """The flags say whether the caller may see error text, and what the filter searched for."""
    value, pace, filter = progress.task, progress.pace, progress.task.selection.filter
    word: Callable[[str], str] = progress.errors.spelled_out if errors else str
    is_hidden = filter.is_search and (value.is_finished or not searches)
    return redrives_pb2.RedriveTask(
        id=value.id,
        state=enum(value.state),
        filter=letter_filter(filter.with_searches_hidden() if is_hidden else filter),
        filter_hidden=is_hidden,
        to_queue=value.selection.to_queue or "",
        limit=value.selection.limit,
        include_parked=value.selection.include_parked,
        unguarded=value.unguarded,
        pace=redrives_pb2.Pace(
            batch_size=pace.batch_size, batch_pause=span(pace.batch_pause), max_rate=pace.max_rate
        ),
        moved=count(value.moved),
        remaining=count(progress.remaining),
        remaining_known=progress.remaining_known,
        in_flight=count(value.in_flight),
        recovered=count(value.recovered),
        forwarded=count(value.forwarded),
        failed_again=count(value.failed_again),
        parked_left_out=count(value.parked_left_out),
        pause_cause=enum(None if value.is_finished else value.pause_cause),
        detail=word(progress.detail),
        started_by=value.started_by,
        reason=value.reason,
        started_at=moment(value.started_at),
        finished_at=moment(value.finished_at),
        rate=round(progress.rate, 3),
        time_left=span(progress.time_left and -(-progress.time_left // SECOND) * SECOND),
        leading_error=error(progress.errors.leading, errors),
        leading_error_count=count(progress.errors.leading_count),
        groups=[_group(each, word(each.detail), errors) for each in progress.groups],
        group_count=count(progress.group_count),
        held=count(value.held),
        taken_back=count(value.taken_back),
        returned_late=count(value.returned_late),
        held_left_out=count(value.held_left_out),
    )


def _group(status: GroupStatus, detail: str, errors: bool) -> redrives_pb2.RedriveGroup:
    value = status.group
    return redrives_pb2.RedriveGroup(
        queue=value.queue,
        fingerprint=value.fingerprint,
        sample_error=error(status.sample_error, errors),
        state=enum(status.state),
        detail=detail,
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


def outcome(value: Outcome, *, errors: bool) -> redrives_pb2.RedriveOutcome:
    return redrives_pb2.RedriveOutcome(
        id=value.id,
        result=enum(value.result),
        decided_at=moment(value.decided_at),
        error=error(value.error, errors),
        fingerprint=value.fingerprint,
    )
