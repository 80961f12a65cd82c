"""Unblock, skip and reset."""

import htpy as h

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import flags
from redrive.server.console.pages.streams import (
    STREAM_FILTER,
    get_stream,
    stream_filter,
    stream_table,
)
from redrive.server.console.views import forms
from redrive.server.console.views.causes import left_nothing
from redrive.server.console.views.parts import argument, heading, stored
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.store.errors import FailedPrecondition, InvalidArgument
from redrive.text import counted
from redrive.v1 import streams_pb2 as pb

_LAST_POSITION = 2**63 - 1


@screen("unblock", "streams", ["name", *STREAM_FILTER])
async def unblock(visit: Visit) -> Page:
    query = visit.query
    found = await visit.recovery.Unblock(_unblocking(query, dry_run=True))
    back = link("stream" if "name" in query else "streams", query)
    if not found.count:
        return Page("Nothing to unblock", lambda: left_nothing("unblock", back))
    title, more = f"Unblock {counted(found.count, 'stream')}", found.count - len(found.names)
    chosen = argument(query["name"]) if "name" in query else flags(query, STREAM_FILTER)
    shown = forms.hidden(Fields().changed(shown=found.count, names=[*found.names]))
    names = [h.a(".chip", href=link("stream", name=each))[stored(each)] for each in found.names]
    return Page(
        title,
        lambda: [
            heading(
                f"{title}?",
                below="The same event is tried again, in order."
                " If the fault is still there, the stream blocks again.",
            ),
            h.div(".chips")[names, bool(more) and f"and {more:,} more"],
            forms.confirmation(visit, title, back, shown, words=["streams", "unblock", *chosen]),
        ],
    )


@unblock.on_submit
async def _unblock(visit: Visit) -> Done:
    query, form = visit.query, visit.form
    names, shown = form.all("names"), form.number("shown") or 0
    request = pb.UnblockRequest(names=names)
    if len(names) < shown:
        # A dry run names only the first hundred.
        now = await visit.recovery.Unblock(_unblocking(query, dry_run=True))
        if now.count > shown or now.names != names:
            raise FailedPrecondition("NOT_AS_SHOWN", "other streams are blocked now; look again")
        request = _unblocking(query, dry_run=False)
    elif not names:
        raise InvalidArgument("names", "is empty; confirm again")
    request.reason = form["reason"]
    count = (await visit.recovery.Unblock(request)).count
    text = f"Unblocked {counted(count, 'stream')}." if count else "Nothing was blocked any more."
    return Done(text, "stream" if "name" in query else "streams", dict(query.pairs), bool(count))


@screen("skip", "streams", ["name", "position"])
async def skip(visit: Visit) -> Page:
    stream, methods = await get_stream(visit)
    require("Skip" in methods, Action.SKIP)
    position = _position(visit.query, "position")
    effect = (
        "It is set aside as a dead letter, and the stream goes on without it."
        " If you redrive it later, it arrives out of order."
    )
    words = ["streams", "skip", *argument(stream.name), str(position)]
    return Page(
        "Skip an event",
        lambda: [
            heading(f"Skip event {position}?", below=effect),
            stream_table([stream]),
            forms.confirmation(
                visit,
                f"Skip event {position}",
                link("stream", name=stream.name),
                words=words,
                danger=True,
            ),
        ],
    )


@skip.on_submit
async def _skip(visit: Visit) -> Done:
    name, position = visit.query["name"], _position(visit.query, "position")
    request = pb.SkipRequest(name=name, position=position, reason=visit.form["reason"])
    id = (await visit.recovery.Skip(request)).dead_letter_id
    return Done(
        f"Skipped event {position}. It is now the dead letter {id}.", "stream", {"name": name}
    )


@screen("reset", "streams", ["name", "to"])
async def reset(visit: Visit) -> Page:
    """First where to, and then what that would replay."""
    query, (stream, methods) = visit.query, await get_stream(visit)
    require("Reset" in methods, Action.RESET)
    last = f"Replay the events after this one (0 to {stream.watermark})"
    confirm = forms.before_preview(
        "reset", query, link("stream", name=stream.name), forms.box("to", last, "0")
    )
    if "to" in query:
        to = _position(query, "to")
        found = await visit.recovery.Reset(
            pb.ResetRequest(names=[stream.name], to_position=to, dry_run=True)
        )
        confirm = forms.confirmation(
            visit,
            "Reset the stream",
            link("stream", name=stream.name),
            h.p[
                f"Every event after {to} is delivered again"
                if to
                else "Every event is delivered again",
                f": {found.events_to_replay:,} so far.",
            ],
            words=["streams", "reset", "--to", str(to), *argument(stream.name)],
            danger=True,
        )
    return Page(
        "Reset a stream",
        lambda: [
            heading(
                "Reset this stream?",
                below="Events that were already handled are delivered again, under new ids."
                " This is for a rebuild.",
            ),
            stream_table([stream]),
            confirm,
        ],
    )


@reset.on_submit
async def _reset(visit: Visit) -> Done:
    name = visit.query["name"]
    request = pb.ResetRequest(
        names=[name], to_position=_position(visit.query, "to"), reason=visit.form["reason"]
    )
    done = await visit.recovery.Reset(request)
    text = f"Reset, with {counted(done.events_to_replay, 'event')} to replay."
    return Done(
        text if done.count else "Nothing was reset.", "stream", {"name": name}, bool(done.count)
    )


def _unblocking(query: Fields, dry_run: bool) -> pb.UnblockRequest:
    if "name" in query:
        return pb.UnblockRequest(names=[query["name"]], dry_run=dry_run)
    return pb.UnblockRequest(filter=stream_filter(query), dry_run=dry_run)


def _position(query: Fields, name: str) -> int:
    if (position := query.number(name, _LAST_POSITION)) is None:
        raise InvalidArgument(name, "is missing; give an event's position")
    return position
