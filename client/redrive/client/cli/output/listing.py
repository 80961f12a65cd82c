"""What the commands that list things have in common."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import RenderableType

from redrive.client.cli.command import within
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session

if TYPE_CHECKING:
    from google.protobuf.message import Message

Entry = TypeVar("Entry")

SCREENFUL = 20
Limit = Annotated[
    int | None,
    typer.Option(
        "--limit",
        "-n",
        callback=within(1),
        metavar="N",
        help=f"Show this many. Default: {SCREENFUL}, or all with --json.",
    ),
]


def page_size(session: Session, limit: int | None) -> int:
    """One more than will be shown, to learn whether there are more."""
    return min((limit or (1_000 if session.json else SCREENFUL)) + 1, 1_000)


def show_entries(
    session: Session,
    entries: Iterable[Entry],
    limit: int | None,
    as_record: Callable[[Entry], dict[str, Any]],
    as_view: Callable[[Sequence[Entry]], RenderableType],
    *,
    is_search: bool = False,
) -> Entry | None:
    """Prints the entries, and returns the first. JSON is streamed, so any number may come."""
    if session.json:
        first = None
        with searching(session, is_search):
            for entry in islice(entries, limit):
                first = first or entry
                session.emit(as_record(entry))
        return first
    limit = limit or SCREENFUL
    with searching(session, is_search):
        found = list(islice(entries, limit + 1))
    if not found:
        return None
    session.say(as_view(found[:limit]))
    session.explain_hidden(*map(_message, found[:limit]))
    if len(found) > limit:
        session.say("There are more: raise --limit, or use --json.", style="dim")
    session.say("")
    return found[0]


def _message(entry: Any) -> "Message":
    """Only a task is not a message already."""
    return entry.to_message() if hasattr(entry, "to_message") else entry  # type: ignore[no-any-return]
