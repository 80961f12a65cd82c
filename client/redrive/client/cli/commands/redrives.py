"""`start`, and the commands that follow and steer a redrive."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from redrive.client.cli.command import DryRun, Reason, Yes, command, within
from redrive.client.cli.commands.audit import event_record
from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.flags.filters import All, Flags, LetterFilter
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.output.advice import (
    suggest_for_task,
    suggest_what_is_left,
    unfinished_tasks,
)
from redrive.client.cli.output.following import follow, task_record
from redrive.client.cli.output.listing import Limit, page_size, show_entries
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session
from redrive.client.cli.times import ago
from redrive.client.cli.views import letters as letter_views
from redrive.client.cli.views import tasks as views
from redrive.client.errors import AlreadyExistsError, PermissionDeniedError
from redrive.text import counted, safe
from redrive.text.flags import scope_text
from redrive.text.receipt import markdown
from redrive.text.records import record
from redrive.text.tasks import pace_text

if TYPE_CHECKING:
    from redrive.client import DeadLetterFilter, Pace, Task
    from redrive.v1.redrives_pb2 import PreviewRedriveResponse

TaskId = Annotated[str, typer.Argument(metavar="ID", help="From `redrive tasks`.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, without following it.")]


def _pace_flag(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Pace", **more)


@dataclass(frozen=True)
class PaceFlags(Flags):
    rate: Annotated[float | None, _pace_flag("N", "At most this many letters a second.")] = None
    batch_size: Annotated[
        int | None, _pace_flag("N", "Letters moved at once.", callback=within(1, 5_000))
    ] = None
    batch_pause: Annotated[str | None, _pace_flag("SPAN", "The rest between batches.")] = None

    def pace(self) -> "Pace | None":
        from redrive.client import Pace

        if not self.words():
            return None
        # The server would say so too, but only after the operator had answered the question.
        if self.rate is not None and not self.rate >= 0.001:
            raise UsageError("--rate must be at least 0.001 letters a second")
        pause = parse_span(self.batch_pause, "--batch-pause") if self.batch_pause else None
        return Pace(max_rate=self.rate, batch_size=self.batch_size, batch_pause=pause)


@command
def start(
    session: Session,
    filter: LetterFilter,
    pace: PaceFlags,
    all: All = False,
    limit: Annotated[
        int | None, typer.Option(callback=within(1), metavar="N", help="Only the oldest N.")
    ] = None,
    include_parked: Annotated[
        bool, typer.Option("--include-parked", help="Also skipped stream events, out of order.")
    ] = False,
    to_queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="Deliver to this queue, not their own.")
    ] = None,
    unguarded: Annotated[
        bool, typer.Option("--unguarded", help="No canary, and no pause if letters fail.")
    ] = False,
    reason: Reason = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    detach: Detach = False,
) -> None:
    """Redrive dead letters: preview, ask, then show progress.

    Each queue and cause gets a canary. Those that still fail are held while the rest finish, and
    the redrive then pauses. Ctrl-C detaches.

    Exit codes: 0 recovered, 3 some still dead, 4 paused, 5 cancelled, 6 results not in yet,
    8 nothing matched.
    """
    chosen, wanted_pace = filter.fields_for_change(all), pace.pace()
    with searching(session, filter.searches):
        preview = session.client.dead_letters.preview(
            limit=limit, include_parked=include_parked, to_queue=to_queue, **chosen
        )
    session.explain_hidden(preview)
    others = unfinished_tasks(session, filter)
    same_way = (each for each in others if each.to_queue == (to_queue or ""))
    twin = next((each for each in same_way if _covers(each, chosen, limit, include_parked)), None)
    if twin and not dry_run:
        return _join(session, twin, detach)

    shown = [*letter_views.preview(preview), *_caveats(preview, others)]
    where = f" to queue {safe(to_queue)}" if to_queue else ""
    if dry_run or not preview.count:
        session.say(*shown)
        if dry_run:
            session.emit(record(preview, without={"preview_token"}))
            session.say(f"Would redrive {counted(preview.count, 'letter')}{where}.")
        if others and (preview.held_left_out or not dry_run):
            suggest_for_task(session, max(others, key=lambda each: each.held))
        elif not dry_run:
            suggest_what_is_left(session, filter.lasting())
        raise typer.Exit(ExitCode.OK if preview.count else ExitCode.NOTHING_MATCHED)

    how = "with no guard" if unguarded else "a canary first"
    session.confirm(f"Redrive {counted(preview.count, 'letter')}{where}, {how}?", *shown, yes=yes)
    try:
        with searching(session, filter.searches, "Starting"):
            task = session.client.redrives.start(
                preview.preview_token, unguarded=unguarded, pace=wanted_pace, reason=reason or ""
            )
    except AlreadyExistsError as error:
        # Someone else started it while the question was open.
        return _join(session, session.client.redrives.get(error.metadata["task_id"]), detach)
    session.say(f"Started redrive {task.id}.{'' if detach else ' Ctrl-C leaves it running.'}")
    return _follow_or_leave(session, task, detach, filter)


@command
def watch(session: Session, id: TaskId) -> None:
    """Follow a redrive until its results are in, or it pauses.

    Exit codes: 0 recovered, 3 some still dead, 4 paused, 5 cancelled.
    """
    follow(session, session.client.redrives.get(id), await_results=True)


@command
def pause(session: Session, id: TaskId, reason: Reason = None) -> None:
    """Stop a redrive for now, and hold the letters that it has moved."""
    task = session.client.redrives.get(id).pause(reason=reason or "")
    _report(session, task, f"Redrive {task.id} is paused.")


@command
def resume(session: Session, id: TaskId, reason: Reason = None, detach: Detach = False) -> None:
    """Let a paused redrive go on, held letters included, and follow it.

    Exit codes: 0 recovered, 3 some still dead, 4 paused, 5 cancelled, 6 results not in yet.
    """
    before = session.client.redrives.get(id)
    task = before.resume(reason=reason or "")
    news = "Resumed redrive {}." if before.state == "paused" else "Redrive {} is already running."
    session.say(f"{news.format(task.id)}{'' if detach else ' Ctrl-C leaves it running.'}")
    if before.state == "running" and any(each.state == "held" for each in task.groups):
        session.say("Its held groups stay held. To try them now, pause it and then resume.")
    _follow_or_leave(session, task, detach)


@command
def pace(
    session: Session,
    id: TaskId,
    pace: PaceFlags,
    unlimited: Annotated[bool, typer.Option("--unlimited", help="Lift the --rate limit.")] = False,
    reason: Reason = None,
) -> None:
    """Speed a redrive up, or slow it down."""
    wanted = pace.pace()
    if not (wanted or unlimited):
        raise UsageError("give --rate, --batch-size, --batch-pause or --unlimited")
    if unlimited and pace.rate is not None:
        raise UsageError("give --rate or --unlimited, not both")
    task = session.client.redrives.get(id).set_pace(
        wanted, clear_max_rate=unlimited, reason=reason or ""
    )
    _report(session, task, f"The pace is now: {pace_text(task.to_message())}.")


@command
def cancel(session: Session, id: TaskId, reason: Reason = None) -> None:
    """Stop a redrive for good.

    Letters that it has moved stay moved, and workers still get them. To leave the pending ones
    dead, pause a guarded redrive first.
    """
    before = session.client.redrives.get(id)
    task = before.cancel(reason=reason or "")
    outcome = "is cancelled" if task.state == "cancelled" else "had already completed"
    news = [f"Redrive {task.id} {outcome}."]
    if (before.state, task.state) == ("running", "cancelled") and not task.unguarded:
        news.append("Pending letters stay moved, and workers will still get them.")
        news.append("When they should not, pause before you cancel: that leaves them dead.")
    _report(session, task, *news)


@command
def tasks(
    session: Session,
    state: Annotated[
        Literal["running", "paused", "completed", "cancelled"] | None,
        typer.Option(metavar="STATE", help="running, paused, completed or cancelled."),
    ] = None,
    limit: Limit = None,
) -> None:
    """List redrives, newest first."""
    found = session.client.redrives.list(state=state, page_size=page_size(session, limit))
    if newest := show_entries(session, found, limit, task_record, views.task_rows):
        suggest_for_task(session, newest)
    else:
        session.say(f"No {f'{state} ' if state else ''}redrives.")


@command
def receipt(session: Session, id: TaskId) -> None:
    """Print a redrive's story as Markdown, for the ticket."""
    task = session.client.redrives.get(id)
    timeline = None
    with suppress(PermissionDeniedError):
        timeline = list(session.client.audit.list(subject=task.id))[::-1]
    events = None if timeline is None else [event_record(each) for each in timeline]
    session.emit(task_record(task) | {"timeline": events})
    session.stdout.print("\n".join(markdown(task.to_message(), timeline)), soft_wrap=True)


