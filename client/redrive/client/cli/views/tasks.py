"""Redrive tasks: the progress of one, and a list of them."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.times import ago
from redrive.client.cli.views.counts import COLUMNS, bar, columns, tally
from redrive.client.cli.views.endings import exit_code
from redrive.client.cli.views.groups import part_rows
from redrive.client.cli.views.layout import Cell, Indented, Row, rows_with_notes
from redrive.text import counted, safe, span_text
from redrive.text.flags import filter_flags, flag_words, scope_text
from redrive.text.hidden import HIDDEN
from redrive.text.task_parts import parts_of
from redrive.text.tasks import counts_of, ending

if TYPE_CHECKING:
    from redrive.client import Task

_STATE_STYLES = {"running": "cyan", "paused": "yellow", "completed": "green", "cancelled": "dim"}
_PARTS_SHOWN = 10
_PARTS_IN_A_LIST = 5
_LONGEST_REMARK = 400


def remarks(task: "Task", *, whole: bool = False) -> str:
    """The task's detail, unless it would only repeat the reasons of its groups."""
    reasons = [group.detail for group in task.groups]
    # Groups with a reason are sent first, so if the last has one, others may have been cut off.
    repeats = any(reasons) and (len(reasons) == task.group_count or not reasons[-1])
    detail = safe(task.detail)
    if not whole and len(detail) > _LONGEST_REMARK:
        detail = shorten(detail, _LONGEST_REMARK, placeholder=" ... The receipt has the rest.")
    said = [] if repeats and task.pause_cause != "silence" else [detail]
    if task.parked_left_out:
        said.append(
            f"Moving {counted(task.parked_left_out, 'parked event')} takes --include-parked."
        )
    return " ".join(filter(None, said))


def by_group(task: "Task", most: int | None = None) -> Iterator[RenderableType]:
    """With no `most`, every part that needs attention is shown, however many there are."""
    parts = parts_of(task.to_message())
    shown = parts[: most or max(_PARTS_SHOWN, sum(part.needs_attention for part in parts))]
    if shown:
        yield part_rows(task, shown)
    if said := remarks(task, whole=most is None):
        yield Text(said, "yellow")


def standing(task: "Task", most: int | None = None) -> RenderableType:
    gap = [""] if task.group_count else []
    return Group(tally(counts_of(task.to_message())), *gap, *by_group(task, most))


def progress(task: "Task") -> RenderableType:
    counts = counts_of(task.to_message())
    total = f"{counts.total():,}" if task.remaining_known else "?"
    top = bar(counts).append(f"  {task.moved - task.in_flight:,}/{total}")
    if task.rate and task.time_left is not None:
        top.append(f"  {task.rate:,.{0 if task.rate >= 10 else 1}f}/s", "dim")
        top.append(f"  {span_text(task.time_left)} left", "dim")
    # A frame that will be redrawn must fit the screen.
    return Group(top, standing(task, _PARTS_SHOWN if task.state == "running" else None))


def lasting_filter_of(task: "Task") -> LetterFilter | None:
    """None if it would need a value that the server has hidden."""
    given = filter_flags(task.filter) | {"error": None}
    if task.filter_hidden and any(HIDDEN in word for word in flag_words(given)):
        return None
    try:
        return LetterFilter(**given).lasting()
    except UsageError:
        # The API takes some values that the flags refuse, such as a time in the future.
        return LetterFilter(queue=given["queue"], kind=given["kind"])


def task_rows(tasks: Sequence["Task"]) -> RenderableType:
    def row(task: "Task") -> Row:
        fell_short = exit_code(task) is ExitCode.FAILED_AGAIN
        done, failed, left = columns(counts_of(task.to_message()))
        cells: list[Cell] = [
            Text(task.id, "bold"),
            Text(task.state, "red" if fell_short else _STATE_STYLES[task.state]),
            *(done, failed, left if task.remaining_known else "?"),
            f"{ago(task.started_at)} by {task.started_by}",
        ]
        below: list[RenderableType] = []
        if not task.finished:
            below += by_group(task, _PARTS_IN_A_LIST)
        elif said := ending(task.to_message()) if fell_short else remarks(task):
            below.append(Text(said, "yellow"))
        note = scope_text(task.to_message()) + (f"  ({task.reason})" if task.reason else "")
        return Row(cells, note, [Indented(each) for each in below])

    return rows_with_notes(["REDRIVE", "STATE", *COLUMNS, "STARTED"], [row(task) for task in tasks])
