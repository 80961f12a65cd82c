"""The preview of a redrive, and its start."""

from collections.abc import Iterator

import htpy as h
from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import (
    CHOICE,
    LETTER_FILTER,
    filter_for_change,
    flags,
    flags_or_all,
)
from redrive.server.console.pages.redrive_controls import pace_of, rate_box
from redrive.server.console.pages.redrives import unfinished_tasks
from redrive.server.console.views import forms
from redrive.server.console.views.causes import CAUSES_PREVIEWED, causes, chosen, left_nothing
from redrive.server.console.views.parts import heading, notice, stored
from redrive.server.console.views.tasks import task_list
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.text import counted
from redrive.v1 import redrives_pb2 as pb

_OPTIONS = ("limit", "to_queue", "include_parked")


@screen("start", "redrives", [*CHOICE, *_OPTIONS])
async def start(visit: Visit) -> Page:
    require(visit.may("Redrive"), Action.REDRIVE)
    query = visit.query
    request = pb.PreviewRedriveRequest(
        filter=filter_for_change(query, []),
        limit=query.number("limit"),
        to_queue=query.get("to_queue"),
        include_parked="include_parked" in query,
    )
    preview = await visit.recovery.PreviewRedrive(request)
    others = await unfinished_tasks(visit)
    return Page("Redrive", lambda: _view(visit, preview, others))


@start.on_submit
async def _start(visit: Visit) -> Done:
    form = visit.form
    request = pb.RedriveRequest(
        preview_token=form.required("token"),
        unguarded="unguarded" in form,
        pace=pace_of(form),
        detach=True,
        request_id=form["once"],
        reason=form["reason"],
    )
    [answer] = [each async for each in visit.recovery.Redrive(request)]
    if answer.joined:
        text = "Nothing new was started: this redrive already has the same filter."
        return Done(text, "redrive", {"id": answer.task.id}, in_full=False)
    return Done(
        "You started this redrive. It goes on if you close this page.",
        "redrive",
        {"id": answer.task.id},
    )


@screen("start-options", "redrives", [*CHOICE, *_OPTIONS])
async def start_options(visit: Visit) -> Page:
    query = visit.query
    form = forms.before_preview(
        "start",
        query.changed(limit=None, to_queue=None),
        link("start", query),
        forms.box("limit", "Only this many, oldest first", query["limit"], example="All"),
        forms.box("to_queue", "Deliver to this queue", query["to_queue"], example="Their own"),
    )
    return Page(
        "Redrive", lambda: [heading("How many, and where to?", above=chosen(query)), form], "lasts"
    )


def _view(visit: Visit, preview: pb.PreviewRedriveResponse, others: list[pb.RedriveTask]) -> Node:
    query, form = visit.query, visit.form
    filter = query.only(LETTER_FILTER)
    back = link("letters", filter, id=None) if "chosen" in query else link("", filter, group=None)
    caveats: Node = [
        *_left_out(query, preview),
        bool(others)
        and [notice("Already under way, and perhaps for the same letters:"), task_list(others)],
    ]
    if not preview.count:
        return [
            left_nothing("redrive", back, bool(preview.held_left_out + preview.parked_left_out)),
            caveats,
        ]
    title = f"Redrive {counted(preview.count, 'letter')}"
    words = ["start", *flags_or_all(query), *flags(query, ("limit", "to_queue"))]
    words += ["--include-parked"] if "include_parked" in query else []
    how = h.details(open="rate" in form or "unguarded" in form)[
        h.summary["Pace and guard"],
        rate_box(form),
        forms.tick(
            "unguarded",
            "Turn the guard off",
            "unguarded" in form,
            "Nothing is tried first or held: every letter moves, even if the fault is there.",
            data_words="--unguarded",
        ),
    ]
    effect = [
        "to_queue" in query and ["They go to ", h.strong[stored(query["to_queue"])], ". "],
        "Each cause is tried on a few letters first. One that still fails is held; the rest go on.",
    ]
    return [
        heading(f"{title}?", above=chosen(query), below=effect),
        caveats,
        causes(preview.groups, filter, most=CAUSES_PREVIEWED),
        h.p(".quiet")[
            h.a(href=link("start-options", query))["Take fewer, or send them to another queue"]
        ],
        forms.confirmation(
            visit,
            title,
            back,
            forms.hidden(Fields().changed(token=preview.preview_token)),
            how,
            words=words,
        ),
    ]


def _left_out(query: Fields, preview: pb.PreviewRedriveResponse) -> Iterator[Node]:
    if preview.detail:
        yield notice(stored(preview.detail))
    if held := preview.held_left_out:
        paused = h.a(href=link("redrives", state="paused"))["Resume that one"]
        yield notice(
            [
                f"Left out, because another redrive holds them: {counted(held, 'letter')}. ",
                paused,
                " to move them.",
            ]
        )
    if parked := preview.parked_left_out:
        include = h.a(href=link("start", query, include_parked=1))["Take them too"]
        yield notice(
            [
                f"Left out, to keep streams in order: {counted(parked, 'parked event')}. ",
                include,
                ", out of order.",
            ]
        )
