"""A redrive task: an immutable snapshot, with the calls that steer and follow it."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, Literal, TypeAlias

from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.calls.operations import Mode, iteration, operation, pages, unary
from redrive.client.calls.plans import Emit, Listing, Plan, ReopeningStream, first_message, repeat
from redrive.client.calls.transports import AsyncTransport, SyncTransport
from redrive.client.values.fields import Choices, Span, duration, seconds
from redrive.client.values.task_groups import TaskGroup, task_group
from redrive.v1 import redrives_pb2 as messages
from redrive.v1.common_pb2 import Error
from redrive.v1.dead_letters_pb2 import DeadLetterFilter

TaskState: TypeAlias = Literal["running", "paused", "completed", "cancelled"]
PauseCause: TypeAlias = Literal["operator", "failing", "silence"]
TaskResult: TypeAlias = Literal["in_flight", "recovered", "forwarded", "failed_again"]

STATES = Choices(messages.RedriveState, "REDRIVE_STATE_")
_PAUSE_CAUSES = Choices(messages.PauseCause, "PAUSE_CAUSE_")
_RESULTS = Choices(messages.RedriveResult, "REDRIVE_RESULT_")


@dataclass(frozen=True, slots=True, kw_only=True)
class Pace:
    """How fast a task moves letters. `max_rate` is in letters a second."""

    batch_size: int | None = None
    batch_pause: Span | None = None
    max_rate: float | None = None


@dataclass(frozen=True, kw_only=True)
class BaseTask(Generic[Mode]):
    """A redrive as it was at one moment. Its methods return newer snapshots.

    Always, moved = in_flight + recovered + forwarded + failed_again.
    """

    id: str
    state: TaskState
    moved: int
    remaining: int
    remaining_known: bool
    """False while a filter that takes a long scan has not been counted."""
    in_flight: int
    recovered: int
    forwarded: int
    failed_again: int
    held: int
    """Of the letters in flight, those that are dead and reserved until a resume."""
    returned_late: int
    """Of the letters forwarded, those that came back after their watch."""
    taken_back: int
    """Held letters that were discarded or left dead untried. They do not count as moved."""
    to_queue: str = field(repr=False)
    """Empty when each letter goes back to its own queue."""
    filter_hidden: bool = field(repr=False)
    """The values that `filter` searched for read "(hidden)"."""
    pause_cause: PauseCause | None
    detail: str
    rate: float = field(repr=False)
    time_left: timedelta | None = field(repr=False)
    leading_error_count: int = field(repr=False)
    limit: int | None = field(repr=False)
    unguarded: bool = field(repr=False)
    pace: Pace = field(repr=False)
    include_parked: bool = field(repr=False)
    parked_left_out: int = field(repr=False)
    held_left_out: int = field(repr=False)
    group_count: int = field(repr=False)
    allowed_actions: tuple[str, ...] = field(repr=False, compare=False)
    """What the caller may do to it, such as "resume"."""
    reason: str = field(repr=False)
    started_by: str = field(repr=False)
    started_at: datetime = field(repr=False)
    finished_at: datetime | None = field(repr=False)
    joined: bool = field(repr=False, compare=False)
    """The call that returned this snapshot found the task already there."""
    _encoded: bytes = field(repr=False, compare=False)
    _transport: Mode = field(repr=False, compare=False)

    @property
    def finished(self) -> bool:
        return self.state in ("completed", "cancelled")

    @property
    def filter(self) -> DeadLetterFilter:
        return self.to_message().filter

    @property
    def groups(self) -> tuple[TaskGroup, ...]:
        """At most 100 of its `group_count`, those that need attention first. Empty if unguarded."""
        return tuple(map(task_group, self.to_message().groups))

    @property
    def leading_error(self) -> Error | None:
        """The commonest error among the letters that failed again, or are held after a failure."""
        message = self.to_message()
        return message.leading_error if message.HasField("leading_error") else None

    def to_message(self) -> messages.RedriveTask:
        """A fresh copy of the message that this snapshot was read from."""
        return messages.RedriveTask.FromString(self._encoded)

    @operation
    def refresh(self) -> "Plan[BaseTask[Mode]]":
        """Reads the task again."""
        return get_task(self._transport, self.id)

    @iteration
    def watch(
        self, *, end_on_pause: bool = False, reconnect_for: Span = 300
    ) -> "Listing[BaseTask[Mode]]":
        """Yields a snapshot now, on each change and at least every 10 s, until the task ends.

        It waits for an unreachable server for up to `reconnect_for`. Leaving the loop does not
        cancel the task.
        """
        watch = _Watch(self._transport, self.id, end_on_pause, seconds(reconnect_for))
        while not watch.ended:
            yield Emit([(yield from watch.next_snapshot())])

    @operation
    def wait(
        self, *, end_on_pause: bool = True, reconnect_for: Span = 300
    ) -> "Plan[BaseTask[Mode]]":
        """Returns the task once it has ended or, by default, paused."""
        watch = _Watch(self._transport, self.id, end_on_pause, seconds(reconnect_for))
        while True:
            task = yield from watch.next_snapshot()
            if watch.ended:
                return task

    @operation
    def cancel(self, *, reason: str = "") -> "Plan[BaseTask[Mode]]":
        """Stops the task for good. Held letters stay dead, and other moved letters stay moved."""
        request = messages.CancelRequest(id=self.id, reason=reason)
        return _call_for_task(
            self._transport, self._transport.recovery.Cancel, request, repeatable=True
        )

    @operation
    def pause(self, *, reason: str = "") -> "Plan[BaseTask[Mode]]":
        """Stops the task until it is resumed. A guarded one holds its pending letters too."""
        request = messages.PauseRedriveRequest(id=self.id, reason=reason)
        method = self._transport.recovery.PauseRedrive
        return _call_for_task(self._transport, method, request, repeatable=True)

    @operation
    def resume(self, *, reason: str = "") -> "Plan[BaseTask[Mode]]":
        """Lets a paused task go on. A guarded one sends new canaries, and takes up held letters."""
        request = messages.ResumeRedriveRequest(id=self.id, reason=reason)
        method = self._transport.recovery.ResumeRedrive
        # A repeat could undo a pause that the guard made in between.
        return _call_for_task(self._transport, method, request, repeatable=False)

    @operation
    def set_pace(
        self, pace: Pace | None = None, *, clear_max_rate: bool = False, reason: str = ""
    ) -> "Plan[BaseTask[Mode]]":
        """Changes the fields that `pace` gives; `clear_max_rate` lifts the rate limit."""
        request = messages.UpdateRedriveRequest(
            id=self.id, pace=pace_message(pace), clear_max_rate=clear_max_rate, reason=reason
        )
        method = self._transport.recovery.UpdateRedrive
        return _call_for_task(self._transport, method, request, repeatable=False)

    @iteration
    def outcomes(
        self, *, result: TaskResult | None = None, page_size: int = MAX_ENTRIES
    ) -> Listing[messages.RedriveOutcome]:
        """Iterates over what became of each letter that the task moved."""
        request = messages.ListRedriveOutcomesRequest(
            id=self.id, result=_RESULTS.number(result, "result"), page_size=page_size
        )
        method = self._transport.recovery.ListRedriveOutcomes
        return pages(self._transport, method, request, lambda page: page.outcomes)


Task: TypeAlias = BaseTask[SyncTransport]
AsyncTask: TypeAlias = BaseTask[AsyncTransport]


class _Watch(Generic[Mode]):
    def __init__(self, transport: Mode, id: str, end_on_pause: bool, reconnect_for: float) -> None:
        self._transport = transport
        self._end_on_pause = end_on_pause
        request = messages.WatchRedriveRequest(id=id, end_on_pause=end_on_pause)
        self._stream = ReopeningStream(transport.recovery.WatchRedrive, request, reconnect_for)
        self.ended = False

    def next_snapshot(self) -> Plan[BaseTask[Mode]]:
        task = snapshot(self._transport, (yield from self._stream.next_message()).task)
        self.ended = task.finished or (self._end_on_pause and task.state == "paused")
        return task


def start_task(transport: Mode, request: messages.RedriveRequest) -> Plan[BaseTask[Mode]]:
    request.detach = True
    # With an id, a repeat returns the first task even if that has already ended.
    request.request_id = request.request_id or str(uuid.uuid4())
    response = yield from repeat(
        lambda: first_message(transport.recovery.Redrive, request), transport.settings.retry_for
    )
    return snapshot(transport, response.task, joined=response.joined)


def get_task(transport: Mode, id: str) -> Plan[BaseTask[Mode]]:
    request = messages.GetRedriveRequest(id=id)
    return _call_for_task(transport, transport.recovery.GetRedrive, request, repeatable=True)


def _call_for_task(
    transport: Mode, method: Any, request: object, *, repeatable: bool
) -> Plan[BaseTask[Mode]]:
    response = yield from unary(transport, method, request, repeatable=repeatable)
    return snapshot(transport, response.task)


def snapshot(
    transport: Mode, task: messages.RedriveTask, *, joined: bool = False
) -> BaseTask[Mode]:
    pace = task.pace
    return BaseTask(
        id=task.id,
        state=STATES.name(task.state),
        moved=task.moved,
        remaining=task.remaining,
        remaining_known=task.remaining_known or not task.HasField("remaining_known"),
        in_flight=task.in_flight,
        recovered=task.recovered,
        forwarded=task.forwarded,
        failed_again=task.failed_again,
        held=task.held,
        returned_late=task.returned_late,
        taken_back=task.taken_back,
        to_queue=task.to_queue,
        filter_hidden=task.filter_hidden,
        pause_cause=_PAUSE_CAUSES.name(task.pause_cause),
        detail=task.detail,
        rate=task.rate,
        time_left=task.time_left.ToTimedelta() if task.HasField("time_left") else None,
        leading_error_count=task.leading_error_count,
        limit=task.limit if task.HasField("limit") else None,
        unguarded=task.unguarded,
        pace=Pace(
            batch_size=pace.batch_size if pace.HasField("batch_size") else None,
            batch_pause=pace.batch_pause.ToTimedelta() if pace.HasField("batch_pause") else None,
            max_rate=pace.max_rate if pace.HasField("max_rate") else None,
        ),
        include_parked=task.include_parked,
        parked_left_out=task.parked_left_out,
        held_left_out=task.held_left_out,
        group_count=task.group_count,
        allowed_actions=tuple(task.allowed_actions),
        reason=task.reason,
        started_by=task.started_by,
        started_at=task.started_at.ToDatetime(UTC),
        finished_at=task.finished_at.ToDatetime(UTC) if task.HasField("finished_at") else None,
        joined=joined,
        _encoded=task.SerializeToString(),
        _transport=transport,
    )


def pace_message(pace: Pace | None) -> messages.Pace | None:
    if pace is None:
        return None
    return messages.Pace(
        batch_size=pace.batch_size,
        batch_pause=duration(pace.batch_pause, "batch_pause"),
        max_rate=pace.max_rate,
    )
