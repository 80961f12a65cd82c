"""Redrive tasks: the bar, the counts, and a list of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.flags.names import flag_for
from redrive.client.cli.text import ago, safe, shell_word, span_text
from redrive.client.cli.views.layout import Cell, Row, rows_with_notes
from redrive.client.cli.views.records import record

if TYPE_CHECKING:
    from redrive.client import Task

# Each result has its own shade as well as its own colour, for terminals that show none.
_SEGMENTS = (
    ("recovered", "█", "green"),
    ("forwarded", "▇", "cyan"),
    ("failed_again", "▓", "red"),
    ("in_flight", "▒", "yellow"),
    ("remaining", "░", "dim"),
)
_STATE_STYLES = {"running": "cyan", "paused": "yellow", "completed": "green", "cancelled": "dim"}
_LABELS = {"failed_again": "failed again", "in_flight": "in flight", "remaining": "not moved"}
_BAR_WIDTH = 44


def bar(task: "Task") -> Text:
    counts = [getattr(task, name) for name, _, _ in _SEGMENTS]
    # One failure among a million still gets a cell.
    cells = [count and max(count * _BAR_WIDTH // sum(counts), 1) for count in counts]
    cells[cells.index(max(cells)) if any(cells) else -1] += _BAR_WIDTH - sum(cells)
    parts = zip(_SEGMENTS, cells, strict=True)
    return Text.assemble(*((shade * width, style) for (_, shade, style), width in parts))


def tally(task: "Task") -> Text:
    return Text(", ").join(
        Text(f"{count:,} {_LABELS.get(name, name)}", style if count else "dim")
        for name, _, style in _SEGMENTS
        if (count := getattr(task, name)) or name != "forwarded"
    )


def detail(task: "Task") -> str:
    return safe(task.detail.replace("Set include_parked", "Use --include-parked"))


def progress(task: "Task") -> RenderableType:
    total = task.moved + task.remaining
    top = bar(task).append(f"  {task.moved - task.in_flight:,}/{total:,}")
    if task.rate and task.time_left is not None:
        top.append(f"  {task.rate:,.{0 if task.rate >= 10 else 1}f}/s", "dim")
        top.append(f"  {span_text(task.time_left)} left", "dim")
    return Group(top, tally(task), *([Text(detail(task), "yellow")] if task.detail else []))


def pace_text(task: "Task") -> str:
    pace = record(task.to_message().pace)
    parts = [f"at most {pace['max_rate']:,g} a second" if pace["max_rate"] else "no rate limit"]
    if pace["batch_size"] is not None:
        parts.append(f"{pace['batch_size']:,} a batch")
    if pace["batch_pause"] is not None:
        parts.append(f"{pace['batch_pause']:g}s between batches")
    return ", ".join(parts)


def scope_text(task: "Task") -> str:
    """The flags that would start the task again."""
    given = record(task.filter)
    if seconds := given.pop("failed_within"):
        in_hours = seconds % 3_600 == 0
        given["failed_within"] = f"{seconds / 3_600:.0f}h" if in_hours else f"{seconds:.15g}s"
    headers = [("headers", f"{name}={value}") for name, value in given.pop("headers").items()]
    words = [
        word
        for field, value in (*given.items(), *headers)
        if isinstance(value, str)
        for word in (flag_for(field), value)
    ] or ["--all"]
    words += ["--limit", str(task.limit)] if task.limit else []
    words += ["--include-parked"] if task.include_parked else []
    return " ".join(map(shell_word, words))


def task_rows(tasks: Sequence["Task"]) -> RenderableType:
    def row(task: "Task") -> Row:
        cells: list[Cell] = [
            Text(task.id, "bold"),
            Text(task.state, _STATE_STYLES[task.state]),
            task.recovered + task.forwarded,
            task.failed_again,
            task.in_flight + task.remaining,
            f"{ago(task.started_at)} by {task.started_by}",
        ]
        return Row(
            cells, scope_text(task) + (f"  ({task.reason})" if task.reason else ""), detail(task)
        )

    titles = ["REDRIVE", "STATE", "DONE", "FAILED", "LEFT", "STARTED"]
    return rows_with_notes(titles, [row(task) for task in tasks])
