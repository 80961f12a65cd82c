"""Changes to one letter: retry it, edit its payload, or undo an edit."""

import base64
import re

import htpy as h
from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import SCOPE
from redrive.server.console.pages.letter import get_letter
from redrive.server.console.views import forms
from redrive.server.console.views.diffs import diff
from redrive.server.console.views.parts import (
    argument,
    button,
    error_line,
    heading,
    notice,
    problem,
    stored,
)
from redrive.server.console.views.payloads import as_text
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.store.errors import FailedPrecondition, InvalidArgument
from redrive.store.limits import MAX_PAYLOAD_BYTES, check_bytes
from redrive.text.records import choice
from redrive.v1 import dead_letters_pb2 as letters
from redrive.v1 import mending_pb2 as pb

_TAKES = ["id", *SCOPE]
_NOT_EDITED = {
    pb.EDIT_OUTCOME_OUTDATED: "someone changed the payload meanwhile; compare yours with it below",
    pb.EDIT_OUTCOME_NOT_DEAD: "the letter is no longer dead",
}


@screen("retry", "letters", _TAKES)
async def retry(visit: Visit) -> Page:
    letter, methods = await get_letter(visit)
    require("Retry" in methods, Action.RETRY)
    effect = ["It goes back to ", stored(letter.queue), " under the same id, with fresh attempts."]
    return Page(
        "Retry",
        lambda: [
            heading("Retry this letter?", above=error_line(letter.error), below=effect),
            letter.stream
            and notice("Its stream has gone on without it, so it arrives out of order."),
            forms.confirmation(
                visit, "Retry", link("letter", id=letter.id), words=["retry", *argument(letter.id)]
            ),
        ],
    )


@retry.on_submit
async def _retry(visit: Visit) -> Done:
    request = letters.RetryRequest(ids=[visit.query["id"]], reason=visit.form["reason"])
    [result] = (await visit.recovery.Retry(request)).results
    if result.retried:
        return Done(
            "You sent it back to its queue. Its state since then is below.",
            "letter",
            {"id": result.id},
        )
    return Done(
        f"Not retried: it was {choice(result, 'state')}, not dead.",
        "letter",
        {"id": result.id},
        in_full=False,
    )


@screen("edit", "letters", _TAKES)
async def edit(visit: Visit) -> Page:
    """First the editor, and then what it would change."""
    letter, methods = await get_letter(visit)
    require("Edit" in methods, Action.RETRY)
    form, trouble = visit.form, ""
    payload = _reviewed(form) if "reviewed" in form else letter.payload
    if "typed_as" in form:
        try:
            payload = _typed(form)
            if payload != letter.payload:
                return Page("Review the edit", lambda: _review(visit, letter, payload), "lasts")
            trouble = "that is the payload that it already has"
        except InvalidArgument as error:
            trouble = str(error)
    elif "once" in form:
        return Page("Review the edit", lambda: _review(visit, letter, payload), "lasts")
    return Page("Edit the payload", lambda: _editor(form, letter, payload, trouble), "lasts")


@edit.on_submit
async def _edit(visit: Visit) -> Done:
    id, form = visit.query["id"], visit.form
    change = pb.PayloadEdit(id=id, payload=_reviewed(form), payload_version=form["version"])
    [result] = (
        await visit.recovery.Edit(pb.EditRequest(edits=[change], reason=form["reason"]))
    ).results
    if result.outcome in _NOT_EDITED:
        raise FailedPrecondition("NOT_EDITED", _NOT_EDITED[result.outcome])
    if result.outcome == pb.EDIT_OUTCOME_UNCHANGED:
        return Done("It already had this payload.", "letter", {"id": id}, in_full=False)
    return Done(
        "The payload is replaced. The letter stays dead until you retry it.", "letter", {"id": id}
    )


@screen("revert", "letters", _TAKES)
async def revert(visit: Visit) -> Page:
    letter, methods = await get_letter(visit)
    require("Revert" in methods, Action.RETRY)
    words = ["repair", "--id", letter.id, "--undo"]
    version = forms.hidden(Fields().changed(version=letter.payload_version))
    return Page(
        "Undo the last edit",
        lambda: [
            heading(
                "Undo the last edit?",
                below="The payload from before it comes back. The letter stays dead.",
            ),
            forms.confirmation(
                visit, "Undo the edit", link("letter", id=letter.id), version, words=words
            ),
        ],
    )


