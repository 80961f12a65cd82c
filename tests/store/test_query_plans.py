"""The statements that hot calls really run must reach large tables through the intended index."""

import re
from contextlib import closing

import pytest
from sqlalchemy import event

from redrive.store import retention
from redrive.store.callers import Caller
from redrive.store.db import migrate
from redrive.store.db.database import Database
from redrive.store.items.deliveries import Done
from redrive.store.letters import groups, reading, retry, unfinished
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import LetterRequest
from redrive.store.notices import making
from redrive.store.paging import PageRequest
from redrive.store.redrives import lifecycle, outcomes, progress, runner
from redrive.store.redrives.pace import DEFAULT_PACE
from redrive.store.streams import listing, sources, subscriptions
from redrive.store.streams.filters import StreamFilter
from redrive.store.values import Content, Error, ItemState, RedriveResult
from redrive.store.work import claims, enqueuing, expiry, reports, settlement
from tests.support.databases import empty_database

CALLER = Caller("test")
LARGE_TABLES = "redrive_(?:items|contents|failures|item_keys|streams|events|outcomes)"
WHOLE_TABLE = re.compile(rf"Seq Scan on {LARGE_TABLES}|SCAN {LARGE_TABLES}(?!\w| USING)")
SORT = re.compile(r"\bSort\b|TEMP B-TREE FOR (?!GROUP BY|DISTINCT)")
IN_QUEUE = DeadLetterFilter("q")


def work_off(database, queue, most):
    held = claims.claim(database, CALLER, claims.ClaimRequest(queue, most)).deliveries
    settlement.settle(database, CALLER, [(each.receipt, Done()) for each in held])


def analyze(database):
    with database.backend.engine.connect() as connection:
        if database.backend.engine.name == "postgresql":
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")


@pytest.fixture(scope="module", params=["current statistics", "statistics from before"])
def database(backend, request):
    """Mostly done items and caught-up streams, and then an incident."""
    with empty_database(backend) as url, closing(Database(url)) as database:
        migrate.upgrade(database)
        for _ in range(20):
            enqueuing.enqueue(database, CALLER, "q", [enqueuing.NewItem(Content())] * 1000)
            work_off(database, "q", 1000)
        for batch in range(3):
            names = [f"s{batch}-{number}" for number in range(1000)]
            wanted = [subscriptions.Subscription(name, name, "q") for name in names]
            subscriptions.subscribe(database, CALLER, wanted)
        analyze(database)
        for queue in ("other", "other", "other", "q", "q"):
            letters = [reports.ReportedLetter(Content(), Error("Boom"))] * 1000
            reports.report(database, CALLER, queue, letters)
        enqueuing.enqueue(database, CALLER, "q", [enqueuing.NewItem(Content())] * 200)
        if request.param == "current statistics":
            analyze(database)
        yield database


def plans_of(database, operation):
    """Each statement is explained just before it runs, under its own transaction's settings."""
    engine, plans = database.backend.engine, []
    explain = "EXPLAIN QUERY PLAN " if engine.name == "sqlite" else "EXPLAIN "

    def note(connection, cursor, statement, parameters, context, many):
        if re.search(LARGE_TABLES, statement) and not many:
            rows = connection.connection.driver_connection.execute(explain + statement, parameters)
            plans.append("\n".join(row[-1] for row in rows))

    event.listen(engine, "before_cursor_execute", note)
    try:
        operation()
    finally:
        event.remove(engine, "before_cursor_execute", note)
    return "\n\n".join(plans)


def uses(plan, *indexes):
    assert not WHOLE_TABLE.search(plan), plan
    for index in indexes:
        assert re.search(rf"redrive_{index}\b", plan), plan


def test_claiming_and_settling_items(database):
    plan = plans_of(database, lambda: work_off(database, "q", 10))
    uses(plan, "items_pending", "items_leased")
    assert not SORT.search(plan), plan


def test_appending_and_claiming_events(database):
    def flow():
        sources.append(database, CALLER, "s0-1", [Content(idempotency_key="k")])
        work_off(database, "q", 1000)

    uses(plans_of(database, flow), "streams_by_source", "streams_by_priority")


def test_starting_and_advancing_a_redrive(database):
    request = lifecycle.StartRequest(LetterRequest(IN_QUEUE))
    id = lifecycle.start(database, CALLER, request).id
    [number] = runner.with_work_left(database)
    plan = plans_of(database, lambda: runner.step(database, number, DEFAULT_PACE))
    uses(plan, "items_dead(_by_queue|_by_cause)?")
    assert not SORT.search(plan), plan
    uses(
        plans_of(database, lambda: lifecycle.pause(database, CALLER, id, "")),
        "items_by_task",
        "items_leased",
    )
    in_flight = (id, RedriveResult.IN_FLIGHT, PageRequest())
    uses(plans_of(database, lambda: outcomes.list_outcomes(database, CALLER, *in_flight)))
    uses(plans_of(database, lambda: lifecycle.resume(database, CALLER, id, "")))
    uses(plans_of(database, lambda: runner.step(database, number, DEFAULT_PACE)))
    uses(plans_of(database, lambda: progress.get(database, CALLER, id, DEFAULT_PACE)))
    lifecycle.cancel(database, CALLER, id, "")


@pytest.mark.parametrize("filter", [DeadLetterFilter(), IN_QUEUE], ids=["all", "queue"])
def test_a_page_of_dead_letters_and_a_retry(database, filter):
    def page_then_retry():
        page = reading.list_letters(database, CALLER, filter, PageRequest(10))
        retry.retry(database, CALLER, [page.entries[0].id])

    plan = plans_of(database, page_then_retry)
    uses(plan, "items_dead(_by_queue)?")
    assert not SORT.search(plan), plan


@pytest.mark.parametrize("filter", [DeadLetterFilter(), IN_QUEUE], ids=["all", "queue"])
def test_a_later_page_of_pending_items(database, filter):
    def page(token=""):
        return unfinished.list_items(
            database, CALLER, ItemState.PENDING, filter, PageRequest(10, token)
        )

    enqueuing.enqueue(database, CALLER, "q", [enqueuing.NewItem(Content())] * 20)
    token = page().next_token
    plan = plans_of(database, lambda: page(token))
    uses(plan, "items_pending")
    assert not SORT.search(plan), plan
    assert re.search(r"(Index Cond|SEARCH).*due_at", plan), plan


def test_groups_read_only_dead_letters(database):
    def group():
        groups.group_letters(database, CALLER, DeadLetterFilter(), PageRequest())

    uses(plans_of(database, group), r"items_dead\w*")


def test_listing_blocked_streams(database):
    def list_blocked():
        listing.list_streams(database, CALLER, StreamFilter(), PageRequest(), only_blocked=True)

    uses(plans_of(database, list_blocked), "streams_blocked")


def test_the_supervisors_rounds(database):
    def rounds():
        expiry.sweep(database)
        retention.delete_batch(database, retention.Retention(), "q", ItemState.DONE)

    uses(plans_of(database, rounds), "items_leased", "items_watched", "items_finished")


def test_looking_for_news(database):
    plan = plans_of(database, lambda: making.step(database))
    uses(plan, "items_dead", "items_pending", "streams_blocked")
