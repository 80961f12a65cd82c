"""Shows a redrive's progress until it stops, and says how it ended."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer
from rich.live import Live

from redrive.client.cli.exits import ExitCode
from redrive.client.cli.output.advice import suggest_for_task, suggest_what_is_left
from redrive.client.cli.session import Session
from redrive.client.cli.text import counted, safe
from redrive.client.cli.views import tasks as views
from redrive.client.cli.views.layout import headline
from redrive.client.cli.views.records import record

if TYPE_CHECKING:
    from redrive.client import Task

_POLL_SECONDS = 0.5


def task_record(task: "Task") -> dict[str, Any]:
    return record(task.to_message())


def exit_code(task: "Task") -> ExitCode:
    if task.state == "paused":
        return ExitCode.PAUSED
    if task.state == "cancelled":
        return ExitCode.CANCELLED
    if task.in_flight:
        return ExitCode.IN_FLIGHT
    return ExitCode.FAILED_AGAIN if task.failed_again else ExitCode.OK


def follow(session: Session, task: "Task", *, await_results: bool = False) -> None:
    """Ends the command with the task's exit code. Ctrl-C leaves the task running."""
    try:
        task = _show(session, task, _snapshots(task, await_results))
    except KeyboardInterrupt:
        session.stderr.print("\nDetached. The redrive goes on without you.")
        session.suggest("Follow it again", "watch", task.id, console=session.stderr)
        session.suggest("Or stop it", "cancel", task.id, console=session.stderr)
        raise
    _conclude(session, task)
    raise typer.Exit(exit_code(task))


def _snapshots(task: "Task", await_results: bool) -> Iterator["Task"]:
    for snapshot in task.watch(end_on_pause=True):
        yield (task := snapshot)
    # The server ends a watch when the task completes, which an unguarded one does before its
    # results are in.
    while await_results and task.state == "completed" and task.in_flight:
        time.sleep(_POLL_SECONDS)
        if (latest := task.refresh()) != task:
            yield (task := latest)


def _show(session: Session, task: "Task", snapshots: Iterator["Task"]) -> "Task":
    if session.stdout.is_interactive and not session.json:
        with Live(views.progress(task), console=session.stdout, auto_refresh=False) as live:
            for task in snapshots:
                live.update(views.progress(task), refresh=True)
        return task
    last_said = None
    for task in snapshots:
        session.emit(task_record(task))
        lines = [views.tally(task).plain, *filter(None, [views.detail(task)])]
        if lines != last_said:
            session.say(*lines)
        last_said = lines
    return task


def _conclude(session: Session, task: "Task") -> None:
    session.say("")
    match exit_code(task):
        case ExitCode.PAUSED:
            spared = f"{counted(task.remaining, 'letter')} left untouched"
            session.say(
                f"Paused, with {spared}." if task.remaining else "Paused.", style="bold yellow"
            )
        case ExitCode.CANCELLED:
            moved = counted(task.moved, "letter")
            session.say(
                f"Cancelled after moving {moved}. What was moved stays moved.", style="bold"
            )
        case ExitCode.IN_FLIGHT:
            waiting = f"{task.in_flight:,} of {task.moved:,} still in flight"
            session.say(
                f"Every letter has moved, but results are not in: {waiting}.", style="bold yellow"
            )
        case ExitCode.FAILED_AGAIN:
            failed = f"{task.failed_again:,} of {counted(task.moved, 'letter')} failed again"
            session.say(f"Finished, but {failed}.", style="bold red")
            if error := task.leading_error:
                session.say(f"Most often: {safe(headline(error))}")
        case _ if task.forwarded:
            handed = f"{task.recovered:,} recovered, {task.forwarded:,} forwarded to a broker"
            session.say(f"Finished: {handed}.", style="bold green")
        case _:
            session.say(f"All recovered: {counted(task.recovered, 'letter')}.", style="bold green")
    suggest_for_task(session, task)
    if task.finished and not task.in_flight:
        suggest_what_is_left(session)
