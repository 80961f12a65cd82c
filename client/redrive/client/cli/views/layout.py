"""Tables that keep ids whole on a narrow terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from redrive.text import safe
from redrive.text.records import moment

if TYPE_CHECKING:
    from google.protobuf.timestamp_pb2 import Timestamp


Cell = str | int | Text
"""A string is stored text, and is made safe. An integer is a count."""


@dataclass(frozen=True, slots=True)
class Row:
    cells: Sequence[Cell]
    note: str = ""
    """Stored text for a line of its own below the cells."""
    below: Sequence[RenderableType] = ()


def since(timestamp: "Timestamp") -> timedelta:
    return datetime.now(UTC) - moment(timestamp)


@dataclass(frozen=True, slots=True)
class Indented:
    """Lines that wrap are indented too. Unlike rich's Padding, it adds no trailing spaces."""

    part: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        narrower = options.update_width(options.max_width - 2)
        for line in console.render_lines(self.part, narrower, pad=False):
            yield from (Segment("  "), *line, Segment.line())


def rows_with_notes(
    titles: Sequence[str], rows: Sequence[Row], *, wrap: bool = False
) -> RenderableType:
    """A long line is cut at its end, or wraps, so ids go first and stored names last."""
    grid = [
        [Text(title, "dim") for title in titles],
        *(list(map(_text, row.cells)) for row in rows),
    ]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*grid, strict=True)]
    lines: list[RenderableType] = []
    for cells, row in zip(grid, [Row(titles), *rows], strict=True):
        for cell, width, sample in zip(cells, widths, rows[0].cells, strict=True):
            cell.align("right" if isinstance(sample, int) else "left", width)
        line = Text("  ", no_wrap=not wrap, overflow="fold" if wrap else "ellipsis").join(cells)
        line.rstrip()
        lines.append(line)
        if row.note:
            lines.append(Text(f"  {safe(row.note)}", no_wrap=True, overflow="ellipsis"))
        lines += row.below
    return Group(*lines)


def table(titles: Sequence[str], rows: Sequence[Sequence[Cell]]) -> RenderableType:
    """A long name folds within its column, so nothing is cut."""
    built = Table(box=None, pad_edge=False, header_style="dim")
    for title, sample in zip(titles, rows[0], strict=True):
        justify_right = isinstance(sample, int)
        built.add_column(
            title,
            justify="right" if justify_right else "left",
            no_wrap=not isinstance(sample, str),
            overflow="fold",
        )
    for row in rows:
        built.add_row(*map(_text, row))
    return built


def facts(pairs: Iterable[tuple[str, Cell]]) -> RenderableType:
    """Labelled values. Those that are empty are left out."""
    built = Table.grid(padding=(0, 2))
    built.add_column(style="dim", no_wrap=True)
    built.add_column(overflow="fold")
    for label, value in pairs:
        if value != "":
            built.add_row(label, _text(value))
    return built


def _text(cell: Cell) -> Text:
    if isinstance(cell, Text):
        return cell
    return Text(f"{cell:,}" if isinstance(cell, int) else safe(cell))
