"""Empty databases for tests, of either sort."""

import os
import secrets
import tempfile
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine, make_url

BACKENDS = ["sqlite", "postgres"]
# For a module whose subject is the same on any database.
ONLY_ON_SQLITE = [
    pytest.mark.usefixtures("backend"),
    pytest.mark.parametrize("backend", ["sqlite"], indirect=True),
]


def service_url(variable):
    """A missing service skips its tests on a laptop, and fails them in CI."""
    if url := os.environ.get(variable):
        return url
    if os.environ.get("CI"):
        pytest.fail(f"{variable} is not set")
    pytest.skip(f"set {variable} to run this")


@contextmanager
def empty_database(backend):
    if backend == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield f"sqlite:///{folder}/redrive.db"
        return
    name = f"redrive_test_{secrets.token_hex(6)}"
    if backend == "mariadb":
        yield from _empty_mariadb(name)
        return
    admin_url = service_url("REDRIVE_TEST_POSTGRES_URL")
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield make_url(admin_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(admin_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _empty_mariadb(name):
    """An application's database. Latin-1 is the least helpful default that one may have."""
    url = make_url(service_url("REDRIVE_TEST_MARIADB_URL")).set(drivername="mariadb+pymysql")
    with create_engine(url, poolclass=NullPool).connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name} CHARACTER SET latin1")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.exec_driver_sql(f"DROP DATABASE {name}")
