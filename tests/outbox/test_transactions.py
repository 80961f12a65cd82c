"""A row shares the fate of its transaction, however the application sets that up."""

import pytest
from sqlalchemy import create_engine, event
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, Session

from tests.support.outbox import metadata, on_sqlite, orders, outbox, payloads, run_async


class Base(DeclarativeBase):
    metadata = metadata


class Order(Base):
    __table__ = orders


def write_in_savepoints(db):
    for end in ("rollback", "commit", "rollback"):
        for _ in range(2):
            with db.begin_nested():
                with db.begin_nested():
                    outbox.enqueue(db, "jobs", end)
                inner = db.begin_nested()
                outbox.enqueue(db, "jobs", "inner rollback")
                inner.rollback()
        getattr(db, end)()


def test_a_released_savepoint_ends_as_its_transaction_does(app, new_relay, client):
    async def body(engine):
        async with AsyncSession(engine) as session:
            await session.run_sync(write_in_savepoints)

    with Session(app.engine) as session, app.engine.connect() as connection:
        write_in_savepoints(session)
        write_in_savepoints(connection)
    run_async(app, body)
    new_relay().run_until_idle()
    assert payloads(client, "jobs") == ["commit"] * 6


def test_autocommit_is_refused_because_nothing_could_roll_back(app):
    async def body(engine):
        async with AsyncSession(engine.execution_options(isolation_level="AUTOCOMMIT")) as session:
            with pytest.raises(RuntimeError, match="autocommit"):
                await outbox.enqueue(session, "jobs", "")

    in_the_driver = {"isolation_level": None} if app.database == "sqlite" else {"autocommit": True}
    for options in ({"isolation_level": "AUTOCOMMIT"}, {"connect_args": in_the_driver}):
        engine = create_engine(app.url, **options)
        with engine.begin() as db, pytest.raises(RuntimeError, match="autocommit"):
            outbox.enqueue(db, "jobs", "")
        engine.dispose()
    run_async(app, body)
    assert app.count() == 0


@on_sqlite
def test_an_application_that_says_begin_itself_is_not_in_autocommit(app):
    engine = create_engine(app.url, connect_args={"isolation_level": None})
    event.listen(engine, "begin", lambda db: db.exec_driver_sql("BEGIN"))
    with engine.connect() as db:
        outbox.enqueue(db, "jobs", "rolled back")
        db.rollback()
        write_in_savepoints(db)
    engine.dispose()
    assert app.count() == 2


@on_sqlite
@pytest.mark.parametrize("key", [Base, outbox.table], ids=["base", "table"])
@pytest.mark.parametrize("has_default", [False, True])
def test_of_several_binds_the_row_goes_to_that_of_its_metadata(app, key, has_default):
    other = create_engine("sqlite://")
    metadata.create_all(other)
    with Session(other if has_default else None, binds={key: app.engine}) as session:
        outbox.enqueue(session, "jobs", "")
        session.commit()
    other.dispose()
    assert app.count() == 1


@on_sqlite
def test_a_write_flushes_no_half_built_object(app):
    with Session(app.engine) as session, session.begin():
        session.add(order := Order())
        outbox.enqueue(session, "jobs", "")
        assert order in session.new
        order.id = 1
