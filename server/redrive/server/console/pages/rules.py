"""Rules: the list, and one with its causes."""

from contextlib import suppress

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.filters import letter_filter
from redrive.server.console.views.parts import (
    argument,
    badge,
    button,
    command,
    empty,
    facts,
    heading,
    notice,
    pager,
    section,
    sentence,
    stored,
    table,
    time,
)
from redrive.server.console.visit import Page, Visit, screen
from redrive.store.errors import InvalidArgument, NotFound
from redrive.text.rules import last_probe, looks_after, next_probe, rule_flags, terms
from redrive.v1 import rules_pb2 as pb
from redrive.v1.dead_letters_pb2 import DeadLetterFilter

_TITLES = ("Last probe", "Next probe", "#To try", "#Gave up on")
_WHAT_FOR = "A rule probes what has failed, and brings it back once a probe passes."


async def find_rule(visit: Visit, name: str) -> pb.Rule | None:
    return next(iter((await visit.recovery.ListRules(pb.ListRulesRequest(name=name))).rules), None)


async def get_rule(visit: Visit) -> pb.Rule:
    if (rule := await find_rule(visit, visit.query["rule"])) is None:
        raise NotFound("rule", visit.query["rule"])
    return rule


def may_make_rules(visit: Visit) -> bool:
    """A confined token's rights show only once the form has named a queue."""
    return visit.may("PutRule") or visit.caller.role in ("operator", "admin")


@screen("rules", "rules", ["page"])
async def rules(visit: Visit) -> Page:
    listed = await visit.recovery.ListRules(pb.ListRulesRequest(page_token=visit.query["page"]))

    def cells(rule: pb.Rule) -> list[Node]:
        name = h.a(href=link("rule", rule=rule.name))[h.strong[stored(rule.name)]]
        title: Node = [name, " ", rule.stopped and badge("stopped", "bad")]
        return _cells(rule, title, h.div(".quiet")[stored(looks_after(rule))])

    makers = may_make_rules(visit) and [
        button("New rule for letters…", link("new-rule")),
        visit.sees_streams and button("New rule for streams…", link("new-rule", of="streams")),
    ]
    return Page(
        "Rules",
        lambda: [
            heading("Rules", makers),
            table("Rules", ["Rule", *_TITLES], ((each.name, cells(each)) for each in listed.rules))
            if listed.rules
            else empty("No rules yet", h.p[_WHAT_FOR]),
            pager("rules", visit.query, listed.next_page_token),
            command("rules", "list"),
        ],
        "live",
    )


@screen("rule", "rules", ["rule"])
async def show_rule(visit: Visit) -> Page:
    rule = await get_rule(visit)
    return Page(f"Rule {rule.name}", lambda: _one(rule), "live")


def _cells(of: pb.Rule | pb.RuleCause, *about: Node) -> list[Node]:
    what = h.div(".what")[about, h.div[stored(of.detail)]]
    return [what, last_probe(of), next_probe(of), of.to_try, of.given_up]


def _is_whole_in(address: Fields, rule: pb.Rule) -> bool:
    """An address cannot carry every filter, and a form must not save a wider one."""
    if rule.HasField("stream_filter"):
        return not rule.stream_filter.stream
    with suppress(InvalidArgument):
        carried = letter_filter(address)
        carried.MergeFrom(DeadLetterFilter(all=rule.filter.all or None))
        return carried == rule.filter and not rule.filter_hidden
    return False


def _one(rule: pb.Rule) -> Node:
    of_streams, flags = rule.HasField("stream_filter"), rule_flags(rule)
    named = Fields().changed(rule=rule.name)
    same = named.changed(**flags, of="streams" if of_streams else None)
    change = link("put-rule", same, all=None if any(flags.values()) else 1)

    def cells(cause: pb.RuleCause) -> list[Node]:
        listed = link("letters", queue=cause.queue, group=cause.fingerprint)
        if of_streams:
            listed = link("streams", queue=cause.queue, state="blocked")
        task = cause.task_id and h.a(href=link("redrive", id=cause.task_id))["Latest redrive"]
        name = h.a(href=listed)[stored(cause.error), " in ", stored(cause.queue)]
        return _cells(cause, h.div[name], task)

    rows = ((f"{each.queue} {each.fingerprint}", cells(each)) for each in rule.causes)
    return [
        heading(
            ["Rule ", stored(rule.name)],
            rule.may_change and _is_whole_in(same, rule) and button("Change…", change),
            rule.may_change and button("Delete…", link("delete-rule", named)),
        ),
        rule.stopped and notice(["It has stopped. ", sentence(rule.detail)], "bad"),
        h.div("#about.card.padded")[
            facts(
                ("Looks after", stored(looks_after(rule))),
                ("Probes", terms(rule).capitalize()),
                ("Last probe", last_probe(rule).capitalize()),
                ("Next probe", next_probe(rule).capitalize()),
                ("Now", not rule.stopped and stored(rule.detail)),
                ("Left alone", rule.left_alone and f"{rule.left_alone:,}"),
                ("Made by", [stored(rule.made_by), ", ", time(rule.made_at)]),
                ("Reason", rule.reason and stored(rule.reason)),
            )
        ],
        bool(rule.causes)
        and section(
            "causes",
            "Causes",
            table("Causes", ["Cause", *_TITLES], rows),
            aside=f"{len(rule.causes):,} of {rule.cause_count:,}",
        ),
        command("rules", "show", *argument(rule.name)),
    ]
