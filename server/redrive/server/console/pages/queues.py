"""Queues, and their policy."""

from datetime import timedelta

import htpy as h
from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import enum_of, span_of
from redrive.server.console.views import forms
from redrive.server.console.views.parts import (
    ago,
    argument,
    badge,
    button,
    command,
    empty,
    facts,
    figure,
    heading,
    pager,
    section,
    stored,
    table,
)
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.text import span_text
from redrive.text.records import choice
from redrive.v1 import queues_pb2 as pb

_POLICY = ("delivery", "max_attempts", "backoff_initial", "backoff_max", "stream_failure")
_DELIVERY = {"resume": "On", "pause": "Paused: accept work, deliver none"}
_STREAM_FAILURES = {
    "block": "Stop at the event until someone acts",
    "park": "Set the event aside and go on",
    "retry_forever": "Keep trying",
}


async def get_queue(visit: Visit) -> pb.Queue:
    return (await visit.queues.GetQueue(pb.GetQueueRequest(name=visit.query["queue"]))).queue


async def require_queue(visit: Visit) -> None:
    """A mistyped queue matches nothing, and must not be mistaken for a healthy one."""
    if "queue" in visit.query:
        await get_queue(visit)


@screen("queues", "queues", ["page"])
async def queues(visit: Visit) -> Page:
    listed = await visit.queues.ListQueues(pb.ListQueuesRequest(page_token=visit.query["page"]))

    def cells(queue: pb.Queue) -> list[Node]:
        counts = queue.counts
        dead = (
            h.a(".bad", href=link("", queue=queue.name))[f"{counts.dead:,}"] if counts.dead else 0
        )
        return [
            h.div(".what")[
                h.a(href=link("queue", queue=queue.name))[h.strong[stored(queue.name)]],
                " ",
                _trouble(queue),
            ],
            dead,
            counts.blocked_streams,
            counts.pending,
            counts.processing,
            counts.done + counts.forwarded,
            _last_claim(queue),
        ]

    titles = ["Queue", "#Dead", "#Blocked", "#Pending", "#Running", "#Finished", "Worker last seen"]
    return Page(
        "Queues",
        lambda: [
            heading("Queues"),
            table("Queues", titles, ((each.name, cells(each)) for each in listed.queues))
            if listed.queues
            else empty(
                "No queues yet",
                h.p["One appears when work is first enqueued, reported or imported."],
            ),
            pager("queues", visit.query, listed.next_page_token),
            command("queues"),
        ],
        "live",
    )


@screen("queue", "queues", ["queue"])
async def show_queue(visit: Visit) -> Page:
    queue = await get_queue(visit)
    return Page(f"Queue {queue.name}", lambda: _one(queue, visit.sees_streams), "live")


@screen("policy", "queues", ["queue"])
async def policy(visit: Visit) -> Page:
    queue = await get_queue(visit)
    require("update" in queue.allowed_actions, Action.UPDATE)
    now = _as_fields(queue)
    values = visit.form if visit.form.pairs else now

    def box(name: str, label: str, hint: str = "") -> Node:
        return forms.box(
            name, label, values[name], hint, data_words=f"--{name.replace('_', '-')} {{}}"
        )

    fields = [
        forms.as_shown(visit.form, now),
        forms.choices("delivery", "Delivery", values["delivery"], _DELIVERY, "--{}"),
        box("max_attempts", "Attempts before a letter dies"),
        box("backoff_initial", "Wait after the first failure", "It doubles each time."),
        box("backoff_max", "Longest wait"),
        forms.choices(
            "stream_failure",
            "When a stream cannot handle an event",
            values["stream_failure"],
            _STREAM_FAILURES,
            "--stream-failure {}",
        ),
    ]
    words = ["queues", *argument(queue.name)]
    return Page(
        "Change the policy",
        lambda: [
            heading(["Change the policy of ", stored(queue.name)]),
            forms.confirmation(
                visit, "Save the policy", link("queue", visit.query), fields, words=words
            ),
        ],
    )


