"""`redrive streams ...`"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.command import DryRun, Reason, Yes, command, group, within
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.filters import All, Flags, Queue, filter_flag
from redrive.client.cli.output.advice import may, positional
from redrive.client.cli.output.listing import Limit, page_size, show_entries
from redrive.client.cli.session import Session
from redrive.client.cli.times import ago
from redrive.client.cli.views.layout import facts, since, table
from redrive.client.cli.views.letters import payload, trace
from redrive.text import counted, safe, span_text
from redrive.text.hidden import headline
from redrive.text.records import moment, record

if TYPE_CHECKING:
    from redrive.client import StreamChange
    from redrive.v1.streams_pb2 import Stream

app = group("Find ordered streams that are stuck, and get them going.")

Names = Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Or give a filter.")]

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class StreamFlags(Flags):
    queue: Queue = None
    source: Annotated[str | None, filter_flag("NAME", "Reading this source.")] = None
    pattern: Annotated[str | None, filter_flag("RE2", "The name matches, as in '^hook-'.")] = None
    source_pattern: Annotated[str | None, filter_flag("RE2", "The source matches.")] = None

    def fields(self) -> dict[str, Any]:
        given = {
            "queue": self.queue,
            "source": self.source,
            "stream_pattern": self.pattern,
            "source_pattern": self.source_pattern,
        }
        return {name: value for name, value in given.items() if value is not None}


@app.command()
@command
def blocked(
    session: Session,
    filter: StreamFlags,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="One stream, with its event and trace.")
    ] = None,
    limit: Limit = None,
) -> None:
    """Show the streams that have stopped, where and why."""
    if name is not None:
        _require_streams(session, [name])
        if found := list(session.client.streams.blocked(stream=name, **filter.fields())):
            _show_with_event(session, found[0])
        else:
            session.say(f"{safe(name)} is not blocked.")
        return
    streams = session.client.streams.blocked(page_size=page_size(session, limit), **filter.fields())
    if first := show_entries(session, streams, limit, record, _blocked_view):
        session.suggest(
            "See the event that it is stuck on", "streams", "blocked", *positional(first.name)
        )
        if may(session, "unblock", filter.queue):
            again = "Try again, once the cause is fixed"
            session.suggest(again, "streams", "unblock", *filter.words())
    else:
        session.require_queue(filter.queue)
        session.say(f"No {'matching ' if filter.words() else ''}stream is blocked.")


@app.command("list")
@command
def list_streams(session: Session, filter: StreamFlags, limit: Limit = None) -> None:
    """List streams, and how far each has got."""
    streams = session.client.streams.list(page_size=page_size(session, limit), **filter.fields())
    if not show_entries(session, streams, limit, record, _list_view):
        session.require_queue(filter.queue)
        session.say(f"No streams{' match' if filter.words() else ''}.")
    elif next(session.client.streams.blocked(page_size=1, **filter.fields()), None):
        session.suggest("See what is blocked", "streams", "blocked", *filter.words())


@app.command()
@command
def unblock(
    session: Session,
    filter: StreamFlags,
    names: Names = None,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Try the same event again. With no names or filter, in every blocked stream."""
    chosen = _choose(session, names, filter, everything=not (names or filter.words()))
    change = session.client.streams.unblock(dry_run=dry_run, reason=reason or "", **chosen)
    _report(session, "Would unblock" if dry_run else "Unblocked", change, dry_run)
    if change.count and not dry_run:
        narrowed = _narrowing(session, names, filter)
        check = ["streams", "blocked", *narrowed] if narrowed else ["status"]
        session.suggest("Check that nothing has blocked again", *check)


@app.command()
@command
def skip(
    session: Session,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The stream.")],
    position: Annotated[
        int,
        typer.Argument(
            callback=within(1, 2**63 - 1), metavar="POSITION", help="Where it is failing."
        ),
    ],
    reason: Reason = None,
) -> None:
    """Park a stream's failing event as a dead letter, and go on."""
    id = session.client.streams.skip(name, position, reason=reason or "")
    session.emit({"dead_letter_id": id})
    session.say(f"Skipped position {position} of {safe(name)}.")
    session.suggest("The event is now a dead letter", "show", id)


