"""An application with orders and an outbox, and relays for it."""

import asyncio
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, create_engine, func, make_url, select
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

from redrive.client import settlements
from redrive.client.integrations.sqlalchemy import Outbox
from tests.support.databases import empty_database
from tests.support.processes import clean_environment
from tests.support.waiting import eventually

DATABASES = ["sqlite", "postgres", "mariadb"]
_DRIVERS = {
    "sqlite": ("sqlite", "sqlite+aiosqlite"),
    "postgres": ("postgresql+psycopg", "postgresql+asyncpg"),
    "mariadb": ("mariadb+pymysql", "mysql+asyncmy"),
}
_ACCOUNTS = 10

on_sqlite = pytest.mark.parametrize("app", ["sqlite"], indirect=True)

metadata = MetaData()
outbox = Outbox(metadata)
orders = Table("orders", metadata, Column("id", Integer, primary_key=True, autoincrement=False))
accounts = Table(
    "accounts",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer),
)


class App:
    def __init__(self, database, url):
        self.database = database
        self.url, self.async_url = (
            make_url(url).set(drivername=driver).render_as_string(hide_password=False)
            for driver in _DRIVERS[database]
        )
        patient = {"timeout": 60} if database == "sqlite" else {}
        self.engine = create_engine(self.url, pool_size=10, connect_args=patient)
        self.begin = self.engine.begin

    def count(self, table=outbox.table):
        with self.begin() as db:
            return db.scalar(select(func.count()).select_from(table))

    def enqueue(self, *arguments, **options):
        with self.begin() as db:
            outbox.enqueue(db, *arguments, **options)

    def append(self, *arguments):
        with self.begin() as db:
            outbox.append(db, *arguments)


@contextmanager
def new_app(database):
    with empty_database(database) as url:
        app = App(database, url)
        metadata.create_all(app.engine)
        try:
            yield app
        finally:
            app.engine.dispose()


def run_async(app, body):
    async def main():
        engine = create_async_engine(app.async_url)
        try:
            await body(engine)
        finally:
            await engine.dispose()

    asyncio.run(main())


def claim_all(client, queue):
    deliveries = []
    while more := client.claim(queue, max_deliveries=1000, lease=3600):
        deliveries += more
        client.settle([settlements.done(each) for each in more])
    return deliveries


def payloads(client, queue):
    return [each.payload.decode() for each in claim_all(client, queue)]


def events(client, source):
    client.streams.subscribe(source, source=source, queue="reader")
    return payloads(client, "reader")


def start_relay(server, url, *flags, lease=10, **popen):
    code = (
        f"from redrive.client.relay import relay; relay._LEASE = {lease} * relay._SECOND;"
        "from redrive.client.cli.app import main; main()"
    )
    environment = clean_environment(
        REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token, REDRIVE_OUTBOX_URL=url
    )
    return subprocess.Popen([sys.executable, "-c", code, "relay", *flags], env=environment, **popen)


def place_orders(app, count, threads=8):
    """Rolls back about one in three."""

    def place(order):
        account = accounts.c.id == order % _ACCOUNTS
        with Session(app.engine) as session:
            session.execute(orders.insert().values(id=order))
            outbox.enqueue(session, "invoices", str(order), kind="effect")
            session.execute(accounts.update().where(account).values(version=accounts.c.version + 1))
            version = session.scalar(select(accounts.c.version).where(account))
            outbox.append(session, f"account-{order % _ACCOUNTS}", str(version))
            if random.Random(order).random() < 2 / 3:
                session.commit()

    with app.begin() as db:
        db.execute(accounts.insert(), [{"id": id, "version": 0} for id in range(_ACCOUNTS)])
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(place, range(count)))


def assert_exactly_the_committed_arrived(app, client):
    with app.begin() as db:
        committed = sorted(db.scalars(select(orders.c.id)))
        versions = db.execute(select(accounts)).all()
    assert sorted(map(int, payloads(client, "invoices"))) == committed
    for account, version in versions:
        assert list(map(int, events(client, f"account-{account}"))) == [*range(1, version + 1)]
    return len(committed)


def drained(app, timeout=30):
    eventually(lambda: app.count() == 0, timeout)
