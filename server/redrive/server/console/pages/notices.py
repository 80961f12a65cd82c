"""The latest notices."""

from collections.abc import Iterator

import htpy as h
from htpy import Node

from redrive.server.console.address import link
from redrive.server.console.views.parts import (
    Tone,
    badge,
    command,
    empty,
    heading,
    stored,
    table,
    time,
)
from redrive.server.console.visit import Page, Visit, screen
from redrive.v1 import notices_pb2 as pb

_SHOWN = 50
_LINKS_SHOWN = 3
_LOOKS: dict[str, tuple[str, Tone]] = {
    "cause.new": ("new cause", "bad"),
    "cause.returned": ("cause is back", "bad"),
    "stream.blocked": ("blocked", "bad"),
    "queue.unattended": ("no worker", "warn"),
    "redrive.held": ("held", "bad"),
    "redrive.finished": ("finished", "plain"),
    "rule.gave_up": ("gave up", "warn"),
    "rule.stopped": ("rule stopped", "bad"),
}


@screen("notices", "notices")
async def notices(visit: Visit) -> Page:
    request = pb.WatchNoticesRequest(latest=_SHOWN, end_when_caught_up=True)
    found = [each async for some in visit.recovery.WatchNotices(request) for each in some.notices]
    rows = ((str(notice.position), _cells(notice)) for notice in reversed(found))
    return Page(
        "Notices",
        lambda: [
            heading("Notices", below="What began, ended or needs a person. Newest first."),
            table("Notices", ["When", "Type", "What happened"], rows)
            if found
            else empty(
                "No notices",
                h.p["New causes, blocked streams and the ends of redrives will be listed here."],
            ),
            command("notices"),
        ],
        "live",
    )


def _cells(notice: pb.Notice) -> list[Node]:
    links = (h.a(href=href)[f"{what} ", stored(name)] for what, name, href in _places(notice))
    return [
        time(notice.made_at),
        badge(*_LOOKS.get(notice.type, (notice.type, "plain"))),
        h.div(".what")[stored(notice.text), h.p(".places")[links]],
    ]


def _places(notice: pb.Notice) -> Iterator[tuple[str, str, str]]:
    for cause in notice.fingerprints[:_LINKS_SHOWN]:
        yield "Cause", cause, link("letters", queue=notice.queue or None, group=cause)
    for page, field, names in (
        ("redrive", "id", notice.task_ids),
        ("rule", "rule", notice.rules),
        ("letter", "id", notice.letter_ids),
        ("stream", "name", notice.streams),
        ("queue", "queue", notice.queues),
    ):
        for name in names[:_LINKS_SHOWN]:
            yield page.capitalize(), name, link(page, **{field: name})
