"""One letter, and the download of a payload."""

import htpy as h
from htpy import Node
from starlette.responses import Response

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.views import payloads
from redrive.server.console.views.parts import (
    argument,
    badge,
    block,
    button,
    command,
    error_line,
    facts,
    heading,
    section,
    stored,
    time,
)
from redrive.server.console.visit import Page, Visit, require, screen
from redrive.store.errors import NotFound
from redrive.text import counted
from redrive.text.records import choice
from redrive.v1 import dead_letters_pb2 as pb
from redrive.v1.streams_pb2 import GetEventRequest

_FAILURES_SHOWN = 50
# For each state: an RPC, the page that confirms it, and its button.
_CHANGES = {
    "dead": [
        ("Retry", "retry", "Retry…"),
        ("Edit", "edit", "Edit payload"),
        ("Discard", "discard", "Discard…"),
        ("Erase", "erase", "Erase…"),
    ],
    "discarded": [("Restore", "restore", "Restore…"), ("Erase", "erase", "Erase…")],
    "done": [("Erase", "erase", "Erase…")],
    "forwarded": [("Erase", "erase", "Erase…")],
}


async def get_letter(visit: Visit) -> tuple[pb.DeadLetter, set[str]]:
    """With the RPCs that the caller may use on it."""
    request = pb.GetDeadLetterRequest(id=visit.query["id"])
    letter = (await visit.recovery.GetDeadLetter(request)).dead_letter
    return letter, await visit.methods_on(letter.queue, letter.kind)


@screen("letter", "letters", ["id", "view"])
async def show_letter(visit: Visit) -> Page:
    letter, methods = await get_letter(visit)
    is_moving = choice(letter, "state") in ("pending", "processing")
    return Page(
        f"Letter {letter.id}",
        lambda: _view(letter, methods, visit.query),
        "live" if is_moving else "ages",
    )


@screen("payload", "letters", ["id", "failure", "source", "position"])
async def download(visit: Visit) -> Response:
    query = visit.query
    if "source" in query:
        request = GetEventRequest(
            source=query["source"], position=query.number("position", 2**63 - 1) or 0
        )
        event = (await visit.recovery.GetEvent(request)).event
        is_hidden, payload = event.payload_hidden, event.payload
    else:
        letter, _ = await get_letter(visit)
        is_hidden, payload = letter.payload_hidden, letter.payload
        if (index := query.number("failure")) is not None and not is_hidden:
            if index >= len(letter.failures) or not letter.failures[index].HasField(
                "replaced_payload"
            ):
                raise NotFound("earlier payload", str(index))
            payload = letter.failures[index].replaced_payload
    require(not is_hidden, Action.READ_PAYLOAD)
    headers = {"content-disposition": 'attachment; filename="payload.bin"'}
    return Response(payload, headers=headers, media_type="application/octet-stream")


def _view(letter: pb.DeadLetter, methods: set[str], query: Fields) -> Node:
    state, kind = choice(letter, "state"), choice(letter, "kind")
    scope = Fields().changed(queue=letter.queue, kind=kind)
    changes = [each for each in _CHANGES.get(state, []) if each[0] in methods]
    if (
        state == "dead"
        and "Revert" in methods
        and any(each.HasField("replaced_payload") for each in letter.failures)
    ):
        changes.insert(2, ("Revert", "revert", "Undo last edit…"))
    actions = (
        button(
            text, link(page, scope, id=letter.id), "primary" if page in ("retry", "restore") else ""
        )
        for _, page, text in changes
    )
    if state == "erased":
        payload = payloads.withheld("It was erased, with all else that this letter held.")
    elif letter.payload_hidden:
        payload = payloads.withheld()
    else:
        payload = payloads.viewer(letter.payload, "letter", query, link("payload", id=letter.id))
    about = facts(
        ("Queue", h.a(href=link("queue", queue=letter.queue))[stored(letter.queue)]),
        ("Kind", kind.capitalize()),
        ("Name", letter.name and stored(letter.name)),
        ("Attempts", f"{letter.attempts:,}"),
        ("Last failed", letter.HasField("failed_at") and time(letter.failed_at)),
        (
            "Cause",
            letter.fingerprint
            and h.a(href=link("letters", scope, group=letter.fingerprint))[
                h.code[stored(letter.fingerprint)]
            ],
        ),
        ("Idempotency key", letter.idempotency_key and stored(letter.idempotency_key)),
        (
            "Parked from",
            letter.stream
            and [
                h.a(href=link("stream", name=letter.stream))[stored(letter.stream)],
                f" at {letter.position}",
            ],
        ),
    )
    return [
        heading(
            ["Letter ", h.code[stored(letter.id)]],
            *actions,
            above=badge(state),
            below=letter.HasField("error") and error_line(letter.error),
        ),
        h.div("#about.card.padded")[about],
        payload,
        payloads.headers(letter.headers, letter.headers_hidden),
        bool(letter.failures) and _failures(letter),
        command("show", *argument(letter.id)),
    ]


def _failures(letter: pb.DeadLetter) -> Node:
    def entry(index: int, failure: pb.Failure) -> Node:
        earlier = link("payload", id=letter.id, failure=index)
        return h.li(data_key=str(index))[
            h.p(".quiet")[
                bool(failure.attempt) and f"Attempt {failure.attempt:,} · ", time(failure.failed_at)
            ],
            error_line(failure.error, whole=True),
            failure.error.trace
            and h.details(open=index == len(letter.failures) - 1)[
                h.summary["Trace"], block(failure.error.trace, f"Trace {index + 1}")
            ],
            failure.HasField("replaced_payload")
            and h.p[
                h.a(href=earlier)["Download the payload that failed here"],
                ", which was then replaced.",
            ],
        ]

    numbered = list(enumerate(letter.failures))[::-1]
    shown = numbered[:_FAILURES_SHOWN]
    shown += [each for each in numbered[_FAILURES_SHOWN:] if each[1].HasField("replaced_payload")]
    some = f"{len(shown):,} of " * (len(shown) < letter.failure_count)
    return section(
        "failures",
        "Failures",
        h.ol(".card.failures")[(entry(*each) for each in shown)],
        aside=h.span(".quiet")[f"{some}{counted(letter.failure_count, 'failure')}, newest first"],
    )
