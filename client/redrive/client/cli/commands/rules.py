"""`redrive rules ...`"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.command import Reason, Yes, command, group, within
from redrive.client.cli.commands.streams import StreamFlags
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.filters import All, LetterFilter
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.output.advice import positional
from redrive.client.cli.output.listing import Limit, page_size, show_entries
from redrive.client.cli.session import Session
from redrive.client.cli.views.layout import Indented, Row, facts, rows_with_notes
from redrive.text import counted, safe
from redrive.text.records import record
from redrive.text.rules import last_probe, looks_after, next_probe, terms

if TYPE_CHECKING:
    from redrive.v1.rules_pb2 import Rule, RuleCause

app = group("Let incidents end by themselves, once a probe passes.", default="list")

Name = Annotated[str, typer.Argument(metavar="RULE", help="The rule's name.")]

_TITLES = ("LAST PROBE", "NEXT PROBE", "TO TRY", "GAVE UP")


@dataclass(frozen=True)
class Terms:
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The first wait for a probe. Default: 5m.")
    ] = None
    max_tries: Annotated[
        int | None,
        typer.Option(callback=within(1, 100), metavar="N", help="Tries for each. Default: 3."),
    ] = None
    reason: Reason = None

    def fields(self) -> dict[str, Any]:
        every = parse_span(self.every, "--every") if self.every else None
        return {"every": every, "max_tries": self.max_tries, "reason": self.reason or ""}


@app.command("list")
@command
def list_rules(session: Session, limit: Limit = None) -> None:
    """List rules: when each last probed, what it found, and when it tries next."""
    rules = session.client.rules.list(page_size=page_size(session, limit))
    if first := show_entries(session, rules, limit, record, _list_view):
        session.suggest("See one with its causes", "rules", "show", *positional(first.name))
    else:
        session.say("There are no rules. `redrive rules put --help` says how to make one.")


@app.command()
@command
def show(session: Session, rule: Name) -> None:
    """Show one rule, and how each of its causes stands."""
    if (found := _find(session, rule)) is None:
        raise CommandError(f"rule {rule!r} was not found; `redrive rules` lists them")
    session.emit(record(found))
    session.say(_one_view(found))


@app.command()
@command
def put(
    session: Session,
    rule: Name,
    filter: LetterFilter,
    given: Terms,
    all: All = False,
    yes: Yes = False,
) -> None:
    """Make or replace a rule for dead letters."""
    chosen, fields = filter.fields_for_change(all), given.fields()
    count = session.client.dead_letters.preview(**chosen).count
    _confirm(session, rule, counted(count, "dead letter"), yes)
    _report(session, session.client.rules.put(rule, **fields, **chosen))


@app.command("put-streams")
@command
def put_streams(
    session: Session,
    rule: Name,
    filter: StreamFlags,
    given: Terms,
    all: All = False,
    yes: Yes = False,
) -> None:
    """Make or replace a rule for streams that block."""
    if not (filter.fields() or all):
        raise UsageError("say which streams, with a filter such as --queue, or --all")
    chosen, fields = filter.fields() or {"all": True}, given.fields()
    count = session.client.streams.unblock(dry_run=True, **chosen).count
    _confirm(session, rule, counted(count, "blocked stream"), yes)
    _report(session, session.client.rules.put_for_streams(rule, **fields, **chosen))


@app.command()
@command
def delete(session: Session, rule: Name, reason: Reason = None) -> None:
    """Delete a rule, and end what it has under way."""
    session.client.rules.delete(rule, reason=reason or "")
    session.emit({"name": rule, "deleted": True})
    session.say(f"Deleted rule {safe(rule)}.")


def _find(session: Session, name: str) -> "Rule | None":
    return next(session.client.rules.list(name=name), None)


def _confirm(session: Session, name: str, matching: str, yes: bool) -> None:
    preview = [f"It will look after {matching} now, and whatever matches later."]
    if old := _find(session, name):
        preview.append(f"It replaces the rule for {safe(looks_after(old))}, {terms(old)}.")
    session.confirm(f"Put rule {safe(name)}?", *preview, yes=yes)


def _report(session: Session, rule: "Rule") -> None:
    session.emit(record(rule))
    session.say(f"Rule {safe(rule.name)} probes {terms(rule)}, for as long as your token is valid.")
    session.suggest("See what it finds", "rules", "show", *positional(rule.name))


def _row(of: "Rule | RuleCause", name: str, *notes: str) -> Row:
    upcoming = Text("stopped", "bold red") if getattr(of, "stopped", False) else next_probe(of)
    below = [Indented(Text(safe(note))) for note in (*notes, of.detail)]
    return Row([last_probe(of), upcoming, of.to_try, of.given_up, name], below=below)


def _list_view(rules: Sequence["Rule"]) -> RenderableType:
    rows = [_row(rule, rule.name, looks_after(rule)) for rule in rules]
    return rows_with_notes([*_TITLES, "RULE"], rows)


def _one_view(rule: "Rule") -> RenderableType:
    about = facts(
        [
            ("Rule", rule.name),
            ("Looks after", looks_after(rule)),
            ("Probes", terms(rule)),
            ("Made by", f"{rule.made_by}: {rule.reason}" if rule.reason else rule.made_by),
            ("Last probe", last_probe(rule)),
            ("Next probe", next_probe(rule)),
            ("Stopped" if rule.stopped else "Now", rule.detail),
            ("Left alone", rule.left_alone or ""),
        ]
    )
    if not rule.causes:
        return about
    rows = [_row(each, each.queue, each.error) for each in rule.causes]
    unseen = rule.cause_count - len(rows)
    more = [f"And {counted(unseen, 'more cause')}."] if unseen else []
    return Group(about, "", rows_with_notes([*_TITLES, "QUEUE"], rows), *more)
