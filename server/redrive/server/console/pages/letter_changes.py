"""Discard, restore and erase: each shows what it would take, and takes no more."""

from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import (
    CHOICE,
    LETTER_FILTER,
    filter_for_change,
    flags_or_all,
)
from redrive.server.console.pages.queues import require_queue
from redrive.server.console.views import forms
from redrive.server.console.views.causes import CAUSES_PREVIEWED, causes, chosen, left_nothing
from redrive.server.console.views.parts import heading, notice
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.text import counted
from redrive.v1 import dead_letters_pb2 as pb
from redrive.v1.mending_pb2 import EraseRequest
from redrive.v1.redrives_pb2 import PreviewRedriveRequest


@screen("discard", "letters", CHOICE)
async def discard(visit: Visit) -> Page:
    require(visit.may("Discard"), Action.DISCARD)
    request = PreviewRedriveRequest(
        filter=filter_for_change(visit.query, []), include_parked=True, include_held=True
    )
    preview = await visit.recovery.PreviewRedrive(request)
    effect = "No redrive takes a discarded letter. You can restore it until retention deletes it."
    shown = causes(preview.groups, visit.query.only(LETTER_FILTER), most=CAUSES_PREVIEWED)
    return await _confirm(visit, "discard", preview.count, preview.preview_token, effect, shown)


@discard.on_submit
async def _discard(visit: Visit) -> Done:
    request = pb.DiscardRequest(
        preview_token=visit.form.required("token"), reason=visit.form["reason"]
    )
    return _done(visit, "Discarded", (await visit.recovery.Discard(request)).count)


@screen("restore", "letters", CHOICE)
async def restore(visit: Visit) -> Page:
    require(visit.may("Restore"), Action.RESTORE)
    filter = filter_for_change(visit.query, ["discarded"])
    filter.discarded = True
    preview = await visit.recovery.Restore(pb.RestoreRequest(filter=filter, dry_run=True))
    groups = await visit.recovery.GroupDeadLetters(pb.GroupDeadLettersRequest(filter=filter))
    effect = "A restored letter is dead again. Nothing is delivered until you redrive it."
    discarded = visit.query.only(LETTER_FILTER).changed(state="discarded")
    shown = causes(groups.groups, discarded, most=CAUSES_PREVIEWED)
    return await _confirm(visit, "restore", preview.count, preview.preview_token, effect, shown)


@restore.on_submit
async def _restore(visit: Visit) -> Done:
    request = pb.RestoreRequest(
        preview_token=visit.form.required("token"), reason=visit.form["reason"]
    )
    return _done(visit, "Restored", (await visit.recovery.Restore(request)).count)


@screen("erase", "letters", CHOICE)
async def erase(visit: Visit) -> Page:
    require(visit.may("Erase"), Action.ERASE)
    filter = filter_for_change(visit.query, ["discarded"])
    if visit.query["state"] == "discarded":
        filter.discarded = True
    found = await visit.recovery.Erase(EraseRequest(filter=filter, dry_run=True))
    effect = "Payloads, headers, errors and history are destroyed. This cannot be undone."
    amounts = [
        (found.dead, "dead: work that has not been done, and now never will be."),
        (found.count - found.dead, "discarded or finished."),
        (found.still_in_source, "still in a stream's source, which erasing does not reach."),
        (found.skipped, "pending or running, and will be left alone."),
    ]
    shown = [
        notice(f"{n:,} {'is' if n == 1 else 'are'} {what}", "plain") for n, what in amounts if n
    ]
    groups = await visit.recovery.GroupDeadLetters(pb.GroupDeadLettersRequest(filter=filter))
    if groups.groups:
        shown.append(
            causes(
                groups.groups, visit.query.only([*LETTER_FILTER, "state"]), most=CAUSES_PREVIEWED
            )
        )
    sure = forms.tick("sure", "I understand that this cannot be undone", False, required=True)
    return await _confirm(visit, "erase", found.count, found.preview_token, effect, shown, sure)


@erase.on_submit
async def _erase(visit: Visit) -> Done:
    request = EraseRequest(preview_token=visit.form.required("token"), reason=visit.form["reason"])
    return _done(visit, "Erased", (await visit.recovery.Erase(request)).count)


async def _confirm(
    visit: Visit, verb: str, count: int, token: str, effect: str, shown: Node, *fields: Node
) -> Page:
    query, title = visit.query, f"{verb.capitalize()} {counted(count, 'letter')}"
    back = link(
        "letters",
        query.only([*LETTER_FILTER, "state"]),
        **{"id": None} if "chosen" in query else {},
    )
    if not count:
        await require_queue(visit)
        return Page(f"Nothing to {verb}", lambda: [left_nothing(verb, back), shown])
    discarded = ["--discarded"] if verb == "erase" and query["state"] == "discarded" else []
    words = [verb, *flags_or_all(query), *discarded]
    carried = forms.hidden(Fields().changed(token=token, shown=count))
    return Page(
        title,
        lambda: [
            heading(f"{title}?", above=chosen(query), below=effect),
            shown,
            forms.confirmation(
                visit, title, back, carried, *fields, words=words, danger=verb != "restore"
            ),
        ],
    )


def _done(visit: Visit, past: str, count: int) -> Done:
    query, shown = visit.query, visit.form.number("shown") or 0
    text = f"{past} {counted(count, 'letter')}."
    if count < shown:
        text += f" The other {shown - count:,} had changed since the preview, and were left alone."
    if len(ids := query.all("id")) == 1 and "chosen" not in query:
        return Done(text, "letter", {"id": ids[0]}, count == shown)
    return Done(
        text, "letters", dict(query.only(["state"]).pairs), count == shown, keeps_filter=True
    )
