"""`repair`, `erase` and `note`."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from redrive.client.cli.command import DryRun, Reason, Yes, command
from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.flags.filters import All, LetterFilter
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session
from redrive.text import counted, safe
from redrive.text.records import record

if TYPE_CHECKING:
    from redrive.client import DeadLetterFilter
    from redrive.v1.mending_pb2 import EraseResponse


@command
def repair(
    session: Session,
    filter: LetterFilter,
    program: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- COMMAND", help="Reads a payload, and prints the new one."),
    ] = None,
    all: All = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Undo the latest repair among these letters.")
    ] = False,
    timeout: Annotated[
        str, typer.Option(metavar="SPAN", help="How long the command may take for one letter.")
    ] = "10s",
    reason: Reason = None,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Correct payloads with a command: show samples, ask, then edit.

    redrive repair --queue orders -- jq -c '.currency = "EUR"'

    The letters stay dead until you redrive them, and their originals are kept.

    Exit codes: 0 done, 1 some were left alone, 8 nothing matched.
    """
    from redrive.client.cli.output.repairing import RepairRun

    chosen = filter.fields_for_change(all)
    seconds = parse_span(timeout, "--timeout").total_seconds()
    if bool(program) == undo:
        raise UsageError("give either a command after --, as in `-- jq -c .`, or --undo")
    if not 0 < seconds <= 86_400:
        raise UsageError("--timeout must be above zero and at most a day")
    if program and not shutil.which(program[0]):
        raise UsageError(f"there is no command {program[0]!r}; for a pipeline, use `sh -c '...'`")
    if not (yes or dry_run):
        session.require_terminal()  # Now, not after every payload has been through the command.
    session.require_queue(filter.queue)
    if program:
        run = RepairRun(session, filter, yes=yes, dry_run=dry_run)
        run.run(chosen, program, seconds, reason or "")
    else:
        _undo(session, chosen, reason or "", yes=yes, dry_run=dry_run)


@command
def erase(
    session: Session,
    filter: LetterFilter,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="The same as --id.")] = None,
    all: All = False,
    discarded: Annotated[bool, typer.Option("--discarded", help="Only discarded letters.")] = False,
    reason: Reason = None,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Destroy payloads, headers, errors and history, for good.

    It covers dead, discarded and finished items. Keep what you erase out of --reason.

    Exit codes: 0 done, 1 some were skipped, 8 nothing matched.
    """
    if ids and all:
        raise UsageError("give ids or --all, not both")
    chosen = replace(filter, id=[*(ids or ()), *(filter.id or ())] or None).fields_for_change(all)
    if discarded:
        chosen["discarded"] = True
    session.require_queue(filter.queue)
    letters = session.client.dead_letters
    with searching(session):
        result = letters.erase(dry_run=True, **chosen)
    matched = result.count + result.skipped
    if result.count and not dry_run:
        question = f"Erase {counted(result.count, 'item')}? This cannot be undone."
        session.confirm(question, *_erasure("Would erase", result), yes=yes)
        with searching(session, doing="Erasing"):
            result = letters.erase_previewed(result.preview_token, reason=reason or "")
    session.emit(record(result, without={"preview_token"}) | {"dry_run": dry_run})
    if not matched:
        session.say("Nothing matches.")
        raise typer.Exit(ExitCode.NOTHING_MATCHED)
    session.say(*_erasure("Would erase" if dry_run else "Erased", result))
    if result.skipped and not dry_run:
        raise typer.Exit(ExitCode.ERROR)


@command
def note(
    session: Session,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="From `redrive groups`.")],
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="Viewers can read it.")] = None,
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="About this queue alone.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the note.")] = False,
    reason: Reason = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
) -> None:
    """Write a note on a group, for whoever looks at it next."""
    if bool(text) == clear:
        raise UsageError("give either the note's text or --clear")
    session.require_queue(queue)
    letters = session.client.dead_letters
    written = letters.set_note(group, text or "", queue=queue, reason=reason or "")
    session.emit({"fingerprint": group, "note": record(written) if written else None})
    session.say(f"{'Noted on' if written else 'Cleared the note on'} group {safe(group)}.")
    filter = LetterFilter(group=group, queue=queue)
    if written and not session.json:
        if letters.summary(top=1, **filter.fields()).count:
            session.suggest("See it", "groups", *filter.words())
        else:
            session.say("No dead letter is in that group now. Check its id.", style="yellow")


def _undo(
    session: Session, chosen: "DeadLetterFilter", reason: str, *, yes: bool, dry_run: bool
) -> None:
    letters = session.client.dead_letters
    with searching(session):
        repair_id, count = letters.latest_repair(**chosen)
    if count and not dry_run:
        session.confirm(f"Undo the latest repair, of {counted(count, 'letter')}?", yes=yes)
        with searching(session, doing="Undoing"):
            count = letters.revert(repair_id=repair_id, reason=reason, **chosen)
    session.emit({"count": count, "dry_run": dry_run})
    if not count:
        session.say("No edited dead letters match.")
        raise typer.Exit(ExitCode.NOTHING_MATCHED)
    session.say(f"{'Would put' if dry_run else 'Put'} back {counted(count, 'payload')}.")


def _erasure(verb: str, result: "EraseResponse") -> Iterator[str]:
    yield f"{verb} {counted(result.count, 'item')}."
    if result.dead:
        yield f"  Dead letters among them, whose work will never be done: {result.dead:,}."
    if result.still_in_source:
        yield (
            f"  Parked events whose source may still hold them: {result.still_in_source:,}."
            " Trim the source to delete those."
        )
    if result.skipped:
        yield (
            f"Skipped, because they are pending or running, or have changed: {result.skipped:,}."
            " Erase again once they have ended."
        )
