"""The one set of flags that chooses dead letters."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.times import parse_moment, parse_when
from redrive.client.cli.times import local_time
from redrive.text.flags import RENAMED_FIELDS, flag_words

if TYPE_CHECKING:
    from redrive.client import DeadLetterFilter


def filter_flag(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Filter (all must match)")


Queue = Annotated[str | None, filter_flag("NAME", "In this queue.")]
Since = Annotated[str | None, filter_flag("WHEN", "6h, 14:30, yesterday, 'Dec 30', 2026-12-30...")]
Until = Annotated[str | None, filter_flag("WHEN", "Before this time.")]
All = Annotated[bool, typer.Option("--all", help="Take everything, with no filter.")]


@dataclass(frozen=True)
class Flags:
    """Flags that travel together, and can be written back out for a suggested command."""

    def words(self) -> list[str]:
        return flag_words(vars(self))


@dataclass(frozen=True)
class LetterFilter(Flags):
    """Each field is a flag of every command that filters, and a `DeadLetterFilter` keyword."""

    group: Annotated[str | None, filter_flag("ID", "In this group, from `redrive groups`.")] = None
    queue: Queue = None
    kind: Annotated[
        Literal["message", "effect", "broadcast"] | None,
        filter_flag("KIND", "message, effect or broadcast."),
    ] = None
    error: Annotated[str | None, filter_flag("TEXT", "The last error holds this text.")] = None
    since: Since = None
    until: Until = None
    name: Annotated[str | None, filter_flag("NAME", "With the producer's label NAME.")] = None
    key: Annotated[str | None, filter_flag("KEY", "With this idempotency key.")] = None
    header: Annotated[list[str] | None, filter_flag("K=V", "With this header. Repeatable.")] = None
    id: Annotated[list[str] | None, filter_flag("ID", "Among these ids. Repeatable.")] = None
    payload: Annotated[str | None, filter_flag("TEXT", "The payload holds this text.")] = None
    field: Annotated[
        list[str] | None, filter_flag("PATH=VALUE", "As in customer.id=42. Repeatable.")
    ] = None

    def __post_init__(self) -> None:
        self.fields()  # Refuses a bad value before anything connects.

    @property
    def searches(self) -> bool:
        """Whether the server must read payloads, which can take long."""
        return bool(self.payload or self.field)

    def fields(self) -> "DeadLetterFilter":
        """The keywords for `client.dead_letters` methods."""
        start, end = time_range(self.since, self.until)
        since = self.since and parse_when(self.since, "--since")
        given = {RENAMED_FIELDS.get(flag, flag): value for flag, value in vars(self).items()}
        given["headers"] = parse_headers(self.header) if self.header else None
        if self.field:
            given["payload_fields"] = _pairs(self.field, "--field", "a path", "customer.id=42")
        given["failed_after"], given["failed_before"] = start, end
        if isinstance(since, timedelta):
            # Sent as a span, so that running the same command twice joins the same redrive.
            given["failed_after"], given["failed_within"] = None, since
        return {name: value for name, value in given.items() if value is not None}  # type: ignore[return-value]

    def lasting(self) -> "LetterFilter":
        """Without what may stop matching a letter that dies again."""
        return replace(self, group=None, error=None, until=None)

    def fields_for_change(self, everything: bool) -> "DeadLetterFilter":
        chosen = self.fields()
        if not (chosen or everything):
            raise UsageError(
                "say which letters, with a filter such as --group or --queue, or --all"
            )
        return chosen or {"all": True}


def time_range(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    start = parse_moment(since, "--since") if since else None
    end = parse_moment(until, "--until") if until else None
    if start and start > datetime.now().astimezone():
        raise UsageError(f"--since ({local_time(start)}) is in the future")
    if start and end and start >= end:
        raise UsageError(
            f"--since ({local_time(start)}) must be before --until ({local_time(end)})"
        )
    return start, end


def parse_headers(pairs: list[str]) -> dict[str, str]:
    return _pairs(pairs, "--header", "a name", "tenant=acme")


def _pairs(pairs: list[str], flag: str, first: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not (name and value):
            raise UsageError(f"{flag} needs {first} and a value, as in {example}")
        if found.setdefault(name, value) != value:
            raise UsageError(f"{flag} gives {name!r} two values; give one")
    return found
