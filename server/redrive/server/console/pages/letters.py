"""Letters: every filter, and the choice between some and all."""

import asyncio
from collections.abc import Iterator

import htpy as h
from htpy import Node

from redrive.server.api.status import CallFailed, status_of
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import (
    LETTER_FILTER,
    enum_of,
    flags,
    letter_filter,
    searches_payloads,
)
from redrive.server.console.pages.queues import require_queue
from redrive.server.console.views import forms
from redrive.server.console.views.parts import (
    button,
    command,
    empty,
    error_line,
    heading,
    pager,
    problem,
    stored,
    table,
    tabs,
    time,
)
from redrive.server.console.visit import Page, Visit, screen
from redrive.server.http.exchange import http_status
from redrive.standard import Code
from redrive.store.errors import InvalidArgument
from redrive.text import counted
from redrive.text.records import choice
from redrive.v1 import common_pb2
from redrive.v1 import dead_letters_pb2 as pb

_PAGE_SIZE = 25
_STATES = {"": "Dead", "discarded": "Discarded", "pending": "Pending", "processing": "Running"}
_KINDS = {"": "Any", "message": "Message", "effect": "Effect", "broadcast": "Broadcast"}
# For each state: an RPC, the page that confirms it, and its verb.
_CHANGES = {
    "": [
        ("Redrive", "start", "Redrive"),
        ("Discard", "discard", "Discard"),
        ("Erase", "erase", "Erase"),
    ],
    "discarded": [("Restore", "restore", "Restore"), ("Erase", "erase", "Erase")],
}
_WHEN = {"pending": ("Due", "due_at"), "processing": ("Claimed", "claimed_at")}


@screen("letters", "letters", [*LETTER_FILTER, "state", "page"])
async def letters(visit: Visit) -> Page:
    try:
        listed, count = await _fetch(visit)
    except (InvalidArgument, CallFailed) as error:
        status = status_of(error, "console")
        if status.code not in (Code.INVALID_ARGUMENT, Code.NOT_FOUND):
            raise
        return Page(
            "Letters",
            lambda: [_top(visit), problem(status.message)],
            "lasts",
            http_status(status.code),
        )
    return Page("Letters", lambda: [_top(visit), _results(visit, listed, count)])


async def _fetch(visit: Visit) -> tuple[pb.ListDeadLettersResponse, int | None]:
    query, state = visit.query, visit.query["state"]
    if state not in _STATES:
        raise InvalidArgument("state", "must be discarded, pending or processing, or left out")
    filter = letter_filter(query)
    if state == "discarded":
        filter.discarded = True
    request = pb.ListDeadLettersRequest(
        filter=filter,
        page_size=_PAGE_SIZE,
        page_token=query["page"],
        newest_first=state in _CHANGES,
        state=enum_of(query if state in _WHEN else Fields(), "state", common_pb2.ItemState),
    )
    listed, count = await asyncio.gather(
        visit.recovery.ListDeadLetters(request), _count(visit, filter)
    )
    if not listed.dead_letters:
        await require_queue(visit)
    return listed, count


async def _count(visit: Visit, filter: pb.DeadLetterFilter) -> int | None:
    """A search would have to read every payload before its first page could be shown."""
    if visit.query["state"] in _WHEN or searches_payloads(visit.query):
        return None
    request = pb.GroupDeadLettersRequest(filter=filter, page_size=1)
    return (await visit.recovery.GroupDeadLetters(request)).count


def _top(visit: Visit) -> Node:
    query, filter = visit.query, visit.query.only(LETTER_FILTER)

    def boxes(name: str, label: str, example: str = "", *, repeats: bool = False) -> Node:
        values = query.all(name)
        return [
            forms.box(name, label, each, example=example)
            for each in ([*values, ""] if repeats or not values else values)
        ]

    errors, payloads = visit.caller.sees_errors, visit.may("ExportDeadLetters")
    rarer = [
        forms.choices("kind", "Kind", query["kind"], _KINDS),
        boxes("group", "Cause's id"),
        boxes("until", "Failed before", "2026-12-30 14:30 UTC"),
        boxes("name", "Name"),
        boxes("id", "Id", repeats=True),
        errors
        and [
            boxes("key", "Idempotency key"),
            boxes("header", "Header", "tenant=acme", repeats=True),
        ],
        payloads and boxes("field", "JSON field", "customer.id=42", repeats=True),
    ]
    states = (
        (text, link("letters", filter, state=each), each == query["state"])
        for each, text in _STATES.items()
    )
    return [
        heading("Letters", tabs("State", states)),
        forms.filter_form(
            "letters",
            forms.hidden(query.only(["state"])),
            boxes("queue", "Queue"),
            errors and boxes("error", "Error contains"),
            payloads and boxes("payload", "Payload contains"),
            boxes("since", "Failed since", "Such as 6h"),
            more=h.details[h.summary["More filters"], h.div(".fields")[rarer]],
        ),
        forms.chips("letters", query, LETTER_FILTER),
    ]


