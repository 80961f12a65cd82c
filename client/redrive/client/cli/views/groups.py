"""A guarded redrive by group. Groups that share a queue, state and reason are shown as one part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.text import counted, safe, without_numbers
from redrive.client.cli.views.counts import COLUMNS, columns, counts_of
from redrive.client.cli.views.layout import Indented, Row, headline, rows_with_notes

if TYPE_CHECKING:
    from redrive.client import Task, TaskGroup

# In the order shown: what needs a person comes first.
_STATE_STYLES = {
    "held": "bold red",
    "waiting": "yellow",
    "probing": "cyan",
    "flowing": "green",
    "cancelled": "yellow",
    "finished": "dim",
}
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
    groups: Sequence["TaskGroup"]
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
            f"{group.fingerprint}  {headline(group.sample_error) if group.sample_error else ''}"
            for group in named[:_CAUSES_NAMED]
        ]
        more = len(named) - len(lines)
        if lines and len(named) < len(self.groups):
            return [*lines, "and many smaller causes"]
        return [*lines, f"and {counted(more, 'more cause')}"] if more else lines


def parts_of(task: "Task") -> list[Part]:
    groups = sorted(task.groups, key=lambda group: -(group.moved + group.remaining))
    alike: dict[Likeness, list[TaskGroup]] = defaultdict(list)
    for group in groups:
        alike[_likeness(task, group)].append(group)
    parts_in_queue = Counter(each.queue for each in alike)
    all_listed = len(groups) == task.group_count
    parts = [
        Part(each, members, all_listed and parts_in_queue[each.queue] == 1)
        for each, members in alike.items()
    ]
    order = list(_STATE_STYLES)
    return sorted(parts, key=lambda p: (not p.needs_attention, order.index(p.likeness.state)))


def part_rows(task: "Task", parts: Sequence[Part]) -> RenderableType:
    """A table of these parts, and a line for whatever else the task holds."""
    rows = [
        Row([_state(part), *columns(counts_of(*part.groups)), _name(part)], below=[*_why(part)])
        for part in parts
    ]
    table = rows_with_notes(["STATE", *COLUMNS, "QUEUE"], rows, wrap=True)
    shown = [group for part in parts for group in part.groups]
    if len(shown) == task.group_count:
        return table
    rest = counts_of(task) - counts_of(*shown)
    del rest["taken back"]
    done, failed, left = columns(rest)
    held = any(group.state == "held" and group not in shown for group in task.groups)
    others = "Other groups, some of them held" if held else "Other groups"
    return Group(table, Text(f"{others}: {done:,} done, {failed:,} failed, {left:,} left", "dim"))


def part_news(part: Part) -> RenderableType:
    """For a log."""
    return Group(Text.assemble(_state(part), ": ", safe(_name(part))), *_why(part))


def _likeness(task: "Task", group: "TaskGroup") -> Likeness:
    state: str = group.state
    if state == "finished":
        is_broken = bool(group.failed_again or group.returned_late or group.failing)
        if task.state == "cancelled" and (group.remaining or group.in_flight or not group.moved):
            state = "cancelled"
    else:
        is_broken = group.failing
    return Likeness(group.queue, state, without_numbers(group.detail), is_broken)


def _state(part: Part) -> Text:
    state = part.likeness.state
    return Text(state, "bold red" if part.likeness.is_broken else _STATE_STYLES[state])


def _name(part: Part) -> str:
    first, *others = part.groups
    if first.fingerprint and not (others or part.is_whole_queue or part.causes):
        return f"{first.queue} (cause {first.fingerprint})"
    return f"{first.queue} ({part.extent})"


def _why(part: Part) -> Iterator[RenderableType]:
    for cause in part.causes:
        yield Text(f"  {safe(cause)}".rstrip(), no_wrap=True, overflow="ellipsis")
    if part.reason:
        yield Indented(Text(safe(part.reason), "yellow"))
