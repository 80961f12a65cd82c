"""Runs `redrive import`: opens the file, shows progress, and says what became of it."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import typer

from redrive.client.cli.exits import CommandError, ExitCode
from redrive.client.cli.output.progress_bar import progress_bar
from redrive.client.cli.session import Session
from redrive.client.cli.text import counted, safe
from redrive.client.errors import PermissionDeniedError, UnauthenticatedError
from redrive.client.transfer.caveats import caveat_counts, caveat_warnings
from redrive.client.transfer.importer import ImportCounts, Importer, Refusal
from redrive.client.transfer.problems import BrokenFile
from redrive.client.transfer.record_reader import RecordReader
from redrive.client.transfer.splitting import split_records

_REFUSALS_SHOWN = 100


def run_import(session: Session, file: str, reader: RecordReader) -> None:
    with _open(file) as text:
        size = _size(text.buffer)
        bar = progress_bar(session.stderr)
        task = bar.add_task("", total=size)

        def show_progress(counts: ImportCounts) -> None:
            done = text.buffer.tell() if size else 0
            bar.update(task, completed=done, description=_describe(counts))

        importer = Importer(session.client, reader, _RefusalPrinter(session), show_progress)
        finished = denied_at_once = False
        try:
            with bar:
                importer.run(split_records(text))
            finished = True
        except BrokenFile as error:
            raise CommandError(str(error)) from None
        except (PermissionDeniedError, UnauthenticatedError):
            # A summary of zeros would add nothing to the error.
            denied_at_once = importer.counts == ImportCounts()
            raise
        finally:
            if session.json or not denied_at_once:
                _summarize(session, importer.counts, finished)
    if importer.counts.refused:
        raise typer.Exit(ExitCode.ERROR)


@contextmanager
def _open(file: str) -> Iterator["io.TextIOWrapper[BinaryIO]"]:
    binary: BinaryIO = sys.stdin.buffer if file == "-" else Path(file).open("rb")  # noqa: SIM115
    # Bytes that do not decode stay in their record, which is then refused by its line.
    with io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape") as text:
        yield text


def _size(binary: BinaryIO) -> int | None:
    """A pipe has none."""
    return os.fstat(binary.fileno()).st_size or None if binary.seekable() else None


class _RefusalPrinter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._count = 0

    def __call__(self, refusal: Refusal) -> None:
        line, element, reason = refusal
        self._count += 1
        if self._session.json:
            self._session.emit(
                {"event": "refused", "line": line, "element": element, "reason": reason}
            )
        elif self._count <= _REFUSALS_SHOWN:
            place = f"line {line}, record {element}" if element else f"line {line}"
            self._session.stderr.print(f"{place}: {safe(reason)}", soft_wrap=True)
        elif self._count == _REFUSALS_SHOWN + 1:
            self._session.stderr.print("Further refusals are only counted; --json lists them all.")


def _describe(counts: ImportCounts) -> str:
    return (
        f"{counts.imported:,} imported, {counts.already_there:,} already there, "
        f"{counts.refused:,} refused"
    )


def _summarize(session: Session, counts: ImportCounts, finished: bool) -> None:
    for warning in caveat_warnings(counts.caveats):
        session.stderr.print(warning, style="yellow")
    session.emit(
        {
            "event": "summary",
            "imported": counts.imported,
            "already_there": counts.already_there,
            "refused": counts.refused,
            "unconfirmed": counts.unconfirmed,
            "finished": finished,
            **caveat_counts(counts.caveats),
        }
    )
    session.say(f"{_describe(counts)}.")
    if counts.unconfirmed:
        session.say(f"No answer came for {counted(counts.unconfirmed, 'more record')}.")
    if not finished:
        session.say("The import stopped early. Running it again adds only what is missing.")
    elif counts.refused:
        session.say("Mend the file and import it again: only what is missing will be added.")
    elif not (counts.imported or counts.already_there):
        session.stderr.print("The input holds no records.", style="yellow")
