"""Failures of psycopg, in counting listens and placing advertisements."""

from collections.abc import Callable
from functools import partial

import psycopg

from bench.grouping.data import Causes, Data, Services

from .episodes import published, title

_SCHEMA = """
CREATE SCHEMA audience;
SET search_path = audience;
CREATE TABLE listens (
    episode text, at timestamptz, listener uuid, address inet, city text, player jsonb
) PARTITION BY RANGE (at);
CREATE TABLE listens_early PARTITION OF listens FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
CREATE TABLE followers (email text, show text, name text, PRIMARY KEY (email, show));
CREATE TABLE reviews (id text PRIMARY KEY, author text, body text, stars int);
CREATE TABLE campaigns (
    id text PRIMARY KEY, sponsor text, cpm numeric(5, 2),
    budget int CONSTRAINT budget_left CHECK (budget >= 0),
    starts date, ends date, CONSTRAINT ends_after_start CHECK (ends >= starts)
);
CREATE TABLE ad_slots (episode text, seconds int4range, EXCLUDE USING gist (seconds WITH &&));
CREATE TABLE daily_plays (episode text PRIMARY KEY, plays int);
CREATE ROLE reporter;
GRANT USAGE ON SCHEMA audience TO reporter;
"""


def causes(services: Services) -> Causes:
    db = services.psycopg
    db.execute(_SCHEMA)

    def insert(table: str, **row: object) -> object:
        marks = ", ".join(["%s"] * len(row))
        return db.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]
        )

    def listen(d: Data, **changes: object) -> None:
        insert("listens", **{"episode": d.id, "at": published(d), "city": d.city} | changes)

    def campaign(d: Data, **more: object) -> None:
        insert("campaigns", id=d.id, sponsor=f"{d.word.title()} Ltd", **more)

    def overspend(d: Data) -> None:
        campaign(d, budget=d.number // 2)
        db.execute("UPDATE campaigns SET budget = budget - %s WHERE id = %s", [d.number, d.id])

    def overlap(d: Data) -> None:
        for start in (d.number % 3000, d.number % 3000 + 15):
            insert("ad_slots", episode=d.id, seconds=f"[{start},{start + 30})")

    def read_as_reporter(table: str, d: Data) -> None:
        db.execute("SET LOCAL ROLE reporter")
        db.execute(f"SELECT * FROM {table} LIMIT %s", [d.number])

    def slow_rollup(d: Data) -> None:
        db.execute("SET LOCAL statement_timeout = 10")
        db.execute("SELECT pg_sleep(5), %s", [d.id])

    def on_replica(d: Data) -> None:
        db.execute("SET TRANSACTION READ ONLY")
        insert("daily_plays", episode=d.id, plays=d.number)

    def locked(d: Data) -> None:
        with psycopg.connect(db.info.dsn) as migration:
            migration.execute("LOCK audience.followers")
            db.execute("SET LOCAL lock_timeout = 10")
            insert("followers", email=d.email, show=d.slug)

    jobs: Causes = {
        "follows twice": lambda d: [
            insert("followers", email=d.email, show=d.slug, name=d.name) for _ in range(2)
        ],
        "review delivered twice": lambda d: [
            insert("reviews", id=d.id, author=d.name, body=d.text) for _ in range(2)
        ],
        "budget overspent": overspend,
        "campaign ends before it starts": lambda d: campaign(
            d, starts=published(d).date(), ends="2023-12-31"
        ),
        "ad slots overlap": overlap,
        "rate in cents": lambda d: campaign(d, cpm=1000 + d.number % 4000),
        "no partition": lambda d: listen(d, at=published(d).replace(year=2028)),
        "time in milliseconds": lambda d: listen(d, at=f"{published(d).timestamp() * 1000:.0f}"),
        "email as listener": lambda d: listen(d, listener=d.email),
        "address with port": lambda d: listen(
            d, address=f"203.0.113.{d.number % 250}:{1024 + d.number % 60000}"
        ),
        "player not JSON": lambda d: listen(d, player=f"{d.word.title()}Cast/{d.number % 30}.1"),
        "country not migrated": lambda d: listen(d, country="NO"),
        "referrer not migrated": lambda d: listen(d, referrer=f"https://{d.word}.example/"),
        "half stars": lambda d: insert("reviews", id=d.id, stars=f"{d.number % 5}.5"),
        "NUL in review": lambda d: insert("reviews", id=d.id, body=f"{title(d)}\0"),
        "reporter may not read listens": partial(read_as_reporter, "listens"),
        "reporter may not read campaigns": partial(read_as_reporter, "campaigns"),
        "slow rollup": slow_rollup,
        "write to replica": on_replica,
        "followers locked": locked,
    }

    def run(job: Callable[[Data], object], d: Data) -> None:
        with db.transaction(force_rollback=True):
            job(d)

    return {name: partial(run, job) for name, job in jobs.items()}
