"""Reaches a database without Redrive, as an operator does."""

import sqlite3
from contextlib import closing, contextmanager

import psycopg
from sqlalchemy import MetaData, NullPool, create_engine, make_url, select


def run_script(url, script):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(make_url(url).database)) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(script)


@contextmanager
def connected(url):
    url = make_url(url.replace("postgresql:", "postgresql+psycopg:"))
    with create_engine(url, poolclass=NullPool).connect() as connection:
        yield connection


def rows(url, *, keys_only=False):
    """The rows of each table but Alembic's."""
    with connected(url) as connection:
        found = MetaData()
        found.reflect(connection, only=lambda name, _: name != "redrive_schema_version")
        contents = {}
        for name, table in found.tables.items():
            query = select(*(table.primary_key if keys_only else table.c))
            contents[name] = {repr(tuple(row)) for row in connection.execute(query)}
        return contents
