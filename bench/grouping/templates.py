"""Turns tables of SQL statements and of routes into causes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from bench.grouping.data import Causes, Data, Services


def of_sql(
    services: Services, tables: list[str], anywhere: dict[str, str], on_postgres: dict[str, str]
) -> dict[str, Causes]:
    """For each library. A statement names the fields of the data as parameters."""

    def execute(engine: sa.Engine, is_raw: bool, sql: str, d: Data) -> None:
        values = {key: value for key, value in vars(d).items() if f":{key}" in sql}
        with engine.connect() as connection:
            if is_raw:
                driver = connection.connection.driver_connection
                driver.execute(str(sa.text(sql).compile(engine)), values)
            else:
                connection.execute(sa.text(sql), values)

    for engine in (services.postgres, services.sqlite):
        with engine.begin() as connection:
            for table in tables:
                connection.exec_driver_sql(table)
    return {
        library: {name: partial(execute, engine, is_raw, sql) for name, sql in statements.items()}
        for library, engine, is_raw, statements in (
            ("psycopg", services.postgres, True, anywhere | on_postgres),
            ("sqlalchemy", services.postgres, False, anywhere | on_postgres),
            ("sqlalchemy-sqlite", services.sqlite, False, anywhere),
        )
    }


def of_routes(get: Callable[..., Any], port: int, routes: dict[str, str]) -> Causes:
    """A route's name starts with the status that it fails with."""

    def call(name: str, d: Data) -> None:
        url = "http://" + routes[name].format(d=d, port=port)
        get(url, headers={"X-Fail": name[:3]}, timeout=30).raise_for_status()

    return {name: partial(call, name) for name in routes}
