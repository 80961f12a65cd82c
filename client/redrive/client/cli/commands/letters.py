"""`groups`, `list`, `show`, `retry`, `discard` and `restore`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import typer

from redrive.client.cli.command import Reason, Yes, command
from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.filters import All, LetterFilter
from redrive.client.cli.output.advice import (
    may,
    suggest_for_task,
    suggest_what_is_left,
    unfinished_tasks,
)
from redrive.client.cli.output.listing import SCREENFUL, Limit, page_size, show_entries
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session
from redrive.client.cli.views import letters as views
from redrive.text import counted, safe, span_text
from redrive.text.records import choice, moment, record

Discarded = Annotated[bool, typer.Option("--discarded", help="Look at discarded letters instead.")]
State = Annotated[
    Literal["pending", "processing"] | None,
    typer.Option("--state", metavar="STATE", help="Look at pending or processing items instead."),
]
Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="Or give a filter.")]

_TREND_BUCKETS = 16


@command
def groups(
    session: Session, filter: LetterFilter, discarded: Discarded = False, limit: Limit = None
) -> None:
    """What broke? Dead letters by cause, largest group first."""
    chosen = filter.fields()
    chosen["discarded"] = discarded
    letters = session.client.dead_letters
    noun = "discarded letter" if discarded else "dead letter"
    if session.json:
        found = letters.groups(**chosen)
        as_record = partial(record, without={"histogram"})
        if not show_entries(
            session, found, limit, as_record, views.group_rows, is_search=filter.searches
        ):
            session.require_queue(filter.queue)
        return
    with searching(session, filter.searches):
        summary = letters.summary(
            top=limit or SCREENFUL, histogram_buckets=_TREND_BUCKETS, **chosen
        )
    if not summary.groups:
        _say_none(session, filter, noun)
        suggest_what_is_left(session, filter, letters=False)
        return
    session.explain_hidden(summary)
    span = span_text(moment(summary.histogram_end) - moment(summary.histogram_start))
    session.say(f"{counted(summary.count, noun)}\n", style="bold")
    session.say(views.group_rows(summary.groups, f"LAST {span}"))
    if others := summary.count - sum(group.count for group in summary.groups):
        session.say(
            f"and {counted(others, 'letter')} in smaller groups: raise --limit", style="dim"
        )
    session.say("")
    largest = replace(filter, group=summary.groups[0].fingerprint).words()
    if discarded:
        if may(session, "restore", filter.queue):
            session.suggest("Bring the top group back", "restore", *largest)
        return
    suggest_what_is_left(session, filter, letters=False)
    session.suggest("Look into the top group", "list", *largest)
    tasks = unfinished_tasks(session, filter)[:1]
    # A second redrive would pass over the letters that the first one holds.
    if may(session, "redrive", filter.queue) and not any(
        task.held and task.held + task.remaining >= summary.count for task in tasks
    ):
        session.suggest("Redrive it, once its cause is fixed", "start", *largest)
        if summary.groups[0].count < summary.count:
            session.suggest("Or redrive every group", "start", *(filter.words() or ["--all"]))
    for task in tasks:
        suggest_for_task(session, task)


@command
def list_letters(
    session: Session,
    filter: LetterFilter,
    discarded: Discarded = False,
    state: State = None,
    limit: Limit = None,
) -> None:
    """List dead letters, newest first, or items that wait or run."""
    if state and discarded:
        raise UsageError("give --state or --discarded, not both")
    if state:
        _list_items(session, filter, state, limit)
        return
    chosen = filter.fields()
    chosen["discarded"] = discarded
    letters = session.client.dead_letters.list(
        newest_first=True, page_size=page_size(session, limit), **chosen
    )
    if newest := show_entries(
        session, letters, limit, views.summary_record, views.letter_rows, is_search=filter.searches
    ):
        session.suggest("See the newest one's payload and trace", "show", newest.id)
    else:
        _say_none(session, filter, "discarded letter" if discarded else "dead letter")


@command
def show(
    session: Session, id: Annotated[str, typer.Argument(metavar="ID", help="From `redrive list`.")]
) -> None:
    """Show one letter, with its payload and failures."""
    letter = session.client.dead_letters.get(id)
    session.emit(record(letter))
    session.say(*views.whole_letter(letter))
    session.explain_hidden(letter)
    match choice(letter, "state"):
        case "dead" if may(session, "retry", letter.queue):
            session.say("")
            session.suggest("Try it again", "retry", letter.id)
        case "discarded" if may(session, "restore", letter.queue):
            session.say("")
            session.suggest("Make it a dead letter again", "restore", letter.id)


@command
def retry(
    session: Session,
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="From `redrive list`.")],
    payload_file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="PATH", help="A corrected payload for one letter; - reads stdin."),
    ] = None,
    reason: Reason = None,
) -> None:
    """Try letters again by id. For many, use `start`."""
    letters = session.client.dead_letters
    if payload_file is None:
        results = letters.retry_many(ids, reason=reason or "")
    elif len(ids) > 1:
        raise UsageError("--payload-file replaces one letter's payload; give one id")
    elif payload := payload_file.read():
        results = [letters.retry(ids[0], payload=payload, reason=reason or "")]
    else:
        # Most likely the command that was to make it failed.
        raise UsageError("--payload-file is empty; nothing was retried")
    for result in results:
        session.emit(record(result))
        unchanged = f"is {choice(result, 'state')}, not dead, so it was left alone"
        session.say(f"{safe(result.id)} {'is pending again' if result.retried else unchanged}.")
    session.suggest("See what became of it", "show", results[0].id)


@command
def discard(
    session: Session,
    filter: LetterFilter,
    ids: Ids = None,
    all: All = False,
    reason: Reason = None,
    yes: Yes = False,
) -> None:
    """Set letters aside, so that no redrive takes them."""
    letters = session.client.dead_letters
    if ids:
        _refuse_both(filter, all)
        count = letters.discard(ids, reason=reason or "")
        _report(session, "Discarded", count, ids, "dead")
    else:
        chosen = filter.fields_for_change(all)
        with searching(session, filter.searches):
            preview = letters.preview(include_parked=True, include_held=True, **chosen)
        count = 0
        if preview.count:
            question = f"Discard {counted(preview.count, 'dead letter')}?"
            session.confirm(question, *views.preview(preview), yes=yes)
            with searching(session, filter.searches, "Discarding"):
                count = letters.discard_previewed(preview.preview_token, reason=reason or "")
        _report(session, "Discarded", count)
    if count and ids and may(session, "restore", None):
        session.suggest("To undo", "restore", *ids)
    elif count and not ids:
        session.suggest("See what is discarded", "groups", "--discarded", *filter.words())


@command
def restore(
    session: Session, filter: LetterFilter, ids: Ids = None, all: All = False, reason: Reason = None
) -> None:
    """Make discarded letters dead letters again."""
    letters = session.client.dead_letters
    if ids:
        _refuse_both(filter, all)
        count = letters.restore(ids, reason=reason or "")
    else:
        chosen = filter.fields_for_change(all)
        session.require_queue(filter.queue)
        with searching(session, filter.searches, "Restoring"):
            count = letters.restore(reason=reason or "", **chosen)
    _report(session, "Restored", count, ids or (), "discarded")
    if count and ids and may(session, "retry", None):
        session.suggest("Try again", "retry", *ids)
    elif count and not ids and may(session, "redrive", filter.queue):
        session.suggest("Redrive", "start", *(filter.words() or ["--all"]))


def _list_items(
    session: Session,
    filter: LetterFilter,
    state: Literal["pending", "processing"],
    limit: int | None,
) -> None:
    items = session.client.dead_letters.list(
        state=state, page_size=page_size(session, limit), **filter.fields()
    )
    if first := show_entries(
        session, items, limit, views.summary_record, views.item_rows, is_search=filter.searches
    ):
        session.suggest("See the first one's payload", "show", first.id)
    else:
        _say_none(session, filter, f"{state} item")


def _say_none(session: Session, filter: LetterFilter, noun: str) -> None:
    session.require_queue(filter.queue)
    session.say(f"No {noun}s{' match' if filter.words() else ''}.")


def _refuse_both(filter: LetterFilter, all: bool) -> None:
    if all or filter.words():
        raise UsageError("give ids or a filter, not both")


def _report(
    session: Session, verb: str, count: int, ids: Sequence[str] = (), needed: str = ""
) -> None:
    if ids and not count:
        session.client.dead_letters.get(ids[0])  # A mistyped id is an error, not a zero.
    session.emit({"count": count})
    session.say(f"{verb} {counted(count, 'letter')}.")
    if (passed_over := len(set(ids)) - count) > 0:
        session.say(f"Passed over {counted(passed_over, 'id')}: unknown, or not {needed}.")
