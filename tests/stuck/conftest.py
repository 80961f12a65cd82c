from contextlib import contextmanager

import psycopg
import pytest

from redrive.server.testing import ThrowawayServer
from tests.support.databases import empty_database


@pytest.fixture
def postgres_url():
    with empty_database("postgres") as url:
        yield url


@pytest.fixture
def server(postgres_url):
    with ThrowawayServer(postgres_url) as server:
        yield server


@pytest.fixture
def holding(postgres_url):
    """Locks rows from SQL, as an operator who forgot to commit would."""

    @contextmanager
    def holding(rows, *values):
        with psycopg.connect(postgres_url) as connection:
            assert connection.execute(f"SELECT FROM redrive_{rows} FOR UPDATE", values).rowcount
            yield

    return holding
