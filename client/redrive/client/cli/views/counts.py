"""Where a redrive's letters are, counted so that each is in one place."""

from collections import Counter
from typing import TYPE_CHECKING

from rich.text import Text

if TYPE_CHECKING:
    from redrive.client import Task, TaskGroup

# Each place has a shade in the bar as well as a colour, for terminals that show none.
_LOOKS = {
    "recovered": ("█", "green"),
    "forwarded": ("▇", "cyan"),
    "failed again": ("▓", "red"),
    "returned late": ("▓", "red"),
    "held": ("▚", "magenta"),
    "in flight": ("▒", "yellow"),
    "taken back": ("░", "yellow"),
    "not moved": ("░", "dim"),
}
_SHOWN_AT_ZERO = ("recovered", "failed again", "in flight", "not moved")
_BAR_WIDTH = 44

COLUMNS = ("DONE", "FAILED", "LEFT")


def counts_of(*parts: "Task | TaskGroup") -> Counter[str]:
    """The API counts held letters as in flight too, and late returns as forwarded."""
    counts: Counter[str] = Counter()
    for part in parts:
        counts["recovered"] += part.recovered
        counts["forwarded"] += part.forwarded - part.returned_late
        counts["failed again"] += part.failed_again
        counts["returned late"] += part.returned_late
        counts["held"] += part.held
        counts["in flight"] += part.in_flight - part.held
        counts["taken back"] += getattr(part, "taken_back", 0)
        counts["not moved"] += part.remaining
    return counts


def columns(counts: Counter[str]) -> tuple[int, int, int]:
    done = counts["recovered"] + counts["forwarded"]
    failed = counts["failed again"] + counts["returned late"]
    return done, failed, counts.total() - done - failed


def bar(counts: Counter[str]) -> Text:
    # One failure among a million still gets a cell.
    cells = [
        counts[name] and max(counts[name] * _BAR_WIDTH // counts.total(), 1) for name in _LOOKS
    ]
    cells[cells.index(max(cells)) if any(cells) else -1] += _BAR_WIDTH - sum(cells)
    parts = zip(_LOOKS.values(), cells, strict=True)
    return Text.assemble(*((shade * width, style) for (shade, style), width in parts))


def tally(counts: Counter[str]) -> Text:
    return Text(", ").join(
        Text(f"{counts[name]:,} {name}", style if counts[name] else "dim")
        for name, (_, style) in _LOOKS.items()
        if counts[name] or name in _SHOWN_AT_ZERO
    )