@revert.on_submit
async def _revert(visit: Visit) -> Done:
    id, (letter, _) = visit.query["id"], await get_letter(visit)
    if letter.payload_version != visit.form["version"]:
        raise FailedPrecondition(
            "NOT_AS_SHOWN", "someone changed the payload meanwhile; look again"
        )
    if (await visit.recovery.Revert(pb.RevertRequest(ids=[id], reason=visit.form["reason"]))).count:
        return Done("The earlier payload is back.", "letter", {"id": id})
    return Done(
        "Nothing changed: it is not dead, or has no edit to undo.",
        "letter",
        {"id": id},
        in_full=False,
    )


def _for_typing(payload: bytes) -> tuple[str, str]:
    """A text box loses NUL, and makes every line end the same. Such bytes are edited as hex."""
    text = as_text(payload)
    if text is not None and "\0" not in text:
        line_ends = set(re.findall(r"\r\n|\r|\n", text))
        if line_ends <= {"\n"} or line_ends == {"\r\n"}:
            return "crlf" if "\r\n" in line_ends else "lf", text
    return "hex", "\n".join(payload[at : at + 16].hex(" ") for at in range(0, len(payload), 16))


def _typed(form: Fields) -> bytes:
    if form["typed_as"] == "hex":
        try:
            payload = bytes.fromhex(form["text"])
        except ValueError as error:
            raise InvalidArgument("payload", f"must be pairs of hex digits ({error})") from None
    else:
        line_end = "\r\n" if form["typed_as"] == "crlf" else "\n"
        payload = line_end.join(re.split(r"\r\n|\r|\n", form["text"])).encode()
    check_bytes("payload", len(payload), MAX_PAYLOAD_BYTES)
    return payload


def _reviewed(form: Fields) -> bytes:
    try:
        # The first character keeps an empty payload from looking like a missing one.
        return base64.b64decode(form["reviewed"].removeprefix(":"), b"-_", validate=True)
    except ValueError:
        raise InvalidArgument("payload", "was damaged on the way; edit it again") from None


def _editor(form: Fields, letter: letters.DeadLetter, payload: bytes, trouble: str) -> Node:
    typed_as, text = (form["typed_as"], form["text"]) if trouble else _for_typing(payload)
    how = (
        "These bytes would not survive a text box, so they are in hex."
        if typed_as == "hex"
        else "It is exactly as stored, and keeps its line ends."
    )
    return [
        heading(
            "Edit the payload",
            above=error_line(letter.error),
            below="You see the changes before they are saved. The original is kept.",
        ),
        trouble and problem(trouble),
        h.form(".card.confirm.wide", method="post")[
            forms.hidden(
                Fields().changed(
                    typed_as=typed_as, version=form["version"] or letter.payload_version
                )
            ),
            h.label(".field")[
                h.span["Payload"],
                # A parser drops the first line end in a text box.
                h.textarea(name="text", rows=14, spellcheck="false", autofocus=True)["\n", text],
                h.small[how],
            ],
            h.div(".actions")[
                h.button(".button.primary")["Review the changes"],
                button("Go back", link("letter", id=letter.id), "plain"),
            ],
        ],
    ]


def _review(visit: Visit, letter: letters.DeadLetter, payload: bytes) -> Node:
    reviewed = f":{base64.urlsafe_b64encode(payload).decode()}"
    carried = forms.hidden(Fields().changed(reviewed=reviewed, version=letter.payload_version))
    is_outdated = visit.form["version"] != letter.payload_version and "once" not in visit.form
    return [
        heading(
            "Save these changes?",
            h.form(method="post")[carried, h.button(".button")["Keep editing"]],
            below="The letter stays dead until you retry it.",
        ),
        is_outdated
        and notice(
            "Someone changed the payload while you edited. This compares yours with theirs."
        ),
        diff(letter.payload, payload),
        forms.confirmation(
            visit,
            "Save the payload",
            link("letter", id=letter.id),
            carried,
            words=["repair", "--id", letter.id, "--", "cat", "YOUR_EDITED_FILE"],
        ),
    ]
