"""Redrives: the list, and one with its progress, outcomes and receipt."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import lru_cache, partial
from typing import cast

import htpy as h
from htpy import Node
from markupsafe import Markup

from redrive.server.console.address import link
from redrive.server.console.filters import enum_of
from redrive.server.console.views.parts import (
    badge,
    block,
    command,
    copy_button,
    empty,
    error_line,
    heading,
    notice,
    pager,
    section,
    stored,
    table,
    tabs,
    time,
)
from redrive.server.console.views.tasks import (
    is_finished,
    task_heading,
    task_list,
    task_progress,
)
from redrive.server.console.visit import Page, Visit, if_allowed, screen
from redrive.text import receipt as receipts
from redrive.text.records import choice
from redrive.v1 import redrives_pb2 as pb
from redrive.v1.audit_pb2 import ListAuditEventsRequest
from redrive.v1.dead_letters_pb2 import MarkLostRequest

_PAGE_SIZE = 20
_OUTCOMES_SHOWN = 50
_UNFINISHED_SHOWN = 5
_SECONDS_BETWEEN_UPDATES = 1.0
_STATES = ("", "running", "paused", "completed", "cancelled")
_RESULTS = ("", "recovered", "forwarded", "failed_again", "in_flight")


async def get_task(visit: Visit) -> pb.RedriveTask:
    return (await visit.recovery.GetRedrive(pb.GetRedriveRequest(id=visit.query["id"]))).task


async def may_mark_lost(visit: Visit, task: pb.RedriveTask) -> bool:
    return "MarkLost" in await visit.methods_on(
        task.to_queue or task.filter.queue or None, task.filter.kind
    )


async def unfinished_tasks(visit: Visit) -> list[pb.RedriveTask]:
    """The newest few, with those that wait for a person first."""
    requests = (
        pb.ListRedrivesRequest(state=state, page_size=_UNFINISHED_SHOWN)
        for state in (pb.REDRIVE_STATE_PAUSED, pb.REDRIVE_STATE_RUNNING)
    )
    pages = await asyncio.gather(
        *(if_allowed(visit.recovery.ListRedrives(each)) for each in requests)
    )
    # One may have changed state between the two calls.
    return list({task.id: task for page in pages if page for task in page.tasks}.values())


@screen("redrives", "redrives", ["state", "page"])
async def redrives(visit: Visit) -> Page:
    query = visit.query
    request = pb.ListRedrivesRequest(
        state=enum_of(query, "state", pb.RedriveState),
        page_size=_PAGE_SIZE,
        page_token=query["page"],
    )
    listed = await visit.recovery.ListRedrives(request)
    states = [
        (each.capitalize() or "All", link("redrives", state=each), each == query["state"])
        for each in _STATES
    ]
    nothing = empty(
        f"No {query['state']} redrives" if "state" in query else "No redrives yet",
        h.p["Start one from ", h.a(href=link(""))["What broke"], "."],
    )
    return Page(
        "Redrives",
        lambda: [
            heading("Redrives", tabs("State", states)),
            task_list(listed.tasks) if listed.tasks else nothing,
            pager("redrives", query, listed.next_page_token, "Older"),
            command("tasks", *(["--state", query["state"]] if "state" in query else [])),
        ],
        "live",
    )


@screen("redrive", "redrives", ["id"])
async def redrive(visit: Visit) -> Page:
    return _progress_page(await get_task(visit))


@redrive.on_refresh
async def _follow(visit: Visit) -> AsyncGenerator[Page]:
    watching = visit.recovery.WatchRedrive(pb.WatchRedriveRequest(id=visit.query["id"]))
    async with aclosing(cast(AsyncGenerator[pb.WatchRedriveResponse], watching)) as answers:
        async for answer in answers:
            yield _progress_page(answer.task)
            await asyncio.sleep(_SECONDS_BETWEEN_UPDATES)


def _progress_page(task: pb.RedriveTask) -> Page:
    view = partial(_shared_progress, task.SerializeToString(deterministic=True))
    return Page(
        f"Redrive {task.id}", view, "lasts" if is_finished(task) and not task.in_flight else "live"
    )


@lru_cache(maxsize=8)
def _shared_progress(task: bytes) -> Markup:
    """The tabs that follow one redrive are all sent the same readings."""
    return Markup(h.fragment[task_progress(pb.RedriveTask.FromString(task))])


@screen("outcomes", "redrives", ["id", "result", "page"])
async def outcomes(visit: Visit) -> Page:
    query, task = visit.query, await get_task(visit)
    request = pb.ListRedriveOutcomesRequest(
        id=task.id,
        result=enum_of(query, "result", pb.RedriveResult),
        page_size=_OUTCOMES_SHOWN,
        page_token=query["page"],
    )
    listed = await visit.recovery.ListRedriveOutcomes(request)
    in_flight = [each.id for each in listed.outcomes if each.result == pb.REDRIVE_RESULT_IN_FLIGHT]
    look = MarkLostRequest(ids=in_flight, dry_run=True)
    may_look = in_flight and await may_mark_lost(visit, task)
    offer = bool(may_look and (await visit.recovery.MarkLost(look)).ids) and notice(
        [
            "Some were sent to a broker, and wait for their consumer. Has it died? ",
            h.a(href=link("lost", id=task.id))["Mark letters as lost…"],
        ],
        "plain",
    )

    def cells(outcome: pb.RedriveOutcome) -> list[Node]:
        return [
            badge(choice(outcome, "result")),
            h.div(".what")[
                h.a(href=link("letter", id=outcome.id))[h.code[stored(outcome.id)]],
                outcome.HasField("error") and h.p[error_line(outcome.error)],
            ],
            outcome.HasField("decided_at") and time(outcome.decided_at),
        ]

    results = [
        (
            each.replace("_", " ").capitalize() or "All",
            link("outcomes", id=task.id, result=each),
            each == query["result"],
        )
        for each in _RESULTS
    ]
    return Page(
        f"Outcomes of {task.id}",
        lambda: [
            task_heading(task, "outcomes"),
            section(
                "outcomes",
                "Each letter that moved",
                offer,
                table(
                    "Outcomes",
                    ["Result", "Letter", "Decided"],
                    ((each.id, cells(each)) for each in listed.outcomes),
                )
                if listed.outcomes
                else empty("No such letters", h.p["Choose another result above."]),
                aside=tabs("Result", results),
            ),
            pager("outcomes", query, listed.next_page_token),
        ],
    )


@screen("receipt", "redrives", ["id"])
async def receipt(visit: Visit) -> Page:
    task = await get_task(visit)
    request = ListAuditEventsRequest(subject=task.id, page_size=1000)
    trail = await if_allowed(visit.recovery.ListAuditEvents(request))
    text = "\n".join(receipts.markdown(task, trail and trail.events[::-1]))
    return Page(
        f"Receipt of {task.id}",
        lambda: [
            task_heading(task, "receipt"),
            section(
                "story",
                "For the ticket",
                h.div(".card.code")[block(text, "Receipt", id="receipt")],
                aside=copy_button("receipt", "Copy as Markdown"),
            ),
            command("receipt", task.id),
        ],
    )
