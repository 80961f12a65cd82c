"""Streams: the list, and one with the event that it is failing on."""

from collections.abc import Sequence

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.filters import flags
from redrive.server.console.views import forms, payloads
from redrive.server.console.views.parts import (
    ago,
    argument,
    badge,
    block,
    button,
    command,
    empty,
    error_line,
    facts,
    heading,
    pager,
    section,
    stored,
    table,
    tabs,
    time,
)
from redrive.server.console.visit import Page, Visit, if_allowed, screen
from redrive.store.errors import InvalidArgument, NotFound
from redrive.v1 import streams_pb2 as pb

STREAM_FILTER = ("queue", "source", "pattern", "source_pattern")
_PAGE_SIZE = 50


def stream_filter(query: Fields) -> pb.StreamFilter:
    return pb.StreamFilter(
        queue=query.get("queue"),
        source=query.get("source"),
        stream_pattern=query.get("pattern"),
        source_pattern=query.get("source_pattern"),
    )


async def get_stream(visit: Visit) -> tuple[pb.Stream, set[str]]:
    """With the RPCs that the caller may use on it."""
    request = pb.ListStreamsRequest(filter=pb.StreamFilter(stream=visit.query["name"]))
    for stream in (await visit.recovery.ListStreams(request)).streams:
        return stream, await visit.methods_on(stream.queue, source=stream.source)
    raise NotFound("stream", visit.query["name"])


@screen("streams", "streams", [*STREAM_FILTER, "state", "page"])
async def streams(visit: Visit) -> Page:
    query, filter = visit.query, stream_filter(visit.query)
    if query["state"] not in ("", "blocked"):
        raise InvalidArgument("state", "must be blocked, or left out")
    if "state" in query:
        filter.blocked = True
    request = pb.ListStreamsRequest(filter=filter, page_size=_PAGE_SIZE, page_token=query["page"])
    listed = await visit.recovery.ListStreams(request)
    methods = await visit.methods_on(query.get("queue"), source=query.get("source"))
    may_unblock = "Unblock" in methods and any(each.blocked for each in listed.streams)
    return Page("Streams", lambda: _list(query, listed, may_unblock), "live")


@screen("stream", "streams", ["name", "view"])
async def show_stream(visit: Visit) -> Page:
    stream, methods = await get_stream(visit)
    event = None
    if stream.HasField("error"):
        request = pb.GetEventRequest(source=stream.source, position=stream.watermark + 1)
        answer = await if_allowed(visit.recovery.GetEvent(request))
        event = answer and answer.event
    return Page(f"Stream {stream.name}", lambda: _one(visit, stream, event, methods), "live")


def stream_table(streams: Sequence[pb.Stream]) -> Node:
    def cells(stream: pb.Stream) -> list[Node]:
        return [
            _state(stream),
            h.div(".what")[
                h.a(href=link("stream", name=stream.name))[h.strong[stored(stream.name)]],
                stream.HasField("error") and h.p[error_line(stream.error)],
                stream.blocked
                and h.p(".quiet")[f"At event {stream.blocked_position}, {ago(stream.blocked_at)}"],
            ],
            stored(stream.queue),
            stream.waiting,
        ]

    titles = ["State", "Stream", "Queue", "#Events waiting"]
    return table("Streams", titles, ((each.name, cells(each)) for each in streams))


def _state(stream: pb.Stream) -> Node:
    if stream.blocked:
        return badge("blocked")
    if stream.HasField("next_attempt_at"):
        return badge("backing off")
    return badge("flowing" if stream.waiting else "caught up")


def _list(query: Fields, listed: pb.ListStreamsResponse, may_unblock: bool) -> Node:
    filter = query.only(STREAM_FILTER)
    states = [
        (text, link("streams", filter, state=each), each == query["state"])
        for each, text in (("", "All"), ("blocked", "Blocked"))
    ]
    if filter.pairs:
        nothing = empty("No streams match", h.p["Empty a box above to see more."])
    elif "state" in query:
        nothing = empty(
            "No stream is blocked", h.p[h.a(href=link("streams"))["See how far each has got"], "."]
        )
    else:
        nothing = empty(
            "No streams yet",
            h.p["An application makes one with ", h.code["client.streams.subscribe()"], "."],
        )
    return [
        heading(
            "Streams",
            tabs("State", states),
            may_unblock and button("Unblock all matching…", link("unblock", filter), "primary"),
        ),
        forms.filter_form(
            "streams",
            forms.hidden(query.only(["state"])),
            forms.box("pattern", "Name matches", query["pattern"], example="Such as ^ledger-"),
            forms.box("queue", "Queue", query["queue"]),
            forms.box("source", "Source", query["source"]),
            forms.box("source_pattern", "Source matches", query["source_pattern"]),
        ),
        stream_table(listed.streams) if listed.streams else nothing,
        pager("streams", query, listed.next_page_token),
        command("streams", query["state"] or "list", *flags(query, STREAM_FILTER)),
    ]


def _one(visit: Visit, stream: pb.Stream, event: pb.Event | None, methods: set[str]) -> Node:
    is_failing, position = stream.HasField("error"), stream.watermark + 1
    name = Fields().changed(name=stream.name)
    queue = stored(stream.queue)
    if visit.caller.queues or not visit.caller.sources:
        queue = h.a(href=link("queue", queue=stream.queue))[queue]
    like_it = ["list", "--queue", stream.queue, "--source", stream.source]
    about = facts(
        ("Source", stored(stream.source)),
        ("Queue", queue),
        ("Handled up to", f"Event {stream.watermark}" if stream.watermark else "Nothing yet"),
        ("Events waiting", f"{stream.waiting:,}"),
        ("Blocked", stream.blocked and time(stream.blocked_at)),
        ("Attempts", is_failing and f"{stream.attempt:,}"),
        ("Next attempt", stream.HasField("next_attempt_at") and time(stream.next_attempt_at)),
        ("Priority", bool(stream.priority) and str(stream.priority)),
        ("Event's name", event and event.name and stored(event.name)),
        ("Event appended", event and time(event.appended_at)),
        ("Event's key", event and event.idempotency_key and stored(event.idempotency_key)),
    )
    return [
        heading(
            ["Stream ", stored(stream.name)],
            stream.blocked
            and "Unblock" in methods
            and button("Unblock…", link("unblock", name), "primary"),
            is_failing
            and "Skip" in methods
            and button("Skip this event…", link("skip", name, position=position)),
            "Reset" in methods and button("Reset…", link("reset", name)),
            above=_state(stream),
            below=is_failing
            and [f"Event {position} failed with ", error_line(stream.error, whole=True)],
        ),
        h.div("#about.card.padded")[about],
        event is not None and _event(visit.query, event),
        stream.error.trace
        and section("trace", "Trace", h.div(".card.code")[block(stream.error.trace, "Trace")]),
        command("streams", *(["blocked", *argument(stream.name)] if stream.blocked else like_it)),
    ]


def _event(query: Fields, event: pb.Event) -> Node:
    download = link("payload", source=event.source, position=event.position)
    return [
        payloads.withheld()
        if event.payload_hidden
        else payloads.viewer(event.payload, "stream", query, download),
        payloads.headers(event.headers, event.headers_hidden),
    ]