@policy.on_submit
async def _policy(visit: Visit) -> Done:
    form, name = visit.form, visit.query["queue"]
    changed = Fields(tuple((each, form.required(each)) for each in _POLICY if form.edited(each)))
    if not changed.pairs:
        return Done("Nothing was changed.", "queue", {"queue": name}, in_full=False)
    request = pb.UpdateQueueRequest(
        name=name,
        max_attempts=changed.number("max_attempts"),
        backoff=pb.Backoff(
            initial=span_of(changed, "backoff_initial"), max=span_of(changed, "backoff_max")
        ),
        paused=changed["delivery"] == "pause" if "delivery" in changed else None,
        stream_failure=enum_of(changed, "stream_failure", pb.StreamFailure),
        reason=form["reason"],
    )
    await visit.queues.UpdateQueue(request)
    return Done("The policy is saved.", "queue", {"queue": name})


def _as_fields(queue: pb.Queue) -> Fields:
    return Fields().changed(
        delivery="pause" if queue.paused else "resume",
        max_attempts=queue.max_attempts,
        backoff_initial=_exact(queue.backoff.initial.ToTimedelta()),
        backoff_max=_exact(queue.backoff.max.ToTimedelta()),
        stream_failure=choice(queue, "stream_failure"),
    )


def _exact(span: timedelta) -> str:
    return f"{span.total_seconds():f}".rstrip("0").rstrip(".") + "s"


def _trouble(queue: pb.Queue) -> Node:
    states = {
        "paused": queue.paused,
        "no worker": queue.unclaimed,
        "failing": queue.counts.redriven_failing,
    }
    return [[badge(state), " "] for state, holds in states.items() if holds]


def _last_claim(queue: pb.Queue) -> str:
    return ago(queue.last_claim_at) if queue.HasField("last_claim_at") else "never"


def _one(queue: pb.Queue, sees_streams: bool) -> Node:
    counts, named, now = queue.counts, Fields().changed(queue=queue.name), _as_fields(queue)
    longest = {
        name: queue.HasField(name) and span_text(getattr(queue, name).ToTimedelta())
        for name in ("longest_wait", "longest_item_run")
    }
    return [
        heading(
            ["Queue ", stored(queue.name)],
            "update" in queue.allowed_actions
            and button("Pause, or change the policy…", link("policy", named)),
            above=_trouble(queue),
        ),
        h.div("#figures.figures")[
            figure(counts.dead, "dead letters", "bad", link("", named)),
            sees_streams
            and figure(
                counts.blocked_streams,
                "blocked streams",
                "bad",
                link("streams", named, state="blocked"),
            ),
            figure(counts.pending, "pending", href=link("letters", named, state="pending")),
            figure(counts.processing, "running", href=link("letters", named, state="processing")),
        ],
        section(
            "policy",
            "Policy",
            h.div(".card.padded")[
                facts(
                    ("Delivery", _DELIVERY[now["delivery"]]),
                    ("Attempts", now["max_attempts"]),
                    (
                        "Wait between attempts",
                        f"{now['backoff_initial']}, doubling to {now['backoff_max']}",
                    ),
                    ("When a stream fails", _STREAM_FAILURES[now["stream_failure"]]),
                )
            ],
        ),
        section(
            "activity",
            "Activity",
            h.div(".card.padded")[
                facts(
                    ("Worker last seen", _last_claim(queue).capitalize()),
                    ("Longest wait for a worker", longest["longest_wait"]),
                    ("Longest running", longest["longest_item_run"]),
                    ("Done", f"{counts.done:,}"),
                    ("Forwarded", f"{counts.forwarded:,}"),
                    (
                        "Discarded",
                        h.a(href=link("letters", named, state="discarded"))[
                            f"{counts.discarded:,}"
                        ],
                    ),
                )
            ],
        ),
        command("queues", *argument(queue.name)),
    ]
