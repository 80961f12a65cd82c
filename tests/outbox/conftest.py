from contextlib import ExitStack, closing

import pytest

from redrive.client import Client
from redrive.client.relay.database import Database
from redrive.client.relay.relay import Relay
from redrive.client.relay.rows import Rows
from redrive.server.testing import ThrowawayServer
from tests.support.outbox import DATABASES, metadata, new_app


@pytest.fixture(scope="package")
def grpc_server():
    """A relay sees only the API, so Redrive's own database makes no difference."""
    with ThrowawayServer() as server:
        yield server


@pytest.fixture(scope="package")
def apps():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture(params=DATABASES)
def app(request, apps):
    stack, made = apps
    if request.param not in made:
        made[request.param] = stack.enter_context(new_app(request.param))
    with made[request.param].begin() as db:
        for table in metadata.sorted_tables:
            db.execute(table.delete())
    return made[request.param]


@pytest.fixture
def new_relay(app, server):
    with ExitStack() as stack:

        def new_relay(url=app.url, token=server.token, table="redrive_outbox"):
            client = stack.enter_context(Client(server.address, token=token, retry_for=0))
            return Relay(client, Rows(stack.enter_context(closing(Database(url))), table))

        yield new_relay
