"""Where a redrive's letters are, and how it ended."""

from collections import Counter
from typing import TYPE_CHECKING

from redrive.text import counted
from redrive.text.records import choice, record

if TYPE_CHECKING:
    from redrive.v1.redrives_pb2 import RedriveGroup, RedriveTask


def counts_of(*parts: "RedriveTask | RedriveGroup") -> Counter[str]:
    """The API counts held letters as in flight too, and late returns as forwarded.

    It has no "not moved" while those are uncounted.
    """
    counts: Counter[str] = Counter()
    for part in parts:
        counts["recovered"] += part.recovered
        counts["forwarded"] += part.forwarded - part.returned_late
        counts["failed again"] += part.failed_again
        counts["returned late"] += part.returned_late
        counts["held"] += part.held
        counts["in flight"] += part.in_flight - part.held
        counts["taken back"] += getattr(part, "taken_back", 0)
        if is_counted(part):
            counts["not moved"] += part.remaining
    return counts


def is_counted(part: "RedriveTask | RedriveGroup") -> bool:
    """A server from before `remaining_known` always counts."""
    return getattr(part, "remaining_known", True) or not part.HasField("remaining_known")  # type: ignore[arg-type]


def ending(task: "RedriveTask") -> str:
    """For a task that is not running. It holds no stored text."""
    state, remaining = choice(task, "state"), counts_of(task)["not moved"]
    if state == "paused":
        amounts = {"held": task.held, "left untouched": remaining}
        kept = [f"{counted(n, 'letter')} {how}" for how, n in amounts.items() if n]
        return f"Paused, with {' and '.join(kept)}." if kept else "Paused."
    if state == "cancelled":
        amounts = {"still in flight": task.in_flight, "not moved": remaining}
        rest = [*shortfalls(task), *(f"{n:,} {how}" for how, n in amounts.items() if n)]
        moved = f"Cancelled after moving {counted(task.moved, 'letter')}"
        return f"{moved}: {'; '.join(rest)}." if rest else f"{moved}."
    if task.in_flight:
        waiting = f"{task.in_flight:,} of {task.moved:,} still in flight"
        return f"Every letter has moved, but results are not in: {waiting}."
    if missed := shortfalls(task):
        return f"Finished, but {'; '.join(missed)}."
    if task.forwarded:
        return f"Finished: {task.recovered:,} recovered, {task.forwarded:,} forwarded to a broker."
    return f"All recovered: {counted(task.recovered, 'letter')}."


def shortfalls(task: "RedriveTask") -> list[str]:
    amounts = [
        (task.failed_again, f"of {counted(task.moved, 'letter')} failed again"),
        (task.returned_late, f"of {task.forwarded:,} forwarded came back late"),
        (task.taken_back, "taken back untried, and left dead or discarded"),
        (task.held_left_out, "left out, held by another redrive"),
    ]
    return [f"{count:,} {what}" for count, what in amounts if count]


def pace_text(task: "RedriveTask") -> str:
    pace = record(task.pace)
    parts = [f"at most {pace['max_rate']:,g} a second" if pace["max_rate"] else "no rate limit"]
    if pace["batch_size"] is not None:
        parts.append(f"{pace['batch_size']:,} a batch")
    if pace["batch_pause"] is not None:
        parts.append(f"{pace['batch_pause']:g}s between batches")
    return ", ".join(parts)
