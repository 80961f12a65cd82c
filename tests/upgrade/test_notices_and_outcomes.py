"""What notices and the retention of outcomes make of a database that the release wrote."""

from contextlib import closing

import pytest
from sqlalchemy import select

from redrive.store.callers import SUPERVISOR
from redrive.store.db import migrate, schema
from redrive.store.db.database import Database
from redrive.store.notices import making, reading, trimming
from redrive.store.redrives import outcomes
from redrive.store.retention import Retention
from redrive.store.values import DAY, MINUTE
from tests.support.notices import SOURCE
from tests.upgrade import stored
from tests.upgrade.record import RECORDED


@pytest.fixture
def database(database_url, backend):
    stored.run_script(database_url, (RECORDED / backend / "database.sql").read_text())
    with closing(Database(database_url)) as database:
        yield database


def column(database, query):
    return database.run(lambda tx: tx.execute(query).scalars().all(), write=False)


def notices_after_a_while(database):
    for _ in range(3):
        making.step(database)
        database.clock_offset += MINUTE
    return reading.after(database, SUPERVISOR, 0).notices


def test_old_causes_are_not_announced_and_old_outcomes_stay_unless_asked(database):
    migrate.upgrade(database)
    types = {notice.type for notice in notices_after_a_while(database)}
    assert types == {"stream.blocked", "queue.unattended"}
    database.clock_offset = 1000 * DAY
    before = column(database, select(schema.outcomes))
    assert not outcomes.delete_some(database, Retention())
    while outcomes.delete_some(database, Retention(old_outcomes=DAY)):
        pass
    assert len(column(database, select(schema.outcomes))) < len(before)


def test_a_source_of_the_same_name_moves_aside_with_its_events_and_streams(database, database_url):
    name = column(database, select(schema.streams.c.source).order_by(schema.streams.c.name))[0]

    def contents(source):
        events, streams = schema.events.c, schema.streams.c
        return [
            sorted(column(database, select(events.payload).where(events.source == source))),
            sorted(column(database, select(streams.name).where(streams.source == source))),
        ]

    before = contents(name)
    for table, field in (("sources", "name"), ("events", "source"), ("streams", "source")):
        rename = f"UPDATE redrive_{table} SET {field} = '{SOURCE}' WHERE {field} = '{name}'"
        stored.run_script(database_url, rename)
    migrate.upgrade(database)
    assert notices_after_a_while(database)[0].position == 1
    database.clock_offset = 1000 * DAY
    assert trimming.trim_some(database, DAY)
    assert all(before) and contents(f"{SOURCE}.old") == before
    assert contents(SOURCE) == [[], []]
