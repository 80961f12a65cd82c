"""`confirm` and `lost`, which end the wait for a letter that was sent to a broker."""

from typing import Annotated

import typer

from redrive.client.cli.command import Reason, Yes, command
from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.output.advice import suggest_for_task, suggest_what_is_left
from redrive.client.cli.session import Session
from redrive.text import counted, safe


@command
def confirm(
    session: Session,
    ids: Annotated[
        list[str],
        typer.Argument(metavar="ID", help="A message's redrive-stamp, up to the first dot."),
    ],
    queue: Annotated[str, typer.Option(metavar="NAME", help="The Redrive queue they are in.")],
) -> None:
    """Say that a broker's consumer handled these letters."""
    count = session.client.confirm(queue, ids)
    session.emit({"count": count})
    session.say(f"Confirmed {counted(count, 'letter')}.")
    if rest := len(set(ids)) - count:
        session.say(f"Passed over {counted(rest, 'id')}: not in that queue, or not forwarded.")


@command
def lost(
    session: Session,
    id: Annotated[
        str | None, typer.Argument(metavar="TASK", help="A redrive, from `redrive tasks`.")
    ] = None,
    letters: Annotated[
        list[str] | None,
        typer.Option("--letter", metavar="ID", help="In place of a redrive. May be repeated."),
    ] = None,
    reason: Reason = None,
    yes: Yes = False,
) -> None:
    """Make forwarded letters dead again, when their consumer died with them.

    It takes the letters that a redrive sent to a broker and has not heard of since. Nothing is
    taken out of the broker: one that is still waiting or running there runs twice if redriven.

    Exit codes: 0 done, 8 no such letter.
    """
    if bool(id) == bool(letters):
        raise UsageError("give a redrive's id or --letter")
    task = session.client.redrives.get(id) if id else None
    ids = [each.id for each in task.outcomes(result="in_flight")] if task else letters or []

    def ask(unheard_of: list[str]) -> bool:
        session.confirm(
            f"Make {counted(len(unheard_of), 'letter')} dead again?",
            *([safe(task.detail)] if task and task.detail else []),
            "A letter that is still queued, running or waiting for a retry will run twice if"
            " redriven.",
            yes=yes,
        )
        return True

    count = len(session.client.dead_letters.mark_lost(ids, confirm=ask, reason=reason or ""))
    session.emit({"count": count})
    if not count:
        session.say("No such letter is waiting for a broker's consumer.")
        raise typer.Exit(ExitCode.NOTHING_MATCHED)
    session.say(f"Made {counted(count, 'letter')} dead again.", "")
    if task and not task.finished:
        suggest_for_task(session, task)
    else:
        suggest_what_is_left(session)
