"""Failures of psycopg, and of SQLAlchemy on PostgreSQL and SQLite."""

from collections.abc import Callable

import psycopg
import sqlalchemy as sa
from sqlalchemy import orm

from bench.grouping.data import Causes, Data, Services

Execute = Callable[[str, dict[str, object]], object]

_SCHEMA = """
    CREATE TYPE speed AS ENUM ('slow', 'fast');
    CREATE TABLE depots (city text PRIMARY KEY);
    CREATE TABLE users (id text UNIQUE, email text UNIQUE, name text NOT NULL DEFAULT '',
        city text NOT NULL DEFAULT '', depot text REFERENCES depots, code varchar(3),
        age int CHECK (age > 0), credit int CHECK (credit > 0))
"""
_ANYWHERE = {
    "ambiguous city": "SELECT city FROM users, depots WHERE name = '{d.word}'",
    "no function": "SELECT slugify('{d.text}')",
    "misspelt keyword": "SELECT id FROM users WHERE city = '{d.city}' ORDER id",
    "too few values": "INSERT INTO users (id, city) VALUES ('{d.id}')",
    "table exists": "CREATE TABLE depots (city text DEFAULT '{d.city}')",
    "same depot": "INSERT INTO depots VALUES ('{d.city}'), ('{d.city}')",
    "uneven union": "SELECT '{d.word}' UNION SELECT 1, {d.number}",
    "sum in where": "SELECT 1 FROM users WHERE sum(age) > {d.number}",
    "no alias": "SELECT u.city FROM users WHERE id = '{d.id}'",
    "bare apostrophe": "SELECT 1 FROM users WHERE name = 'O'{d.word}'",
    "no conflict target": "INSERT INTO users (city) VALUES ('{d.city}')"
    " ON CONFLICT (city) DO NOTHING",
    "no index": "DROP INDEX by_city",
    "open quote": "SELECT 1 FROM users WHERE city = '{d.city}",
}
_ON_POSTGRES = {
    "text as array": "SELECT CAST('{d.text}' AS int[])",
    "text as interval": "SELECT CAST('{d.city}' AS interval)",
    "numeric overflow": "SELECT CAST({d.number}00 AS numeric(2, 1))",
    "text equals number": "SELECT 1 FROM users WHERE id = {d.number}",
    "unknown zone": "SELECT now() AT TIME ZONE 'Mars/{d.word}'",
    "raised": "DO $$ BEGIN RAISE 'order % is closed', '{d.id}'; END $$",
    "text as inet": "SELECT CAST('{d.slug}' AS inet)",
    "text as float": "SELECT CAST('{d.city}' AS double precision)",
    "month 13": "SELECT CAST('2020-13-{d.number}' AS date)",
    "two rows as one": "SELECT (SELECT {d.number} UNION SELECT 0)",
    "negative limit": "SELECT 1 LIMIT -{d.number}",
    "not grouped": "SELECT name FROM users WHERE id = '{d.id}' GROUP BY city",
    "text as time": "SELECT CAST('{d.city}' AS timestamp with time zone)",
    "text as range": "SELECT CAST('{d.text}' AS int4range)",
    "text as money": "SELECT CAST('{d.word}' AS money)",
    "text as bits": "SELECT CAST('{d.word}' AS bit(8))",
    "text as hex": "SELECT decode('z{d.word}', 'hex')",
    "bad query": "SELECT to_tsquery('{d.text}')",
    "bad pattern": "SELECT 'a' ~ '({d.word}'",
    "bad month": "SELECT to_date('{d.word}', 'MM')",
    "bad unit": "SELECT date_trunc('{d.word}', now())",
    "bad setting": "SET statement_timeout = '{d.word}'",
    "bad zone setting": "SET TIME ZONE 'Mars/{d.word}'",
    "cut json": "SELECT CAST('[\"{d.city}' AS jsonb)",
    "json without comma": "SELECT CAST('[1 \"{d.city}\"]' AS jsonb)",
    "small integer": "SELECT CAST('{d.number}00000' AS smallint)",
    "no sequence": "SELECT nextval('invoice_numbers'), '{d.word}'",
    "no schema": "CREATE TABLE audit.events AS SELECT '{d.word}'",
    "upsert twice": "INSERT INTO depots VALUES ('{d.city}'), ('{d.city}')"
    " ON CONFLICT (city) DO UPDATE SET city = '{d.word}'",
    "raised with a name": "DO $$ BEGIN RAISE 'customer % is blocked', '{d.slug}'; END $$",
}


class _Base(orm.DeclarativeBase):
    pass


class _User(_Base):
    __tablename__ = "users"
    id = sa.Column(sa.Text, primary_key=True)
    name = sa.Column(sa.Enum("slow", "fast", name="pace", native_enum=False, validate_strings=True))
    age = sa.Column(sa.Boolean)
    city = sa.Column(sa.Text, default="")


def _inline(execute: Execute, statements: dict[str, str]) -> Causes:
    return {
        name: lambda d, sql=sql: execute(sql.format(d=d), {}) for name, sql in statements.items()
    }


def _insert(execute: Execute, *rows: dict[str, object]) -> None:
    values = ", ".join(
        f"({', '.join(f':{key}{place}' for key in row)})" for place, row in enumerate(rows)
    )
    flat = {f"{key}{place}": row[key] for place, row in enumerate(rows) for key in row}
    execute(f"INSERT INTO users ({', '.join(rows[0])}) VALUES {values}", flat)


