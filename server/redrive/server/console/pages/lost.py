"""Makes a redrive's forwarded letters dead again, when their consumer died with them."""

from google.protobuf.timestamp_pb2 import Timestamp

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.pages.redrives import get_task, may_mark_lost
from redrive.server.console.views import forms
from redrive.server.console.views.causes import left_nothing
from redrive.server.console.views.parts import heading, notice, sentence, stored
from redrive.server.console.views.tasks import task_list
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.store.limits import MAX_ENTRIES
from redrive.store.values import SECOND
from redrive.text import counted
from redrive.v1 import redrives_pb2 as pb
from redrive.v1.dead_letters_pb2 import MarkLostRequest

# Twice what the guard lets wait. Without the guard, millions may be in flight.
_MOST_PAGES = 10
_YEAR_9999 = 253_370_764_800 * SECOND
_THERE_MAY_BE_MORE = "there may be more than this page takes at once; `redrive lost` takes them all"
_EFFECT = (
    "They were sent to a broker and not heard of since. This makes them dead again, and the"
    " redrive counts them as failures."
)
_RISK = (
    "Nothing is taken out of the broker. A letter that is still queued, running or waiting for a"
    " retry will run twice if redriven, so let the queue and the bridge catch up first."
)


@screen("lost", "redrives", ["id"])
async def lost(visit: Visit) -> Page:
    task = await get_task(visit)
    require(await may_mark_lost(visit, task), Action.RETRY)
    as_of = (await visit.recovery.MarkLost(MarkLostRequest(dry_run=True))).as_of
    ids, may_be_more = await _unheard_of(visit, task.id, as_of)
    back, title = link("redrive", id=task.id), f"Mark {counted(len(ids), 'letter')} as lost"
    more = may_be_more and notice(sentence(_THERE_MAY_BE_MORE), "plain")
    if not ids:
        nothing = left_nothing("mark as lost", back)
        return Page("Nothing to mark as lost", lambda: [nothing, more, task_list([task])])
    carried = forms.hidden(Fields().changed(letters=" ".join(ids), as_of=as_of.ToMicroseconds()))
    return Page(
        title,
        lambda: [
            heading(f"{title}?", below=_EFFECT),
            notice(_RISK),
            more,
            task.detail and notice(stored(task.detail), "plain"),
            task_list([task]),
            forms.confirmation(visit, title, back, carried, words=["lost", task.id], danger=True),
        ],
    )


@lost.on_submit
async def _lost(visit: Visit) -> Done:
    shown = visit.form.required("letters").split()
    request = MarkLostRequest(ids=shown, reason=visit.form["reason"])
    request.as_of.FromMicroseconds(visit.form.number("as_of", _YEAR_9999) or 0)
    count = len((await visit.recovery.MarkLost(request)).ids)
    text = f"Made {counted(count, 'letter')} dead again."
    if others := len(shown) - count:
        text += f" The other {others:,} had changed since the preview, and were left alone."
    return Done(text, "redrive", {"id": visit.query["id"]}, not others)


async def _unheard_of(visit: Visit, task: str, as_of: Timestamp) -> tuple[list[str], bool]:
    """As many as one call takes, and whether there may be more."""
    request = pb.ListRedriveOutcomesRequest(
        id=task, result=pb.REDRIVE_RESULT_IN_FLIGHT, page_size=MAX_ENTRIES
    )
    ids: list[str] = []
    for _ in range(_MOST_PAGES):
        page = await visit.recovery.ListRedriveOutcomes(request)
        if in_flight := [each.id for each in page.outcomes]:
            look = MarkLostRequest(ids=in_flight, dry_run=True, as_of=as_of)
            ids += (await visit.recovery.MarkLost(look)).ids
        request.page_token = page.next_page_token
        if not request.page_token or len(ids) >= MAX_ENTRIES:
            break
    return ids[:MAX_ENTRIES], bool(request.page_token or ids[MAX_ENTRIES:])
