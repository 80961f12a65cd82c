"""Failures of psycopg, and of SQLAlchemy on PostgreSQL and SQLite."""

import psycopg
import sqlalchemy as sa

from bench.grouping import further_causes, held_out_causes
from bench.grouping.data import Causes, Data, Execute, held_out

SCHEMA = """
    CREATE TYPE speed AS ENUM ('slow', 'fast');
    CREATE TABLE depots (city text PRIMARY KEY);
    CREATE TABLE users (id text UNIQUE, email text UNIQUE, name text NOT NULL DEFAULT '',
        city text NOT NULL DEFAULT '', depot text REFERENCES depots, code varchar(3),
        age int CHECK (age > 0), credit int CHECK (credit > 0))
"""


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
        **further_causes.of_sql(execute, is_postgres=True),
        **held_out(held_out_causes.of_sql(execute, is_postgres=True)),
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


def of_psycopg(connection: psycopg.Connection, folder: str, closed: int) -> Causes:
    def execute(sql: str, values: dict[str, object]) -> None:
        compiled = sa.text(sql).compile(dialect=sa.dialects.postgresql.psycopg.dialect())
        connection.execute(str(compiled), values)

    return {
        **_on_postgres(execute),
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
    return {
        **_anywhere(execute),
        **further_causes.of_sql(execute, is_postgres=False),
        **held_out(held_out_causes.of_sql(execute, is_postgres=False)),
        "no row": lambda d: execute("SELECT id FROM users WHERE id = :a", {"a": d.id}).one(),
        "two rows": lambda d: execute("SELECT :a UNION SELECT 1", {"a": d.id}).one(),
        "unbound": lambda d: execute("SELECT :a, :b", {"a": d.name}),
        "bind a record": lambda d: execute("SELECT :a", {"a": d.record}),
    }
