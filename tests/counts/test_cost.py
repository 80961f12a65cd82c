"""The common questions read far less than the backlog, even when the statistics predate it."""

from contextlib import closing

import pytest
from sqlalchemy import text

from redrive.store.db import migrate
from redrive.store.db.database import Database
from redrive.store.letters import groups, previews
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.overview import queues, totals
from redrive.store.paging import PageRequest
from redrive.store.redrives import lifecycle, progress
from redrive.store.redrives.pace import DEFAULT_PACE
from redrive.store.values import Content, Error
from redrive.store.work import enqueuing, reports
from tests.counts.history import CALLER, count_all, skip_numbers
from tests.support.databases import empty_database

BACKLOG = 20_000
IN_QUEUE = previews.LetterRequest(DeadLetterFilter("q"))
ROWS_READ = text(
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^redrive_'"
)
# SQLite counts steps, and takes at least this many to count a letter.
STEPS_FOR_A_ROW = 5


class Metered:
    def __init__(self, database):
        self.database, self.rows = database, 0

    def run(self, operation, *, write):
        def metered(tx):
            if tx.connection.dialect.name == "sqlite":
                tx.connection.connection.driver_connection.set_progress_handler(self._step, 100)
                return operation(tx)
            before = tx.execute(ROWS_READ).scalar()
            result = operation(tx)
            self.rows += tx.execute(ROWS_READ).scalar() - before
            return result

        return self.database.run(metered, write=write)

    def _step(self):
        self.rows += 100 // STEPS_FOR_A_ROW


def bury(database, count):
    causes = [f"cause {number % 4}" for number in range(count)]
    letters = [reports.ReportedLetter(Content(), Error("E"), fingerprint=each) for each in causes]
    reports.report(database, CALLER, "q", letters)


@pytest.fixture(scope="module")
def database(backend):
    with empty_database(backend) as url, closing(Database(url)) as database:
        migrate.upgrade(database)
        enqueuing.enqueue(database, CALLER, "live", [enqueuing.NewItem(Content())] * 100)
        if backend == "postgres":
            keep_old = "ALTER TABLE redrive_items SET (autovacuum_enabled = false); ANALYZE"
            database.run(lambda tx: tx.connection.exec_driver_sql(keep_old), write=True)
        for _ in range(BACKLOG // 1000):
            bury(database, 1000)
        skip_numbers(database, 5_000)
        count_all(database)
        bury(database, 10)
        yield database


def start_and_read(database):
    id = lifecycle.start(database, CALLER, lifecycle.StartRequest(IN_QUEUE)).id
    assert progress.get(database, CALLER, id, DEFAULT_PACE).remaining == BACKLOG + 10


QUESTIONS = {
    "chart": lambda db: groups.group_letters(db, CALLER, DeadLetterFilter(), PageRequest(), 60),
    "status": lambda db: queues.list_queues(db, CALLER, PageRequest()),
    "metrics": totals.read,
    "preview": lambda db: previews.preview(db, CALLER, IN_QUEUE),
    "start": start_and_read,
}


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
def test_a_question_reads_a_fraction_of_the_backlog(database, ask):
    ask(metered := Metered(database))
    assert 0 < metered.rows < BACKLOG / 2
