"""A guarded redrive by group. Groups that share a queue, state and reason are shown as one part."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from redrive.text import counted, without_numbers
from redrive.text.hidden import headline
from redrive.text.records import choice

if TYPE_CHECKING:
    from redrive.v1.redrives_pb2 import RedriveGroup, RedriveTask

# In the order shown: what needs a person comes first.
_STATES = ("held", "waiting", "probing", "flowing", "cancelled", "finished")
_CAUSES_NAMED = 3


@dataclass(frozen=True, slots=True)
class Likeness:
    """What the groups of one part have in common."""

    queue: str
    state: str
    reason: str
    is_broken: bool


@dataclass(frozen=True, slots=True)
class Part:
    likeness: Likeness
    groups: Sequence["RedriveGroup"]
    is_whole_queue: bool

    @property
    def reason(self) -> str:
        largest = self.groups[0].detail
        differ = any(group.detail != largest for group in self.groups)
        return f"For example: {largest}" if differ else largest

    @property
    def needs_attention(self) -> bool:
        return self.likeness.is_broken or bool(self.reason)

    @property
    def extent(self) -> str:
        """How much of its queue it is."""
        causes = sum(bool(group.fingerprint) for group in self.groups)
        if self.is_whole_queue:
            return "whole queue"
        if causes < len(self.groups):
            return f"over {counted(causes, 'cause')}" if causes else "smallest causes"
        return counted(causes, "cause")

    @property
    def causes(self) -> list[str]:
        """Stored text: the largest causes, if the part is broken."""
        if not self.likeness.is_broken:
            return []
        named = [group for group in self.groups if group.fingerprint]
        lines = [
            f"{group.fingerprint}  {headline(group.sample_error)}"
            for group in named[:_CAUSES_NAMED]
        ]
        more = len(named) - len(lines)
        if lines and len(named) < len(self.groups):
            return [*lines, "and many smaller causes"]
        return [*lines, f"and {counted(more, 'more cause')}"] if more else lines


def parts_of(task: "RedriveTask") -> list[Part]:
    groups = sorted(task.groups, key=lambda group: -(group.moved + group.remaining))
    alike: dict[Likeness, list[RedriveGroup]] = defaultdict(list)
    for group in groups:
        alike[_likeness(task, group)].append(group)
    parts_in_queue = Counter(each.queue for each in alike)
    all_listed = len(groups) == task.group_count
    parts = [
        Part(each, members, all_listed and parts_in_queue[each.queue] == 1)
        for each, members in alike.items()
    ]
    return sorted(parts, key=lambda p: (not p.needs_attention, _STATES.index(p.likeness.state)))


def _likeness(task: "RedriveTask", group: "RedriveGroup") -> Likeness:
    state = choice(group, "state")
    if state == "finished":
        is_broken = bool(group.failed_again or group.returned_late or group.failing)
        unfinished = group.remaining or group.in_flight or not group.moved
        if unfinished and choice(task, "state") == "cancelled":
            state = "cancelled"
    else:
        is_broken = group.failing
    return Likeness(group.queue, state, without_numbers(group.detail), is_broken)
