"""`import` and `export`. Their work is imported on use, so that `--help` loads no gRPC."""

import io
from datetime import UTC
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from redrive.client.cli.command import command
from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.session import Session


@command
def import_letters(
    session: Session,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="For records that name no queue.")
    ] = None,
    format: Annotated[
        Literal["sqs", "rabbitmq", "kcat", "laravel", "sidekiq"] | None,
        typer.Option(metavar="TOOL", help="One of sqs, rabbitmq, kcat, laravel, sidekiq."),
    ] = None,
    map: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=PATH", help="Where a field is: error=reason. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show letters and groups; store nothing."),
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="If not UTF-8: cp1252, utf-16...")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="For times with none: UTC, Europe/Paris...")
    ] = None,
    epoch_unit: Annotated[
        Literal["s", "ms", "us", "ns"] | None,
        typer.Option(metavar="UNIT", help="For times that are numbers: s, ms, us or ns."),
    ] = None,
    ignore_field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Drop this field, as in error.code. Repeatable."),
    ] = None,
) -> None:
    """Add dead letters from JSON or CSV, or from another tool's dump. FILE may be gzipped.

    A record looks like {"queue": "payments", "payload": "...", "error": "timed out"}.

    A bad record is named and the rest go in. Importing a file again adds only what is missing.
    """
    from redrive.client.cli.output.import_reading import Reading
    from redrive.client.cli.output.importing import run_import

    # Laravel writes times in the application's zone, which is UTC unless it was changed.
    zone = _zone(timezone) if timezone else UTC if format == "laravel" else None
    reading = Reading(
        file,
        queue or "",
        format or "",
        map or [],
        ignore_field or [],
        _encoding(encoding or "utf-8"),
        zone,
        epoch_unit,
    )
    run_import(session, reading, dry_run=dry_run)


@command
def export_letters(
    session: Session,
    filter: LetterFilter,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Or - for standard output.")] = "-",
    discarded: Annotated[
        bool, typer.Option("--discarded", help="Take discarded letters in place of dead ones.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write whole dead letters as JSON Lines, for `redrive import`.

    The letters stay on the server. FILE holds payloads, so only its owner can read it.
    """
    from redrive.client.cli.output.exporting import run_export

    chosen = filter.fields()
    if discarded:
        chosen["discarded"] = True
    run_export(session, file, chosen, overwrite=force)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(
            f"--timezone {name} is unknown; give one such as UTC or Europe/Paris"
        ) from None


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise UsageError(f"--encoding {name} is unknown; give one such as cp1252") from None
    return name
