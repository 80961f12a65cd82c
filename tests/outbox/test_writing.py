import asyncio
import subprocess
import sys
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata, produce_migrations, render_python_code
from alembic.migration import MigrationContext
from alembic.operations import Operations
from hypothesis import example, given, settings
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from sqlalchemy import NullPool, create_engine
from sqlalchemy.ext.asyncio import (
    AsyncSession,
    async_scoped_session,
    async_sessionmaker,
)
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from redrive.client import Event, InvalidArgumentError, Item
from tests.support.outbox import (
    claim_all,
    events,
    metadata,
    on_sqlite,
    orders,
    outbox,
    payloads,
    run_async,
)

MIB = 1024 * 1024
YEAR = 365 * 86_400


def test_only_what_commits_arrives(app, new_relay, client):
    scoped = scoped_session(sessionmaker(app.engine))
    for name, db in enumerate([Session(app.engine), app.engine.connect(), scoped]):
        outbox.enqueue(db, "jobs", "rolled back")
        outbox.append(db, "ann", "rolled back")
        db.rollback()
        outbox.enqueue_many(db, "jobs", [Item(f"{name}a"), f"{name}b"])
        outbox.enqueue_many(db, "jobs", [])
        savepoint = db.begin_nested()
        outbox.enqueue(db, "jobs", "rolled back to a savepoint")
        savepoint.rollback()
        outbox.append(db, "ann", [Event(f"{name}a"), f"{name}b"])
        db.commit()
        db.close()
    new_relay().run_until_idle()
    assert payloads(client, "jobs") == events(client, "ann") == ["0a", "0b", "1a", "1b", "2a", "2b"]
    assert app.count() == 0


def test_an_async_application_writes_and_relays_with_its_own_url(app, new_relay, client):
    async def body(engine):
        scoped = async_scoped_session(async_sessionmaker(engine), asyncio.current_task)
        for name, db in enumerate([AsyncSession(engine), await engine.connect(), scoped]):
            await db.begin()
            await outbox.enqueue(db, "jobs", "rolled back")
            await db.rollback()
            await db.begin()
            await outbox.enqueue(db, "jobs", str(name))
            await outbox.append(db, "ann", str(name))
            await db.commit()
            await db.close()

    run_async(app, body)
    new_relay(app.async_url).run_until_idle()
    assert payloads(client, "jobs") == events(client, "ann") == ["0", "1", "2"]


@pytest.mark.parametrize("sort", ["session", "connection"])
def test_a_forgotten_await_stops_the_commit(app, sort):
    async def body(engine):
        async with AsyncSession(engine) if sort == "session" else engine.connect() as db:
            await db.execute(orders.insert().values(id=1))
            outbox.enqueue(db, "jobs", "forgotten").close()
            with pytest.raises(RuntimeError, match="not awaited"):
                await db.commit()
        # The pool hands out the same connection, which must not still hold the first order.
        async with engine.begin() as db:
            await db.execute(orders.insert().values(id=2))

    run_async(app, body)
    assert (app.count(orders), app.count()) == (1, 0)


@on_sqlite
def test_a_forgotten_await_is_caught_with_no_other_statement_and_ends_with_a_rollback(app):
    async def body(engine):
        async with AsyncSession(engine) as session, engine.connect() as connection:
            with pytest.raises(RuntimeError, match="begin a transaction"):
                outbox.enqueue(connection, "jobs", "")
            outbox.enqueue(session, "jobs", "").close()
            with pytest.raises(RuntimeError, match="not awaited"):
                await session.commit()
            await connection.begin()
            outbox.enqueue(connection, "jobs", "").close()
            for db in (session, connection):
                await db.rollback()
                await db.begin()
                await outbox.enqueue(db, "jobs", "")
                await db.commit()

    run_async(app, body)
    assert app.count() == 2


@on_sqlite
def test_mistakes_write_nothing(app):
    with pytest.raises(TypeError, match="Session or Connection, not Engine"):
        outbox.enqueue(app.engine, "jobs", "")
    with app.begin() as db:
        for write in (outbox.enqueue, outbox.enqueue_many, outbox.append):
            with pytest.raises(TypeError):
                write(db, "jobs", {"order": 1})
        with pytest.raises(InvalidArgumentError, match=r"items\[1\].payload: is 1,048,577 bytes"):
            outbox.enqueue_many(db, "jobs", ["fine", bytes(MIB + 1)])
        with pytest.raises(InvalidArgumentError, match="at least one"):
            outbox.append(db, "ann", [])
    assert app.count() == 0


def test_the_largest_item_arrives_as_it_was_written(app, new_relay, client):
    queue, name, payload = "📦" * 63 + "'\\ ", "\0é" * 85, bytes(range(256)) * 4096
    headers = {f"{number:03}": "\0" * 652 for number in range(100)}
    app.enqueue(queue, payload, kind="broadcast", name=name, headers=headers)
    app.enqueue(queue, bytes(MIB))
    app.enqueue(queue, b"")
    assert new_relay().run_until_idle() == 0
    found = {each.payload: each for each in claim_all(client, queue)}
    assert found.keys() == {payload, bytes(MIB), b""}
    large = found[payload]
    assert (large.kind, large.name, large.headers) == ("broadcast", name, headers)