def _results(visit: Visit, listed: pb.ListDeadLettersResponse, count: int | None) -> Iterator[Node]:
    query, state = visit.query, visit.query["state"]
    filter = query.only([*LETTER_FILTER, "state"])
    changes = [(page, verb) for method, page, verb in _CHANGES.get(state, []) if visit.may(method)]
    if listed.dead_letters:
        yield _all_matching(filter, count, changes)
        yield _choosable(filter, listed, changes)
    elif listed.next_page_token:
        yield empty("None so far", h.p["The search has not reached the end yet."])
    else:
        advice = "Remove a filter above to see more." if filter.changed(state=None).pairs else ""
        yield empty(
            f"No {_STATES[state].lower()} letters{' match' if advice else ''}",
            h.p[advice or [h.a(href=link(""))["What broke"], " also shows blocked streams."]],
        )
    more = "Next page" if listed.dead_letters else "Keep searching"
    yield pager("letters", query, listed.next_page_token, more)
    in_state = ["--state", state] if state in _WHEN else ["--discarded"] if state else []
    yield command("list", *in_state, *flags(query))


def _all_matching(filter: Fields, count: int | None, changes: list[tuple[str, str]]) -> Node:
    def amount(page: str) -> str:
        if page == "erase" and "state" not in filter:
            return "all matching, in any state"
        return "all matching" if count is None else f"all {count:,} matching"

    everything = filter.changed(all=None if filter.changed(state=None).pairs else 1)
    return h.div(".section-title")[
        h.h2["Matching letters" if count is None else counted(count, "letter")],
        h.div(".actions")[
            (
                button(
                    f"{verb} {amount(page)}…",
                    link(page, everything),
                    "primary" if index == 0 else "",
                )
                for index, (page, verb) in enumerate(changes)
            )
        ],
    ]


def _choosable(
    filter: Fields, listed: pb.ListDeadLettersResponse, changes: list[tuple[str, str]]
) -> Node:
    when, field = _WHEN.get(filter["state"], ("Failed", "failed_at"))

    def cells(letter: pb.DeadLetter) -> list[Node]:
        tick = h.input(
            type="checkbox", name="id", value=letter.id, aria_label=f"Select {letter.id}"
        )
        what = error_line(letter.error) if letter.HasField("error") else "No failure yet"
        return [
            *([tick] if changes else []),
            h.div(".what")[
                h.a(href=link("letter", id=letter.id))[what],
                h.p(".quiet")[
                    h.code[stored(letter.id)], letter.name and [" · ", stored(letter.name)]
                ],
            ],
            [
                stored(letter.queue),
                h.p(".quiet")["parked event" if letter.stream else choice(letter, "kind")],
            ],
            letter.attempts,
            bool(getattr(letter, field).ByteSize()) and time(getattr(letter, field)),
        ]

    titles = [*([""] if changes else []), "Letter", "Queue", "#Attempts", when]
    rows = table("Letters", titles, ((each.id, cells(each)) for each in listed.dead_letters))
    if not changes:
        return rows
    return h.form("#selection", method="get")[
        forms.hidden(filter.changed(id=None, chosen=1)),
        h.div(".selection")[
            h.label(".tick", hidden=True)[
                h.input(type="checkbox", data_select_all=True),
                h.span[f"Select these {len(listed.dead_letters)}"],
            ],
            h.div(".actions")[
                (
                    h.button(".button.small", formaction=link(page))[
                        f"{verb} ", h.span(data_selected=True), "selected…"
                    ]
                    for page, verb in changes
                )
            ],
        ],
        rows,
    ]
