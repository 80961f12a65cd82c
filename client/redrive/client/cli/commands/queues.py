"""`status` and `queues`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import RenderableType
from rich.text import Text

from redrive.client.cli.command import Reason, command, within
from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.output.advice import (
    may,
    positional,
    suggest_for_task,
    suggest_what_is_left,
    unfinished_tasks,
)
from redrive.client.cli.output.following import task_record
from redrive.client.cli.output.listing import SCREENFUL, Limit, show_entries
from redrive.client.cli.output.stuck_work import StuckWork
from redrive.client.cli.session import Session
from redrive.client.cli.times import ago
from redrive.client.cli.views.layout import facts, table
from redrive.client.cli.views.tasks import task_rows
from redrive.client.errors import PermissionDeniedError
from redrive.text import counted
from redrive.text.records import choice, moment, record

if TYPE_CHECKING:
    from redrive.client import Task
    from redrive.v1.queues_pb2 import Queue

_TOTALS = (
    "dead",
    "blocked_streams",
    "pending",
    "processing",
    "discarded",
    "erased",
    "redriven_failing",
)


def _setting(metavar: str | None, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel="Change a queue", **more
    )


@command
def status(
    session: Session,
    running_over: Annotated[
        str, typer.Option(metavar="SPAN", help="Name the work that has run for longer.")
    ] = "1m",
) -> None:
    """Is anything wrong? Dead letters, stuck work and redrives."""
    over = parse_span(running_over, "--running-over")
    queues = list(session.queues)
    stuck = StuckWork(session, queues, over)
    unfinished = unfinished_tasks(session)
    totals = {name: sum(getattr(each.counts, name) for each in queues) for name in _TOTALS}
    session.emit(
        totals
        | {"queues": [record(each) for each in queues]}
        | {"unfinished_redrives": [task_record(each) for each in unfinished]}
        | stuck.record()
    )
    if session.json:
        return
    tasks = [*unfinished, *_ended_without_results(session)]
    in_flight = sum(each.in_flight - each.held for each in tasks)
    lines = [*_verdict(totals, in_flight), *stuck.verdict(running_over)]
    session.say(*lines or [Text("Nothing is dead or blocked.", "bold green")])
    queues.sort(key=_worst_first)
    if queues:
        session.say("", _counts_view(queues[:SCREENFUL]))
    if len(queues) > SCREENFUL:
        session.say(f"and {len(queues) - SCREENFUL:,} more: see `redrive queues`", style="dim")
    if running := stuck.view():
        session.say("", running)
    if tasks:
        session.say("", task_rows(tasks[:SCREENFUL]))
        session.explain_hidden(*(each.to_message() for each in tasks[:SCREENFUL]))
    if totals["dead"] or totals["blocked_streams"] or tasks or stuck:
        session.say("")
        suggest_what_is_left(session)
        stuck.suggest()
    for task in tasks[:1]:
        suggest_for_task(session, task)


@command
def queues(
    session: Session,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="One queue.")] = None,
    limit: Limit = None,
    paused: Annotated[
        bool | None, _setting(None, "Stop or restart deliveries.", "--pause/--resume")
    ] = None,
    max_attempts: Annotated[
        int | None, _setting("N", "Attempts before work dies.", callback=within(1))
    ] = None,
    backoff_initial: Annotated[str | None, _setting("SPAN", "The first wait.")] = None,
    backoff_max: Annotated[str | None, _setting("SPAN", "The longest wait.")] = None,
    stream_failure: Annotated[
        Literal["block", "park", "retry_forever"] | None,
        _setting("POLICY", "block, park or retry_forever."),
    ] = None,
    create: Annotated[bool, _setting(None, "Make the queue if it is new.", "--create")] = False,
    reason: Reason = None,
) -> None:
    """List queues, or show or change one."""
    given: dict[str, Any] = {
        "paused": paused,
        "max_attempts": max_attempts,
        "backoff_initial": backoff_initial and parse_span(backoff_initial, "--backoff-initial"),
        "backoff_max": backoff_max and parse_span(backoff_max, "--backoff-max"),
        "stream_failure": stream_failure,
    }
    is_change = create or any(value is not None for value in given.values())
    if name is None:
        if is_change:
            raise UsageError("name the queue to change, as in `redrive queues payments --pause`")
        if not show_entries(session, session.client.queues.list(), limit, record, _counts_view):
            session.say("No queues yet. One exists from its first use.")
        suggest_what_is_left(session)
        return
    if is_change and not create:
        # Otherwise a mistyped name would pause a new, empty queue and report success.
        session.require_queue(name)
    known = session.client.queues
    queue = known.update(name, reason=reason or "", **given) if is_change else known.get(name)
    session.emit(record(queue))
    session.say(_queue_view(queue), "")
    suggest_what_is_left(session, LetterFilter(queue=name))
    if queue.paused and may(session, "update", name):
        session.suggest("Restart deliveries", "queues", "--resume", *positional(name))


def _ended_without_results(session: Session) -> list["Task"]:
    """A cancelled or unguarded redrive ends while workers may still be failing its letters."""
    with suppress(PermissionDeniedError):
        newest = islice(session.client.redrives.list(page_size=SCREENFUL), SCREENFUL)
        return [each for each in newest if each.finished and each.in_flight]
    return []


def _verdict(totals: dict[str, int], in_flight: int) -> Iterator[Text]:
    dead, blocked, failing = totals["dead"], totals["blocked_streams"], totals["redriven_failing"]
    if dead or blocked:
        trouble = f"{counted(dead, 'dead letter')} and {counted(blocked, 'blocked stream')}."
        yield Text(trouble, "bold red")
    if failing:
        letters = counted(failing, "redriven letter")
        yield Text(f"Failing again, and waiting for another attempt: {letters}.", "bold red")
    elif in_flight:
        # One that is failing does not count as such while a worker has it.
        yield Text(f"No result yet for {counted(in_flight, 'redriven letter')}.", "bold yellow")


def _worst_first(queue: "Queue") -> tuple[int, ...]:
    counts = queue.counts
    failing = counts.dead + counts.redriven_failing
    return -counts.blocked_streams, -failing, not queue.unclaimed, not queue.paused


def _last_claim(queue: "Queue") -> str:
    return ago(moment(queue.last_claim_at)) if queue.HasField("last_claim_at") else "never"


def _counts_view(queues: Sequence["Queue"]) -> RenderableType:
    failing = ["FAILING"] if any(each.counts.redriven_failing for each in queues) else []
    return table(
        ["QUEUE", "DEAD", "BLOCKED", "PENDING", *failing, "PROCESSING", "LAST CLAIM"],
        [
            [
                each.name,
                each.counts.dead,
                each.counts.blocked_streams,
                each.counts.pending,
                *([each.counts.redriven_failing] if failing else []),
                each.counts.processing,
                Text("paused", "yellow") if each.paused else Text(_last_claim(each)),
            ]
            for each in queues
        ],
    )


def _queue_view(queue: "Queue") -> RenderableType:
    backoff = record(queue.backoff)
    return facts(
        [
            ("Queue", queue.name),
            ("Deliveries", Text("paused", "yellow") if queue.paused else "on"),
            ("Last claim", _last_claim(queue)),
            ("Max attempts", queue.max_attempts),
            ("Backoff", f"{backoff['initial']:g}s, doubling to {backoff['max']:g}s"),
            ("Stream failure", choice(queue, "stream_failure")),
            *(
                (name.replace("_", " ").capitalize(), count)
                for name, count in record(queue.counts).items()
            ),
        ]
    )