@app.command()
@command
def reset(
    session: Session,
    filter: StreamFlags,
    names: Names = None,
    all: All = False,
    to: Annotated[
        int,
        typer.Option(
            callback=within(0, 2**63 - 1), metavar="POSITION", help="Replay the events after it."
        ),
    ] = 0,
    reason: Reason = None,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Rewind streams, so that handled events are delivered again."""
    streams, chosen = session.client.streams, _choose(session, names, filter, all)
    change = streams.reset(to_position=to, dry_run=True, **chosen)
    if change.count and not dry_run:
        replay = (
            f"{counted(change.events_to_replay, 'handled event')} will come again, with new ids."
        )
        question = f"Reset {counted(change.count, 'stream')} to position {to}?"
        session.confirm(question, *_names(change), replay, yes=yes)
        # Where every name is known, a stream made since the question cannot be swept in.
        if change.count == len(change.names):
            chosen = {"names": change.names}
        change = streams.reset(to_position=to, reason=reason or "", **chosen)
    session.emit(_record(change, dry_run) | {"events_to_replay": change.events_to_replay})
    totals = f"{counted(change.count, 'stream')}, with {counted(change.events_to_replay, 'event')}"
    session.say(f"{'Would reset' if dry_run else 'Reset'} {totals} to replay.")
    if dry_run:
        session.say(*_names(change))
    elif change.count:
        session.suggest("Follow the replay", "streams", "list", *_narrowing(session, names, filter))


@app.command()
@command
def prioritize(
    session: Session,
    filter: StreamFlags,
    priority: Annotated[
        int,
        typer.Option(callback=within(-(2**31)), metavar="N", help="Higher goes first; 0 is usual."),
    ],
    names: Names = None,
    all: All = False,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Choose which streams are served first."""
    chosen = _choose(session, names, filter, all)
    change = session.client.streams.prioritize(
        priority=priority, dry_run=dry_run, reason=reason or "", **chosen
    )
    _report(
        session, f"{'Would give' if dry_run else 'Gave'} priority {priority} to", change, dry_run
    )
    if change.count and not dry_run:
        narrowed = _narrowing(session, names, filter)
        session.suggest("See how far each has got", "streams", "list", *narrowed)


def _choose(
    session: Session, names: list[str] | None, filter: StreamFlags, everything: bool
) -> dict[str, Any]:
    if names and (filter.words() or everything):
        raise UsageError("give names or a filter, not both")
    if not (names or filter.words() or everything):
        raise UsageError("say which streams, by name, with a filter such as --queue, or --all")
    _require_streams(session, names or [])
    session.require_queue(filter.queue)
    return {"names": names} if names else filter.fields() or {"all": True}


def _narrowing(session: Session, names: list[str] | None, filter: StreamFlags) -> list[str]:
    """The filter for a list, which takes no names: for those, the queue that they share."""
    streams = session.client.streams
    queues = {each.queue for name in names or () for each in streams.list(stream=name)}
    return ["--queue", *queues] if len(queues) == 1 else filter.words()


def _require_streams(session: Session, names: list[str]) -> None:
    """The API passes over an unknown name, but from a person it is a typing mistake."""
    for name in names:
        if not list(session.client.streams.list(stream=name)):
            raise CommandError(
                f"stream {name!r} was not found; `redrive streams list` shows those you can see"
            )


def _record(change: "StreamChange", dry_run: bool) -> dict[str, Any]:
    return {"count": change.count, "names": change.names, "dry_run": dry_run}


def _report(session: Session, verb: str, change: "StreamChange", dry_run: bool) -> None:
    session.emit(_record(change, dry_run))
    session.say(
        f"{verb} {counted(change.count, 'stream')}{':' if change.count else '.'}", style="bold"
    )
    session.say(*_names(change))


def _names(change: "StreamChange") -> list[str]:
    lines = [f"  {safe(name)}" for name in change.names[:_NAMES_SHOWN]]
    return [*lines, f"  and {more:,} more"] if (more := change.count - len(lines)) else lines


def _show_with_event(session: Session, stream: "Stream") -> None:
    event = session.client.streams.event(stream.source, stream.blocked_position)
    session.emit(record(stream) | {"event": record(event)})
    session.say(_blocked_view([stream]), *payload(event), *trace(stream.error.trace), "")
    session.explain_hidden(stream)
    where = positional(stream.name, str(stream.blocked_position))
    if may(session, "skip", stream.queue):
        session.suggest("If the event itself is bad, park it and go on", "streams", "skip", *where)
    if may(session, "unblock", stream.queue):
        again = "Or try it again, once the cause is fixed"
        session.suggest(again, "streams", "unblock", *positional(stream.name))


def _blocked_view(streams: Sequence["Stream"]) -> RenderableType:
    parts: list[RenderableType] = []
    for stream in streams:
        where = f"position {stream.blocked_position} of {stream.source}"
        behind = f"{counted(stream.waiting, 'event')} in queue {stream.queue}"
        pairs = [
            ("  Blocked", f"{ago(moment(stream.blocked_at))}, at {where}"),
            ("  Waiting", behind),
            ("  Error", headline(stream.error)),
            ("  Group", stream.fingerprint),
        ]
        parts += [Text(safe(stream.name), "bold"), facts(pairs)]
    return Group(*parts)


def _list_view(streams: Sequence["Stream"]) -> RenderableType:
    def state(stream: "Stream") -> Text:
        if stream.blocked:
            return Text("blocked", "red")
        if stream.HasField("next_attempt_at"):
            return Text("retrying", "yellow")
        if stream.HasField("claimed_at"):
            return Text(f"running {span_text(since(stream.claimed_at))}")
        return Text("behind") if stream.waiting else Text("caught up", "green")

    # A position is pasted into other commands, so it takes no thousands separator.
    return table(
        ["STREAM", "QUEUE", "STATE", "AT", "WAITING", "PRIORITY"],
        [
            [
                each.name,
                each.queue,
                state(each),
                Text(str(each.watermark)),
                each.waiting,
                each.priority,
            ]
            for each in streams
        ],
    )
