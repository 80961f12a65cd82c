"""Redrive tasks: the progress of one, and a list of them."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.flags.filters import RENAMED_FIELDS, LetterFilter, flag_words
from redrive.client.cli.text import ago, counted, safe, shell_word, span_text
from redrive.client.cli.views.counts import COLUMNS, bar, columns, counts_of, tally
from redrive.client.cli.views.endings import ending, exit_code
from redrive.client.cli.views.groups import part_rows, parts_of
from redrive.client.cli.views.layout import Cell, Indented, Row, rows_with_notes
from redrive.client.cli.views.records import record
from redrive.client.values.hidden import HIDDEN

if TYPE_CHECKING:
    from redrive.client import Task

_STATE_STYLES = {"running": "cyan", "paused": "yellow", "completed": "green", "cancelled": "dim"}
_PARTS_SHOWN = 10
_PARTS_IN_A_LIST = 5
_LONGEST_REMARK = 400
_IDS_NAMED = 3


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
    parts = parts_of(task)
    shown = parts[: most or max(_PARTS_SHOWN, sum(part.needs_attention for part in parts))]
    if shown:
        yield part_rows(task, shown)
    if said := remarks(task, whole=most is None):
        yield Text(said, "yellow")


def standing(task: "Task", most: int | None = None) -> RenderableType:
    gap = [""] if task.group_count else []
    return Group(tally(counts_of(task)), *gap, *by_group(task, most))


def progress(task: "Task") -> RenderableType:
    counts = counts_of(task)
    top = bar(counts).append(f"  {task.moved - task.in_flight:,}/{counts.total():,}")
    if task.rate and task.time_left is not None:
        top.append(f"  {task.rate:,.{0 if task.rate >= 10 else 1}f}/s", "dim")
        top.append(f"  {span_text(task.time_left)} left", "dim")
    # A frame that will be redrawn must fit the screen.
    return Group(top, standing(task, _PARTS_SHOWN if task.state == "running" else None))


def pace_text(task: "Task") -> str:
    pace = record(task.to_message().pace)
    parts = [f"at most {pace['max_rate']:,g} a second" if pace["max_rate"] else "no rate limit"]
    if pace["batch_size"] is not None:
        parts.append(f"{pace['batch_size']:,} a batch")
    if pace["batch_pause"] is not None:
        parts.append(f"{pace['batch_pause']:g}s between batches")
    return ", ".join(parts)


def scope_text(task: "Task") -> str:
    """The task's flags, to read. Some values may be hidden or left out, so never to suggest."""
    flags = _filter_flags(task)
    ids = flags["id"] or []
    words = flag_words(flags | {"id": ids[:_IDS_NAMED]}) or ["--all"]
    words += ["--to-queue", task.to_queue] if task.to_queue else []
    words += ["--limit", str(task.limit)] if task.limit else []
    words += ["--include-parked"] if task.include_parked else []
    more = f" (and {counted(len(ids) - _IDS_NAMED, 'more id')})" if ids[_IDS_NAMED:] else ""
    return " ".join(map(shell_word, words)) + more


def lasting_filter_of(task: "Task") -> LetterFilter | None:
    """None if it would need a value that the server has hidden."""
    given = _filter_flags(task) | {"error": None}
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
        cells: list[Cell] = [
            Text(task.id, "bold"),
            Text(task.state, "red" if fell_short else _STATE_STYLES[task.state]),
            *columns(counts_of(task)),
            f"{ago(task.started_at)} by {task.started_by}",
        ]
        below: list[RenderableType] = []
        if not task.finished:
            below += by_group(task, _PARTS_IN_A_LIST)
        elif said := ending(task) if fell_short else remarks(task):
            below.append(Text(said, "yellow"))
        note = scope_text(task) + (f"  ({task.reason})" if task.reason else "")
        return Row(cells, note, [Indented(each) for each in below])

    return rows_with_notes(["REDRIVE", "STATE", *COLUMNS, "STARTED"], [row(task) for task in tasks])


def _filter_flags(task: "Task") -> dict[str, Any]:
    given = record(task.filter, without={"all", "discarded"})
    for pairs in ("headers", "payload_fields"):
        given[pairs] = [f"{name}={value}" for name, value in given[pairs].items()]
    if seconds := given.pop("failed_within"):
        in_hours = seconds % 3_600 == 0
        given["failed_after"] = f"{seconds / 3_600:.0f}h" if in_hours else f"{seconds:.15g}s"
    flags = {field: flag for flag, field in RENAMED_FIELDS.items()}
    return {flags.get(field, field): value or None for field, value in given.items()}