def _anywhere(execute: Execute) -> Causes:
    def insert(d: Data, times: int = 1, **row: object) -> None:
        _insert(execute, *[{"name": d.name, "city": d.city} | row] * times)

    return {
        **_inline(execute, _ANYWHERE),
        "same id": lambda d: insert(d, 2, id=d.id),
        "same email": lambda d: insert(d, 2, email=d.email),
        "null name": lambda d: insert(d, name=None),
        "null city": lambda d: insert(d, city=None),
        "age below zero": lambda d: insert(d, age=-d.number),
        "credit below zero": lambda d: insert(d, credit=-d.number),
        "no column phone": lambda d: insert(d, phone=d.number),
        "no column title": lambda d: insert(d, title=d.word),
        "no table orders": lambda d: execute("SELECT * FROM orders WHERE id = :a", {"a": d.id}),
        "no table carts": lambda d: execute("SELECT * FROM carts WHERE id = :a", {"a": d.id}),
        "no column, inline data": lambda d: execute(
            f"SELECT nickname FROM users WHERE city = '{d.city}' AND id = '{d.id}'", {}
        ),
    }


def _on_postgres(execute: Execute) -> Causes:
    return {
        **_anywhere(execute),
        **_inline(execute, _ON_POSTGRES),
        "no depot": lambda d: _insert(execute, {"depot": d.city}),
        "long code": lambda d: _insert(execute, {"code": d.name}),
        "age too large": lambda d: _insert(execute, {"age": d.number + 2**40}),
        "by zero": lambda d: execute("SELECT :a / 0", {"a": d.number}),
        **{
            f"text as {kind}": lambda d, kind=kind: execute(
                f"SELECT CAST(:a AS {kind})", {"a": d.text}
            )
            for kind in ("integer", "uuid", "date", "json", "speed", "boolean")
        },
    }


def of_psycopg(services: Services) -> Causes:
    connection, closed = services.psycopg, services.closed
    folder = connection.info.host
    connection.execute(_SCHEMA)

    def execute(sql: str, values: dict[str, object]) -> None:
        compiled = sa.text(sql).compile(dialect=sa.dialects.postgresql.psycopg.dialect())
        connection.execute(str(compiled), values)

    def copy(column: str, *row: str) -> None:
        with connection.cursor().copy(f"COPY users ({column}) FROM STDIN") as rows:
            rows.write_row(row)

    return {
        **_on_postgres(execute),
        "too few parameters": lambda d: connection.execute("SELECT %s, %s", [d.name]),
        "adapt a record": lambda d: connection.execute("SELECT %s", [d.record]),
        "text as parameters": lambda d: connection.execute("SELECT %s", d.name),
        "nul": lambda d: connection.execute("SELECT %s", [d.name + "\0"]),
        "bad address": lambda d: psycopg.connect(d.text),
        "copy text as age": lambda d: copy("age", d.name),
        "copy too much": lambda d: copy("name", d.name, d.city),
        "no database": lambda d: psycopg.connect(host=folder, user="postgres", dbname="shop"),
        "no role": lambda d: psycopg.connect(host=folder, user="billing"),
        "refused": lambda d: psycopg.connect(host="127.0.0.1", port=closed, user=d.word),
    }


def of_sqlalchemy(engine: sa.Engine) -> Causes:
    def execute(sql: str, values: dict[str, object]) -> sa.Result:
        with engine.connect() as connection:
            result = connection.execute(sa.text(sql), values)
            return result.freeze()()

    if engine.name == "postgresql":
        return _on_postgres(execute)
    with engine.begin() as tables:
        for statement in _SCHEMA.split(";")[1:]:
            tables.exec_driver_sql(statement)
    return {
        **_anywhere(execute),
        **_of_the_orm(engine),
        "no row": lambda d: execute("SELECT id FROM users WHERE id = :a", {"a": d.id}).one(),
        "two rows": lambda d: execute("SELECT :a UNION SELECT 1", {"a": d.id}).one(),
        "unbound": lambda d: execute("SELECT :a, :b", {"a": d.name}),
        "bind a record": lambda d: execute("SELECT :a", {"a": d.record}),
    }


def _of_the_orm(engine: sa.Engine) -> Causes:
    def add(*rows: object) -> None:
        with orm.Session(engine) as session:
            session.add_all(rows)
            session.flush()

    def convert(kind: sa.types.TypeEngine, value: object) -> None:
        with engine.connect() as connection:
            connection.execute(sa.select(sa.literal(value, kind)))

    return {
        "not in the enum": lambda d: add(_User(id=d.id, name=d.word)),
        "text as boolean": lambda d: add(_User(id=d.id, name="slow", age=d.city)),
        "added twice": lambda d: add(*(_User(id=d.id, name="slow") for _ in range(2))),
        "not mapped": lambda d: add(d.record),
        "no attribute phone": lambda d: _User(phone=d.number),
        "no attribute title": lambda d: _User(title=d.word),
        "text as a date": lambda d: convert(sa.Date(), d.text),
        "text as a uuid": lambda d: convert(sa.Uuid(), d.id),
        "text as a number": lambda d: convert(sa.Numeric(), d.city),
        "bare text": lambda d: sa.select(_User).where(f"city = '{d.city}'"),
        "record as a column": lambda d: sa.select(d.record),
        "text as a list": lambda d: _User.id.in_(d.name),
        "bad url": lambda d: sa.make_url(d.text),
    }
