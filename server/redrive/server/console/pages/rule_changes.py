"""Making, changing and deleting rules."""

from typing import Any

from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import LETTER_FILTER, filter_for_change, flags, span_of
from redrive.server.console.pages.rules import find_rule, get_rule, may_make_rules
from redrive.server.console.pages.streams import STREAM_FILTER, stream_filter
from redrive.server.console.views import forms
from redrive.server.console.views.parts import argument, heading, stored
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.store.errors import InvalidArgument, quoted
from redrive.text import counted
from redrive.text.rules import looks_after
from redrive.v1 import rules_pb2 as pb
from redrive.v1.redrives_pb2 import PreviewRedriveRequest
from redrive.v1.streams_pb2 import UnblockRequest

_LETTER_BOXES = {
    "queue": "Queue",
    "kind": "Kind: message, effect or broadcast",
    "group": "Cause's fingerprint",
    "error": "Error holds",
}
_STREAM_BOXES = {"queue": "Queue", "source": "Source", "pattern": "Name matches (RE2)"}


@screen("new-rule", "rules", ["of"])
async def new_rule(visit: Visit) -> Page:
    require(may_make_rules(visit), Action.UPDATE)
    what = "streams" if _is_for_streams(visit.query) else "letters"
    boxes = _STREAM_BOXES if what == "streams" else _LETTER_BOXES
    fields = [forms.box(name, label) for name, label in boxes.items()]
    fields.append(forms.tick("all", f"With no filter, look after all {what}", False))
    return Page(
        "New rule",
        lambda: [
            heading(f"Which {what} should the rule look after?"),
            forms.before_preview("put-rule", visit.query.only(["of"]), link("rules"), fields),
        ],
    )


@screen("put-rule", "rules", [*LETTER_FILTER, *STREAM_FILTER, "all", "of", "rule"])
async def put_rule(visit: Visit) -> Page:
    query, chosen = visit.query, _filter(visit.query)
    if of_streams := _is_for_streams(query):
        request = UnblockRequest(filter=chosen["stream_filter"], dry_run=True)
        matching = counted((await visit.recovery.Unblock(request)).count, "blocked stream")
    else:
        require(visit.may("PutRule"), Action.UPDATE)
        preview = await visit.recovery.PreviewRedrive(PreviewRedriveRequest(**chosen))
        matching = counted(preview.count, "dead letter")
    values = Fields().changed(every="5m", max_tries=3)
    if "rule" in query:
        old = await get_rule(visit)
        every = f"{old.every.ToTimedelta().total_seconds():g}s"
        values = values.changed(every=every, max_tries=old.max_tries)
    values = visit.form if visit.form.pairs else values
    fields: Node = [
        "rule" not in query and forms.box("new_name", "Name", values["new_name"]),
        forms.box(
            "every",
            "Wait before a probe",
            values["every"],
            "It doubles after each failed probe, up to six times this.",
        ),
        forms.box("max_tries", "Tries for each letter or event", values["max_tries"]),
    ]
    names = STREAM_FILTER if of_streams else LETTER_FILTER
    words = [
        "rules",
        "put-streams" if of_streams else "put",
        *([*flags(query, names)] or ["--all"]),
    ]
    words += argument(query["rule"] or "NAME")
    title: Node = ["Change rule ", stored(query["rule"])] if "rule" in query else "New rule"
    lead = (
        f"It will look after {matching} now, and whatever matches later,"
        " for as long as your token is valid."
    )
    return Page(
        "Put a rule",
        lambda: [
            heading(title, below=lead),
            forms.chips("put-rule", query, names),
            forms.confirmation(visit, "Save the rule", link("rules"), fields, words=words),
        ],
    )


@put_rule.on_submit
async def _put_rule(visit: Visit) -> Done:
    form, name = visit.form, visit.query["rule"] or visit.form["new_name"].strip()
    if "rule" not in visit.query and await find_rule(visit, name):
        raise InvalidArgument("name", f"a rule named {quoted(name)} exists; pick another name")
    request = pb.PutRuleRequest(
        name=name,
        every=span_of(form, "every"),
        max_tries=form.number("max_tries"),
        reason=form["reason"],
        **_filter(visit.query),
    )
    await visit.recovery.PutRule(request)
    return Done("The rule is saved.", "rule", {"rule": name})


@screen("delete-rule", "rules", ["rule"])
async def delete_rule(visit: Visit) -> Page:
    rule = await get_rule(visit)
    require(rule.may_change, Action.UPDATE)
    words, back = ["rules", "delete", *argument(rule.name)], link("rule", visit.query)
    lead = ["It looks after ", stored(looks_after(rule)), ". Its running redrives are cancelled."]
    return Page(
        "Delete a rule",
        lambda: [
            heading(["Delete rule ", stored(rule.name), "?"], below=lead),
            forms.confirmation(visit, "Delete the rule", back, words=words, danger=True),
        ],
    )


@delete_rule.on_submit
async def _delete_rule(visit: Visit) -> Done:
    request = pb.DeleteRuleRequest(name=visit.query["rule"], reason=visit.form["reason"])
    await visit.recovery.DeleteRule(request)
    return Done("The rule is deleted.", "rules")


def _is_for_streams(query: Fields) -> bool:
    if query["of"] not in ("", "streams"):
        raise InvalidArgument("of", "must be streams, or left out")
    return "of" in query


def _filter(query: Fields) -> dict[str, Any]:
    """The other sort's parameters would be ignored, and the rule would be wider than was meant."""
    of_streams = _is_for_streams(query)
    query.check_among([*(STREAM_FILTER if of_streams else LETTER_FILTER), "all", "of", "rule"])
    if not of_streams:
        return {"filter": filter_for_change(query, ["dead"])}
    filter = stream_filter(query)
    if not filter.ListFields():
        if "all" not in query:
            raise InvalidArgument("streams", "none is chosen; go back and give a filter")
        filter.all = True
    return {"stream_filter": filter}
