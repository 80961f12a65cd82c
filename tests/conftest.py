import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from redrive.client import Client, Letter
from redrive.server.testing import ThrowawayServer
from tests.support.api import Api
from tests.support.databases import BACKENDS, empty_database

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """Tests spend a third of their time waiting for servers and brokers."""
    return min((os.cpu_count() or 1) * 3 // 2, 6)


def pytest_collection_finish():
    """Otherwise the collector keeps walking every test and every library that they import."""
    gc.freeze()


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def database_url(backend):
    """An empty database, for a test that starts its own servers."""
    with empty_database(backend) as url:
        yield url


@pytest.fixture(scope="session")
def grpc_server(backend):
    """pytest-grpc would serve synchronous servicers; its channel and stub get the real server."""
    with empty_database(backend) as url, ThrowawayServer(url, http_listen="127.0.0.1:0") as server:
        yield server


@pytest.fixture(scope="session")
def grpc_addr(grpc_server):
    return grpc_server.address


@pytest.fixture
def server(grpc_server):
    grpc_server.start()
    # A pool keeps the connections that a busy test opened, and PostgreSQL allows 100 in all.
    engine = grpc_server.database.backend.engine
    if engine.name == "postgresql" and engine.pool.checkedin() > 8:
        engine.pool.dispose()
    grpc_server.reset()
    return grpc_server


@pytest.fixture
def api(server):
    with Api(server.address, server.token) as api:
        yield api


@pytest.fixture
def client(server):
    with Client(server.address, token=server.token) as client:
        yield client


@pytest.fixture
def bury(client):
    """Makes dead letters and returns their ids."""

    def bury(count=1, *, queue="jobs", error="boom", **fields):
        letters = [Letter(str(number), error, **fields) for number in range(count)]
        return [result.id for result in client.report(queue, letters)]

    return bury
