"""A note on a cause."""

import htpy as h

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import flags
from redrive.server.console.views import forms
from redrive.server.console.views.causes import causes
from redrive.server.console.views.parts import argument, heading, notice, stored
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.v1 import dead_letters_pb2 as pb


@screen("note", "", ["group", "queue"])
async def note(visit: Visit) -> Page:
    require(visit.may("SetGroupNote"), Action.NOTE)
    query, form = visit.query, visit.form
    filter = pb.DeadLetterFilter(fingerprint=query["group"], queue=query.get("queue"))
    found = await visit.recovery.GroupDeadLetters(pb.GroupDeadLettersRequest(filter=filter))
    latest = found.groups[0].note if found.groups else pb.GroupNote()
    is_this_one = latest.queue == query["queue"]
    now = Fields().changed(note=latest.text if is_this_one else None)
    hint = "Everyone who sees this cause can read it."
    if now.pairs:
        hint += " Empty it to take the note away."
    fields = [
        forms.as_shown(form, now),
        forms.box(
            "note",
            "Note",
            (form if form.pairs else now)["note"],
            hint,
            data_words="{}",
            data_if_emptied="--clear",
        ),
    ]
    elsewhere = None
    if latest.text and not is_this_one:
        may_change = "SetGroupNote" in await visit.methods_on(latest.queue or None)
        that_one = h.a(href=link("note", query, queue=latest.queue))["Change that one"]
        about = stored(latest.queue) if latest.queue else "all queues"
        elsewhere = notice(
            ["The note above is about ", about, ". ", may_change and that_one], "plain"
        )
    words = ["note", *flags(query, ("queue",)), *argument(query["group"])]
    back = link("", query, group=None)
    return Page(
        "Leave a note",
        lambda: [
            heading("Leave a note", below="Tell the next person what you know about this cause."),
            bool(found.groups) and causes(found.groups, query),
            elsewhere,
            forms.confirmation(
                visit, "Save the note", back, fields, words=words, needs_reason=False
            ),
        ],
        "lasts",
    )


@note.on_submit
async def _note(visit: Visit) -> Done:
    query, form = visit.query, visit.form
    back = dict(query.only(["queue"]).pairs)
    if not form.edited("note"):
        return Done("Nothing was changed.", "", back, in_full=False)
    request = pb.SetGroupNoteRequest(
        fingerprint=query["group"],
        queue=query.get("queue"),
        note=form["note"],
        reason=form["reason"],
    )
    is_set = (await visit.recovery.SetGroupNote(request)).HasField("note")
    return Done("The note is saved." if is_set else "The note is gone.", "", back)
