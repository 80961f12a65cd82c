"""What broke."""

import asyncio
from collections.abc import Iterator, Sequence

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.filters import LETTER_FILTER, flags, letter_filter, searches_payloads
from redrive.server.console.pages.queues import require_queue
from redrive.server.console.pages.redrives import unfinished_tasks
from redrive.server.console.pages.streams import stream_table
from redrive.server.console.views import charts, forms
from redrive.server.console.views.causes import causes
from redrive.server.console.views.parts import (
    button,
    command,
    empty,
    figure,
    heading,
    notice,
    pager,
    section,
    stored,
    tabs,
)
from redrive.server.console.views.tasks import task_list
from redrive.server.console.visit import Page, Visit, if_allowed, screen
from redrive.text import counted, span_text
from redrive.text.records import moment
from redrive.v1 import dead_letters_pb2 as letters
from redrive.v1 import queues_pb2, redrives_pb2, streams_pb2

_CAUSES_SHOWN = 25
_OTHERS_SHOWN = 5
_SLICES = 48
_RANGES = {"1h": "Hour", "6h": "6 hours", "24h": "Day", "7d": "Week", "": "All time"}


@screen("", "", [*LETTER_FILTER, "page"])
async def overview(visit: Visit) -> Page:
    query, recovery = visit.query, visit.recovery
    grouping = letters.GroupDeadLettersRequest(
        filter=letter_filter(query),
        page_size=_CAUSES_SHOWN,
        page_token=query["page"],
        histogram_buckets=_SLICES,
    )
    blocking = streams_pb2.ListBlockedRequest(
        filter=streams_pb2.StreamFilter(queue=query.get("queue")), page_size=_OTHERS_SHOWN
    )
    groups, blocked, queues, tasks = await asyncio.gather(
        recovery.GroupDeadLetters(grouping),
        if_allowed(recovery.ListBlocked(blocking)),
        visit.queues.ListQueues(queues_pb2.ListQueuesRequest(page_size=1000)),
        unfinished_tasks(visit),
    )
    if not groups.count:
        await require_queue(visit)
    shown = [each for each in queues.queues if query["queue"] in ("", each.name)]
    streams = blocked.streams if blocked else []
    return Page(
        "What broke",
        lambda: _view(visit, groups, streams, shown, tasks),
        "ages" if searches_payloads(query) else "live",
    )


def _view(
    visit: Visit,
    groups: letters.GroupDeadLettersResponse,
    blocked: Sequence[streams_pb2.Stream],
    queues: Sequence[queues_pb2.Queue],
    tasks: Sequence[redrives_pb2.RedriveTask],
) -> Node:
    filter = visit.query.only(LETTER_FILTER)
    blocked_count = max(sum(each.counts.blocked_streams for each in queues), len(blocked))
    warnings = [each for queue in queues for each in _warnings(queue)]
    all_blocked = link("streams", filter.only(["queue"]), state="blocked")
    start = link("start", filter, all=None if filter.pairs else 1)
    # With a redrive under way, the next step is to look at that one.
    style = "" if tasks else "primary"
    is_partial = bool(groups.next_page_token) or "page" in visit.query
    return [
        heading(
            "What broke",
            bool(tasks)
            and button("Go to the unfinished redrive", link("redrive", id=tasks[0].id), "primary"),
            bool(groups.count)
            and visit.may("Redrive")
            and button(f"Redrive all {groups.count:,}…", start, style),
        ),
        forms.chips("", visit.query, LETTER_FILTER),
        h.div("#figures.figures")[
            figure(groups.count, "dead letters", "bad", link("letters", filter)),
            figure(
                f"{_CAUSES_SHOWN}+" if is_partial else len(groups.groups), "causes", href="#causes"
            ),
            visit.sees_streams and figure(blocked_count, "blocked streams", "bad", all_blocked),
            figure(
                sum(each.counts.pending + each.counts.processing for each in queues),
                "waiting or running",
                href=link("queues"),
            ),
        ],
        h.div("#warnings")[map(notice, warnings[:_OTHERS_SHOWN])],
        bool(tasks)
        and section(
            "tasks",
            "Unfinished redrives",
            task_list(tasks),
            aside=h.a(href=link("redrives"))["All redrives"],
        ),
        section(
            "causes",
            "Dead letters by cause",
            _causes(visit, filter, groups, is_partial)
            if groups.groups
            else _nothing(filter, bool(queues), bool(blocked or tasks or warnings)),
            pager("", visit.query, groups.next_page_token, "Smaller causes"),
            aside=tabs(
                "Failed within",
                (
                    (text, link("", filter, since=span), filter["since"] == span)
                    for span, text in _RANGES.items()
                ),
            ),
        ),
        bool(blocked)
        and section(
            "blocked",
            "Blocked streams",
            stream_table(blocked),
            aside=h.a(href=all_blocked)["All blocked streams"],
        ),
        command("groups", *flags(filter)),
    ]


def _causes(
    visit: Visit, filter: Fields, groups: letters.GroupDeadLettersResponse, is_partial: bool
) -> Node:
    def actions(group: letters.DeadLetterGroup) -> Node:
        about = f"cause {group.fingerprint}"
        note = link("note", filter.only(["queue"]), group=group.fingerprint)
        start = link("start", filter, group=group.fingerprint)
        return [
            visit.may("SetGroupNote") and button("Note", note, "small plain", about),
            visit.may("Redrive") and button("Redrive…", start, "small", about),
        ]

    total = [
        sum(column) for column in zip(*(each.histogram for each in groups.groups), strict=True)
    ]
    start, end = moment(groups.histogram_start), moment(groups.histogram_end)
    whose = "The letters of the causes below" if is_partial else "Letters"
    return [
        h.div(".card.padded")[
            h.p(".quiet")[f"{whose} by when they last failed, over {span_text(end - start)}"],
            charts.timeline(total, start, end),
        ],
        causes(groups.groups, filter, actions),
    ]


def _nothing(filter: Fields, has_queues: bool, has_other_trouble: bool) -> Node:
    if not has_queues:
        return empty(
            "Nothing has arrived yet",
            h.p["Run a worker or a bridge, or bring in a dump of a dead-letter queue:"],
            h.p[h.code["redrive import dump.json --format sqs --queue orders"]],
        )
    if filter.changed(queue=None, kind=None).pairs:
        return empty("No dead letters match", h.p["Widen the range, or remove a filter above."])
    if has_other_trouble:
        return empty("No dead letters", h.p["The rest of this page still needs a look."])
    receipts = h.a(href=link("redrives"))["Past redrives"]
    return empty("Nothing is dead or blocked", h.p[receipts, " have receipts for the ticket."])


def _warnings(queue: queues_pb2.Queue) -> Iterator[Node]:
    name = h.a(href=link("queue", queue=queue.name))[stored(queue.name)]
    if failing := queue.counts.redriven_failing:
        yield [name, f" has {counted(failing, 'redriven letter')} failing again."]
    if queue.unclaimed:
        yield [name, " has work that is due, and no worker is asking for it."]
    if queue.paused:
        yield [name, " is paused, so it delivers nothing."]
