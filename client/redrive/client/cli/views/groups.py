"""A guarded redrive's parts, as a table or as lines in a log."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.views.counts import COLUMNS, columns
from redrive.client.cli.views.layout import Indented, Row, rows_with_notes
from redrive.text import safe
from redrive.text.records import choice
from redrive.text.task_parts import Part
from redrive.text.tasks import counts_of

if TYPE_CHECKING:
    from redrive.client import Task

_STATE_STYLES = {
    "held": "bold red",
    "waiting": "yellow",
    "probing": "cyan",
    "flowing": "green",
    "cancelled": "yellow",
    "finished": "dim",
}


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
    message = task.to_message()
    rest = counts_of(message) - counts_of(*shown)
    del rest["taken back"]
    done, failed, left = columns(rest)
    held = any(choice(each, "state") == "held" and each not in shown for each in message.groups)
    others = "Other groups, some of them held" if held else "Other groups"
    return Group(table, Text(f"{others}: {done:,} done, {failed:,} failed, {left:,} left", "dim"))


def part_news(part: Part) -> RenderableType:
    """For a log."""
    return Group(Text.assemble(_state(part), ": ", safe(_name(part))), *_why(part))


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
