"""Empty databases for tests, of either sort."""

import os
import secrets
import tempfile
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import make_url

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
    admin_url = service_url("REDRIVE_TEST_POSTGRES_URL")
    name = f"redrive_test_{secrets.token_hex(6)}"
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield make_url(admin_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(admin_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
