"""The audit trail."""

import json
from collections.abc import Iterator

import htpy as h
from htpy import Node

from redrive.server.console.address import link
from redrive.server.console.filters import flags, moment_of
from redrive.server.console.views import forms
from redrive.server.console.views.parts import command, empty, heading, pager, stored, table, time
from redrive.server.console.visit import Page, Visit, screen
from redrive.v1 import audit_pb2 as pb

_FILTER = {
    "action": ("Action", "redrive.start"),
    "identity": ("By", ""),
    "subject": ("Done to", "An id or a name"),
    "since": ("Since", "Such as 6h"),
    "until": ("Before", "2026-12-30 14:30 UTC"),
}
# The page and parameter for a subject, by the first part of its action.
_SUBJECTS = {
    "redrive": ("redrive", "id"),
    "dead_letter": ("letter", "id"),
    "stream": ("stream", "name"),
    "queue": ("queue", "queue"),
}
_LONGEST_VALUE = 200


@screen("audit", "audit", [*_FILTER, "page"])
async def audit(visit: Visit) -> Page:
    query = visit.query
    request = pb.ListAuditEventsRequest(
        action=query.get("action"),
        identity=query.get("identity"),
        subject=query.get("subject"),
        occurred_after=moment_of(query, "since"),
        occurred_before=moment_of(query, "until"),
        page_size=50,
        page_token=query["page"],
    )
    listed = await visit.recovery.ListAuditEvents(request)
    boxes = [
        forms.box(name, label, query[name], example=example)
        for name, (label, example) in _FILTER.items()
    ]
    rows = ((str(index), _cells(event)) for index, event in enumerate(listed.events))
    return Page(
        "Audit",
        lambda: [
            heading("Audit trail", below="Who changed what, and why. Newest first."),
            forms.filter_form("audit", *boxes),
            table("Audit trail", ["When", "What", "By", "Why"], rows)
            if listed.events
            else empty("No changes match", h.p["Empty a box above to see more."]),
            pager("audit", query, listed.next_page_token, "Older"),
            command("audit", *flags(query, tuple(_FILTER))),
        ],
    )


def _cells(event: pb.AuditEvent) -> list[Node]:
    subject: Node = stored(event.subject)
    if event.subject and (place := _SUBJECTS.get(event.action.partition(".")[0])):
        subject = h.a(href=link(place[0], **{place[1]: event.subject}))[subject]
    return [
        time(event.occurred_at),
        h.div(".what")[
            h.strong[stored(event.action)],
            " ",
            h.code[subject],
            h.p(".quiet")[stored(" · ".join(_details(event)))],
        ],
        stored(event.identity),
        event.reason and stored(event.reason),
    ]


def _details(event: pb.AuditEvent) -> Iterator[str]:
    for encoded in (event.filter, event.detail):
        for name, value in json.loads(encoded or "{}").items():
            if value is not False and value not in (None, [], {}, ""):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                cut = text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)
                yield f"{name.replace('_', ' ')}: {cut}"
