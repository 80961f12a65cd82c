"""Shows a redrive's progress until it stops, and says how it ended."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import typer
from rich.live import Live

from redrive.client.cli.exits import ExitCode
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.output.advice import suggest_for_task, suggest_what_is_left
from redrive.client.cli.output.progress_log import ProgressLog
from redrive.client.cli.session import Session
from redrive.client.cli.views import tasks as views
from redrive.client.cli.views.endings import exit_code
from redrive.text import safe
from redrive.text.hidden import headline
from redrive.text.records import record
from redrive.text.tasks import ending

if TYPE_CHECKING:
    from redrive.client import Task

_POLL_SECONDS = 0.5
_ENDING_STYLES = {
    ExitCode.OK: "bold green",
    ExitCode.FAILED_AGAIN: "bold red",
    ExitCode.CANCELLED: "bold",
}


def task_record(task: "Task") -> dict[str, Any]:
    return record(task.to_message())


def follow(
    session: Session,
    task: "Task",
    *,
    await_results: bool = False,
    filter: LetterFilter | None = None,
) -> None:
    """Ends the command with the task's exit code. Ctrl-C leaves the task running.

    `filter` is the one it was started with, which the server hides once it has ended.
    """
    try:
        task = _show(session, task, _snapshots(task, await_results))
    except KeyboardInterrupt:
        session.stderr.print("\nDetached. The redrive goes on without you.")
        session.suggest("Follow it again", "watch", task.id, console=session.stderr)
        for purpose, action in (("Stop it for now", "pause"), ("Or for good", "cancel")):
            if action in task.allowed_actions:
                session.suggest(purpose, action, task.id, console=session.stderr)
        raise
    _conclude(session, task, filter.lasting() if filter else views.lasting_filter_of(task))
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
    if session.json:
        for task in snapshots:
            session.emit(task_record(task))
        return task
    if session.stdout.is_interactive:
        with Live(views.progress(task), console=session.stdout, auto_refresh=False) as live:
            for task in snapshots:
                live.update(views.progress(task), refresh=True)
        return task
    log = ProgressLog()
    for task in snapshots:
        if task.state == "running" or (task.state == "completed" and task.in_flight):
            session.say(*log.news(task))
    session.say("", views.standing(task))
    return task


def _conclude(session: Session, task: "Task", filter: LetterFilter | None) -> None:
    session.explain_hidden(task.to_message())
    style = _ENDING_STYLES.get(exit_code(task), "bold yellow")
    session.say("", ending(task.to_message()), style=style)
    if task.finished and task.failed_again and (error := task.leading_error):
        session.say(f"Most often: {safe(headline(error))}")
    suggest_for_task(session, task)
    if filter and task.finished and not task.in_flight:
        suggest_what_is_left(session, filter)
        if task.to_queue and filter.queue not in (None, task.to_queue):
            # Those that died again now belong to the other queue.
            suggest_what_is_left(session, replace(filter, queue=task.to_queue))
