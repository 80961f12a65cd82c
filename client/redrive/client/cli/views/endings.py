"""How a redrive ended, or why following it stopped: an exit code and a sentence."""

from typing import TYPE_CHECKING

from redrive.client.cli.exits import ExitCode
from redrive.client.cli.text import counted

if TYPE_CHECKING:
    from redrive.client import Task


def exit_code(task: "Task") -> ExitCode:
    if task.state == "paused":
        return ExitCode.PAUSED
    if task.state == "cancelled":
        return ExitCode.CANCELLED
    if task.in_flight:
        return ExitCode.IN_FLIGHT
    return ExitCode.FAILED_AGAIN if _shortfalls(task) else ExitCode.OK


def ending(task: "Task") -> str:
    """For a task that is not running. It holds no stored text."""
    match exit_code(task):
        case ExitCode.PAUSED:
            amounts = {"held": task.held, "left untouched": task.remaining}
            kept = [f"{counted(n, 'letter')} {how}" for how, n in amounts.items() if n]
            return f"Paused, with {' and '.join(kept)}." if kept else "Paused."
        case ExitCode.CANCELLED:
            amounts = {"still in flight": task.in_flight, "not moved": task.remaining}
            rest = [*_shortfalls(task), *(f"{n:,} {how}" for how, n in amounts.items() if n)]
            moved = f"Cancelled after moving {counted(task.moved, 'letter')}"
            return f"{moved}: {'; '.join(rest)}." if rest else f"{moved}."
        case ExitCode.IN_FLIGHT:
            waiting = f"{task.in_flight:,} of {task.moved:,} still in flight"
            return f"Every letter has moved, but results are not in: {waiting}."
        case ExitCode.FAILED_AGAIN:
            return f"Finished, but {'; '.join(_shortfalls(task))}."
        case _ if task.forwarded:
            handed = f"{task.recovered:,} recovered, {task.forwarded:,} forwarded to a broker"
            return f"Finished: {handed}."
        case _:
            return f"All recovered: {counted(task.recovered, 'letter')}."


def _shortfalls(task: "Task") -> list[str]:
    amounts = [
        (task.failed_again, f"of {counted(task.moved, 'letter')} failed again"),
        (task.returned_late, f"of {task.forwarded:,} forwarded came back late"),
        (task.taken_back, "taken back untried, and left dead or discarded"),
        (task.held_left_out, "left out, held by another redrive"),
    ]
    return [f"{count:,} {what}" for count, what in amounts if count]
