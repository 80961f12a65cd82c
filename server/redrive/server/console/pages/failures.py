"""What is shown in place of a page that could not be made."""

import htpy as h
from htpy import Node
from starlette.responses import RedirectResponse, Response

from redrive.server.console.address import link
from redrive.server.console.views import forms
from redrive.server.console.views.parts import button, empty, heading, problem, stored, table
from redrive.server.console.visit import SCREENS, Page, Visit, if_allowed
from redrive.server.http.exchange import http_status
from redrive.standard import Code, ErrorInfo, Status
from redrive.text import safe
from redrive.v1.common_pb2 import Kind
from redrive.v1.queues_pb2 import ListQueuesRequest

_TITLES = {
    Code.NOT_FOUND: "Not found",
    Code.PERMISSION_DENIED: "Your token may not do this",
    Code.INVALID_ARGUMENT: "That is not understood",
}
_IN_DOUBT = (Code.UNAVAILABLE, Code.INTERNAL)


async def explain(visit: Visit, path: str, status: Status) -> Page | Response:
    info = ErrorInfo()
    status.details[0].Unpack(info)
    if path in ("", "letters", "streams") and info.metadata.get("refused") == "scope":
        narrower = await _narrower_scopes(visit, path)
        if narrower is not None:
            return narrower
    title = _TITLES.get(status.code, "That did not work")
    back = button("Go back to the list", link(SCREENS[path].section))
    return Page(
        title,
        lambda: [heading(title), problem(status.message), back],
        "lasts",
        http_status(status.code),
    )


def of_a_change(status: Status) -> str:
    if status.code in _IN_DOUBT:
        return f"{status.message}. Some or all of it may have been done; the audit trail shows what"
    return f"nothing was changed: {status.message}"


async def _narrower_scopes(visit: Visit, path: str) -> Page | Response | None:
    """A token that is confined to some queues or kinds must name one."""
    query, listed = (
        visit.query,
        await if_allowed(visit.queues.ListQueues(ListQueuesRequest(page_size=1000))),
    )
    kinds = [Kind.Name(each).removeprefix("KIND_").lower() for each in visit.caller.kinds]
    if path == "streams":
        kinds = []
        if visit.caller.sources and "source" not in query:
            return _ask_for_a_source(visit)
    elif visit.caller.sources and not visit.caller.queues:
        return RedirectResponse(link("streams"), 303)
    if listed is None or ("queue" in query and ("kind" in query or not kinds)):
        return None
    scopes = [
        (queue, kind)
        for queue in sorted(listed.queues, key=lambda each: -each.counts.dead)
        if query["queue"] in ("", queue.name)
        for kind in ([query["kind"]] if "kind" in query else kinds or [""])
    ]
    links = [link(path, query, queue=queue.name, kind=kind) for queue, kind in scopes]
    if len(links) == 1:
        return RedirectResponse(links[0], 303)
    rows: list[tuple[str, list[Node]]] = [
        (href, [h.a(href=href)[stored(queue.name), kind and f" · {kind}s"], queue.counts.dead])
        for href, (queue, kind) in zip(links, scopes, strict=True)
    ]
    return Page(
        "Choose a queue",
        lambda: [
            heading("Choose a queue", below="Your token covers only some of the work."),
            table("Your queues", ["Queue", "#Dead in the queue"], rows)
            if rows
            else empty("None of your queues exists yet", h.p["Ask an admin for a wider token."]),
        ],
    )


def _ask_for_a_source(visit: Visit) -> Page:
    yours = safe(f"Your token covers {', '.join(visit.caller.sources)}.")
    form = forms.filter_form("streams", forms.hidden(visit.query), forms.box("source", "Source"))
    return Page("Name a source", lambda: [heading("Name a source", below=yours), form], "lasts")