def _caveats(preview: "PreviewRedriveResponse", others: list["Task"]) -> Iterator[str]:
    if not preview.count:
        yield "Nothing to redrive." if preview.held_left_out else "No dead letters match."
    if preview.detail:
        yield safe(preview.detail)
    if preview.parked_left_out:
        parked = counted(preview.parked_left_out, "parked event")
        yield f"Left out, to keep streams in order: {parked}. See --include-parked."
    if preview.held_left_out:
        held = counted(preview.held_left_out, "letter")
        yield f"Left out, because another redrive holds them: {held}."
        yield "They move when it is resumed, and are free again if it is cancelled."
    for task in sorted(others, key=lambda each: -each.held)[:3]:
        holding = f" and holds {task.held:,}" if task.held else ""
        yield f"Redrive {task.id} is {task.state}{holding}: {scope_text(task.to_message())}"


def _covers(
    task: "Task", chosen: "DeadLetterFilter", limit: int | None, include_parked: bool
) -> bool:
    from redrive.client.values.filters import dead_letter_filter

    wanted = (dead_letter_filter(chosen, None), limit, include_parked)
    return (task.filter, task.limit, task.include_parked) == wanted


def _join(session: Session, task: "Task", detach: bool) -> None:
    # On standard error, so that a script's log shows why its flags had no effect.
    session.stderr.print(
        f"Redrive {task.id} is already {task.state} on this filter."
        f"\n{safe(task.started_by)} started it {ago(task.started_at)}."
        " It keeps its own guard and pace."
    )
    _follow_or_leave(session, task, detach and task.state != "paused")


def _follow_or_leave(
    session: Session, task: "Task", detach: bool, filter: LetterFilter | None = None
) -> None:
    if detach:
        session.emit(task_record(task))
        session.say(*views.by_group(task), "")
        suggest_for_task(session, task)
    else:
        follow(session, task, filter=filter)


def _report(session: Session, task: "Task", *news: str) -> None:
    session.emit(task_record(task))
    session.explain_hidden(task.to_message())
    session.say(*news, views.standing(task), "")
    suggest_for_task(session, task)
