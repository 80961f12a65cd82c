"""`import` and `export`. Their work is imported on use, so that `--help` loads no gRPC."""

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from redrive.client.cli.command import command
from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.session import Session
from redrive.client.transfer.times import EpochUnit, TimeReader


@command
def import_letters(
    session: Session,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="For records that name no queue.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="For times with none: UTC, Europe/Paris...")
    ] = None,
    epoch_unit: Annotated[
        EpochUnit | None,
        typer.Option(metavar="UNIT", help="For times that are numbers: s, ms, us or ns."),
    ] = None,
    ignore_field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Drop this field, as in error.code. Repeatable."),
    ] = None,
) -> None:
    """Add dead letters from JSON Lines or a JSON array.

    A record looks like {"queue": "payments", "payload": "...", "error": "timed out"}.

    A bad record is named and the rest go in. Importing a file again adds only what is missing.
    """
    from redrive.client.cli.output.importing import run_import
    from redrive.client.transfer.record_reader import RecordReader

    times = TimeReader(_zone(timezone) if timezone else None, epoch_unit)
    run_import(session, file, RecordReader(queue or "", frozenset(ignore_field or ()), times))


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
