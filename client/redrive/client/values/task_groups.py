"""One group of a guarded task, as it was at one moment."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from redrive.client.values.fields import Choices
from redrive.v1 import redrives_pb2 as messages
from redrive.v1.common_pb2 import Error

GroupState: TypeAlias = Literal["waiting", "probing", "flowing", "held", "finished"]

_STATES = Choices(messages.GroupState, "GROUP_STATE_")


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskGroup:
    """A task's letters that share a queue and the fingerprint they had when it took them."""

    queue: str
    fingerprint: str
    """Empty for the entry that adds up a queue's smallest groups."""
    sample_error: Error | None
    state: GroupState
    detail: str
    """Why it is held or waiting."""
    failing: bool
    """The guard found that its fault is still there."""
    moved: int
    remaining: int
    in_flight: int
    held: int
    recovered: int
    forwarded: int
    failed_again: int
    returned_late: int


def task_group(group: messages.RedriveGroup) -> TaskGroup:
    return TaskGroup(
        queue=group.queue,
        fingerprint=group.fingerprint,
        sample_error=group.sample_error if group.HasField("sample_error") else None,
        state=_STATES.name(group.state),
        detail=group.detail,
        failing=group.failing,
        moved=group.moved,
        remaining=group.remaining,
        in_flight=group.in_flight,
        held=group.held,
        recovered=group.recovered,
        forwarded=group.forwarded,
        failed_again=group.failed_again,
        returned_late=group.returned_late,
    )