@on_sqlite
def test_a_key_is_kept_and_a_delay_counts_from_the_write(app, new_relay, client, server):
    client.enqueue("jobs", "first", idempotency_key="order-1")
    app.enqueue("jobs", "second", idempotency_key="order-1")
    app.enqueue("jobs", "later", delay=timedelta(hours=3))
    with app.begin() as db:
        two_hours_ago = outbox.table.c.written_at - 7_200_000_000
        db.execute(outbox.table.update().values(written_at=two_hours_ago))
    new_relay().run_until_idle()
    server.advance(timedelta(minutes=59))
    assert payloads(client, "jobs") == ["first"]
    server.advance(timedelta(minutes=2))
    assert payloads(client, "jobs") == ["later"]


@on_sqlite
def test_a_trace_starts_in_the_application(app, new_relay, client, monkeypatch):
    provider = TracerProvider(shutdown_on_exit=False)
    with monkeypatch.context() as patch:
        patch.setattr(trace, "_TRACER_PROVIDER", provider)
        with provider.get_tracer("shop").start_as_current_span("checkout") as span:
            app.enqueue("jobs", "")
            app.append("ann", "")
    new_relay().run_until_idle()
    for each in (client.claim("jobs")[0], client.streams.event("ann", 1)):
        assert f"{span.get_span_context().span_id:016x}" in each.headers["traceparent"]


def near(limit):
    lengths = st.sampled_from([limit - 2, limit - 1, limit])
    return st.builds(lambda length, end: "x" * length + end, lengths, st.text("aé", max_size=1))


TEXTS = st.text(max_size=3) | near(255)
OPTIONS = {
    "name": TEXTS,
    "idempotency_key": TEXTS,
    "headers": st.dictionaries(st.text(max_size=1), near(64 * 1024), max_size=1)
    | st.integers(99, 101).map(lambda count: {str(number): "" for number in range(count)}),
}
ITEM_OPTIONS = {
    "kind": st.sampled_from(["message", "effect", "broadcast", "letter"]),
    "delay": st.sampled_from([-1e-6, 0, 1.5, YEAR, YEAR + 1e-6]),
}


@on_sqlite
def test_a_row_is_refused_exactly_when_the_server_would_refuse_it(app, client):
    def verdict(call, *arguments):
        try:
            call(*arguments)
        except InvalidArgumentError as error:
            return error.field
        return "accepted"

    seen = set()

    @settings(max_examples=120)
    @given(
        st.just("jobs") | TEXTS,
        st.sampled_from([*range(8), MIB, MIB + 1]),
        st.fixed_dictionaries({}, optional=OPTIONS),
        st.fixed_dictionaries({}, optional=ITEM_OPTIONS),
    )
    @example("redrive.notices", 0, {}, {})
    @example("jobs", 0, {"name": "é" * 128}, {})
    @example("jobs", 0, {"idempotency_key": "é" * 128}, {})
    @example("jobs", 0, {"headers": {"a": "x" * 65_536}}, {})
    @example("jobs", MIB + 1, {}, {})
    @example("jobs", 0, {}, {"delay": -1})
    @example("jobs", 0, {}, {"kind": "letter"})
    def check(name, size, options, more):
        item, event = Item(bytes(size), **options, **more), Event(bytes(size), **options)
        with app.engine.connect() as db:
            for call, entry in (("enqueue_many", item), ("append", event)):
                expected = verdict(getattr(client, call), name, [entry])
                assert verdict(getattr(outbox, call), db, name, [entry]) == expected
                seen.add(expected.rpartition(".")[2])

    check()
    assert seen == {"accepted", "queue", "source", "payload", *OPTIONS, *ITEM_OPTIONS}


def test_alembic_writes_a_migration_that_needs_only_sqlalchemy(app, new_relay, client):
    with app.begin() as db:
        outbox.table.drop(db)
        context = MigrationContext.configure(db)
        upgrade = produce_migrations(context, metadata).upgrade_ops
        code = render_python_code(upgrade, migration_context=context)
        imports = "import sqlalchemy as sa\nfrom sqlalchemy.dialects import mysql\n"
        exec(f"{imports}if True:\n    {code}", {"op": Operations(context)})
        assert compare_metadata(context, metadata) == []
    app.enqueue("📦", bytes(MIB))
    new_relay().run_until_idle()
    assert len(claim_all(client, "📦")) == 1


def test_only_the_outbox_loads_sqlalchemy_and_it_needs_no_greenlet():
    code = """if True:
        import sys
        sys.modules["greenlet"] = None
        from redrive.client import Client, Worker
        import redrive.client.cli.app
        assert "sqlalchemy" not in sys.modules
        import redrive.client.integrations.sqlalchemy
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("app", ["mariadb"], indirect=True)
def test_a_mysql_url_works_with_mariadb_and_mysql_itself_is_named(app, monkeypatch):
    engine = create_engine(app.url.replace("mariadb+", "mysql+"), poolclass=NullPool)
    outbox.table.drop(engine)
    with monkeypatch.context() as patch:
        patch.setattr(engine.dialect, "is_mariadb", False)
        with pytest.raises(RuntimeError, match="MariaDB, and this server is MySQL"):
            metadata.create_all(engine)
    metadata.create_all(engine)
    with engine.begin() as db:
        outbox.enqueue(db, "📦", bytes(MIB))
    assert app.count() == 1
