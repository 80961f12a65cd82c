"""A redrive's counts as columns, a bar and a line."""

from collections import Counter

from rich.text import Text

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
        if counts[name] or (name in _SHOWN_AT_ZERO and name in counts)
    )
