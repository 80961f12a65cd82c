"""How a redrive ended, or why following it stopped, as an exit code."""

from typing import TYPE_CHECKING

from redrive.client.cli.exits import ExitCode
from redrive.text.tasks import shortfalls

if TYPE_CHECKING:
    from redrive.client import Task


def exit_code(task: "Task") -> ExitCode:
    if task.state == "paused":
        return ExitCode.PAUSED
    if task.state == "cancelled":
        return ExitCode.CANCELLED
    if task.in_flight:
        return ExitCode.IN_FLIGHT
    return ExitCode.FAILED_AGAIN if shortfalls(task.to_message()) else ExitCode.OK
