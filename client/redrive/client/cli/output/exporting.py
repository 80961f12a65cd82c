"""Runs `redrive export`: writes the letters, shows progress, and says what was written."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from redrive.client.cli.exits import CommandError
from redrive.client.cli.output.progress_bar import progress_bar
from redrive.client.cli.session import Session
from redrive.client.transfer.caveats import ALWAYS_COUNTED, caveat_warnings, caveats_of
from redrive.client.transfer.export_file import atomic_private_file
from redrive.client.transfer.record_writer import line_of, record_of
from redrive.client.values.filters import DeadLetterFilter
from redrive.text import counted, safe


def run_export(session: Session, file: str, filter: DeadLetterFilter, *, overwrite: bool) -> None:
    if file == "-":
        count, caveats = _write(session, sys.stdout.buffer, filter)
    else:
        try:
            with atomic_private_file(Path(file), overwrite=overwrite) as output:
                count, caveats = _write(session, output, filter)
        except OSError as error:
            raise CommandError(f"cannot write {file}: {error.strerror}") from None

    for warning in caveat_warnings(caveats):
        session.stderr.print(warning, style="yellow")
    summary = {"event": "summary", "exported": count, **{n: caveats[n] for n in ALWAYS_COUNTED}}
    sentence = f"Exported {counted(count, 'letter')}"
    if file == "-":
        # Standard output holds records and nothing else.
        print(json.dumps(summary) if session.json else f"{sentence}.", file=sys.stderr)
    else:
        session.emit(summary)
        session.stdout.print(f"{sentence} to {safe(file)}.", soft_wrap=True)


def _write(
    session: Session, output: BinaryIO, filter: DeadLetterFilter
) -> tuple[int, Counter[str]]:
    letters = session.client.dead_letters
    count = 0
    caveats: Counter[str] = Counter()
    # Records that go to the screen would tear the bar.
    with progress_bar(session.stderr, shown=not output.isatty()) as bar:
        task = bar.add_task("searching", total=None)
        # Counting first would double the time of a search.
        if not (bar.disable or filter.keys() & {"payload_contains", "payload_fields"}):
            bar.update(task, total=letters.summary(top=1, **filter).count)
        for count, letter in enumerate(letters.export(**filter), start=1):
            output.write(line_of(record := record_of(letter)))
            caveats.update(caveats_of(record))
            bar.update(task, completed=count, description=f"{count:,} exported")
    output.flush()
    if not count:
        session.require_queue(filter.get("queue"))
    return count, caveats
