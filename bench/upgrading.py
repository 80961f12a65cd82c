"""Upgrading a database of the last release that holds a million dead letters."""

import tempfile
from contextlib import closing
from pathlib import Path

from bench import backlog, harness
from bench.harness import seconds_for, show
from redrive.store.db import migrate
from redrive.store.db.database import Database
from tests.support.databases import empty_database
from tests.upgrade import release

LETTERS = 1_000_000


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        with tempfile.TemporaryDirectory() as scratch, empty_database(backend) as url:
            with release.serving(release.unpack(Path(scratch)), Path(scratch), url):
                pass  # It has made its schema.
            with closing(Database(url)) as database:
                backlog.write(database, LETTERS, counted=False)
                held_up = seconds_for(lambda: migrate.upgrade(database))
                with harness.serving(url) as server:
                    counting = seconds_for(lambda: backlog.wait_until_counted(database))
                    assert server.client.dead_letters.summary().count == LETTERS
        show(f"{backend}: writers wait; counting afterwards", f"{held_up:.1f} s; {counting:.1f} s")
