"""Runs `redrive import`: opens the file, shows progress, and says what became of it."""

import io
import os
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import cast

import typer

from redrive.client.cli.exits import CommandError, ExitCode
from redrive.client.cli.output.import_preview import Preview
from redrive.client.cli.output.import_reading import OtherFormat, Reading
from redrive.client.cli.output.progress_bar import progress_bar
from redrive.client.cli.session import Session
from redrive.client.errors import PermissionDeniedError, UnauthenticatedError
from redrive.client.transfer.caveats import ALWAYS_COUNTED, caveat_warnings
from redrive.client.transfer.exact_json import Place
from redrive.client.transfer.importer import Importer
from redrive.client.transfer.problems import BrokenFile
from redrive.text import counted, safe

_OUTCOMES = ("imported", "already_there", "refused", "unconfirmed")
_REASONS_SHOWN = 100
_REPEATS_SHOWN = 10


def run_import(session: Session, reading: Reading, *, dry_run: bool) -> None:
    shape = reading.shape()
    with _open(reading.file) as binary:
        # A pipe has no size.
        size = os.fstat(binary.fileno()).st_size or None if binary.seekable() else None
        bar = progress_bar(session.stderr)
        task = bar.add_task("", total=size)

        def show_progress() -> None:
            done = binary.tell() if size else 0
            bar.update(task, completed=done, description=_describe(importer.counts, dry_run))

        preview, printer = Preview(session), _RefusalPrinter(session)
        send = preview.check if dry_run else session.client.report
        importer = Importer(send, printer, show_progress)
        finished = error_says_all = False
        try:
            with bar:
                importer.run(reading.records(binary, shape))
            finished = True
        except OtherFormat as error:
            error_says_all = True
            words = [*error.words, *(["--dry-run"] if dry_run else [])]
            session.suggest(str(error), *words, console=session.stderr)
            raise typer.Exit(ExitCode.ERROR) from None
        except BrokenFile as error:
            raise CommandError(str(error)) from None
        except (PermissionDeniedError, UnauthenticatedError):
            # A summary of zeros would add nothing to the error.
            error_says_all = not any(importer.counts.values())
            raise
        finally:
            # After Ctrl-C, an answer may still come.
            counts = importer.counts.copy()
            printer.finish()
            preview.show()
            if session.json or not error_says_all:
                _summarize(session, counts, finished, dry_run)
    if shape and shape.note and counts["imported"]:
        session.stderr.print(shape.note, soft_wrap=True)
    if counts["refused"]:
        raise typer.Exit(ExitCode.ERROR)


def _open(file: str) -> io.BufferedReader:
    return cast(io.BufferedReader, sys.stdin.buffer) if file == "-" else Path(file).open("rb")


class _RefusalPrinter:
    """Says each reason once. A file of the wrong shape has the same one on every line."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._places: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._unshown = 0

    def __call__(self, where: Place, reason: str) -> None:
        line, element = where[0], where[1] or None
        self._session.emit({"event": "refused", "line": line, "element": element, "reason": reason})
        sort = re.sub(r"\d+", "", reason)
        if sort not in self._counts and len(self._counts) == _REASONS_SHOWN:
            self._unshown += 1
            return
        place = f"line {line}, record {element}" if element else f"line {line}"
        self._counts[sort] += 1
        if self._counts[sort] == 1:
            self._print(f"{place}: {safe(reason)}")
        if len(self._places[sort]) <= _REPEATS_SHOWN:
            self._places[sort].append(place)

    def finish(self) -> None:
        for sort, (first, *others) in list(self._places.items()):
            if others:
                more = self._counts[sort] - 1 - len(others)
                ending = f"; and {more:,} more" if more else ""
                self._print(f"Refused as {first} was: {'; '.join(others)}{ending}.")
        if self._unshown:
            self._print("Further refusals are only counted; --json lists them all.")

    def _print(self, text: str) -> None:
        if not self._session.json:
            self._session.stderr.print(text, soft_wrap=True)


def _describe(counts: Counter[str], dry_run: bool) -> str:
    if dry_run:
        return "{imported:,} to import unless already there, {refused:,} refused".format_map(counts)
    described = "{imported:,} imported, {already_there:,} already there, {refused:,} refused"
    return described.format_map(counts)


def _summarize(session: Session, counts: Counter[str], finished: bool, dry_run: bool) -> None:
    for warning in caveat_warnings(counts):
        session.stderr.print(warning, style="yellow")
    summary = {"event": "summary", **{name: counts[name] for name in _OUTCOMES}}
    summary |= {"finished": finished, **{name: counts[name] for name in ALWAYS_COUNTED}, **+counts}
    if dry_run:
        summary |= {"imported": 0, "unconfirmed": 0, "dry_run": True}
        summary["accepted"] = counts["imported"]
    session.emit(summary)
    session.say(f"{_describe(counts, dry_run)}.")
    if dry_run:
        session.say("This was a dry run: nothing was stored.")
        return
    if counts["unconfirmed"]:
        session.say(f"No answer came for {counted(counts['unconfirmed'], 'more record')}.")
    if not finished:
        session.say("The import stopped early. Running it again adds only what is missing.")
    elif counts["refused"]:
        session.say("Mend the file and import it again: only what is missing will be added.")
    elif not (counts["imported"] or counts["already_there"]):
        session.stderr.print("The input holds no records.", style="yellow")
