import threading
from contextlib import ExitStack, contextmanager

import pytest

from redrive.client import Client
from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from redrive.server.testing import ThrowawayServer
from tests.bridges.rabbit_site import RabbitSite
from tests.bridges.sqs_site import AWS_ENVIRONMENT, SqsSite, moto_server
from tests.bridges.watching import WATCH
from tests.support.databases import service_url

KINDS = ["classic", "quorum", "standard", "fifo"]


@pytest.fixture(autouse=True)
def dummy_aws_account(monkeypatch):
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in AWS_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def sqlite_server():
    with ThrowawayServer() as server:
        yield server


@pytest.fixture
def server(sqlite_server):
    """A bridge sees only the API, so one database is enough for all but the scenarios."""
    sqlite_server.start()
    sqlite_server.reset()
    return sqlite_server


@pytest.fixture
def client(server):
    with Client(server.address, token=server.token, retry_for=0) as client:
        yield client


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with moto_server(tmp_path_factory.mktemp("moto") / "log") as port:
        yield port


@pytest.fixture
def open_site(request):
    """A site is a work queue and its dead-letter queue, in a real broker."""
    with ExitStack() as cleanup:

        def open_site(kind):
            if kind in ("classic", "quorum"):
                site = RabbitSite(service_url("REDRIVE_TEST_RABBITMQ_URL"), kind)
            else:
                site = SqsSite(request.getfixturevalue("moto"), fifo=kind == "fifo")
            return cleanup.enter_context(site)

        yield open_site


@pytest.fixture(params=KINDS)
def site(request, open_site):
    return open_site(request.param)


@pytest.fixture
def rabbit(open_site):
    return open_site("classic")


@pytest.fixture
def sqs(open_site):
    return open_site("standard")


@pytest.fixture
def fifo(open_site):
    return open_site("fifo")


@pytest.fixture
def bridging(client):
    """Runs a bridge to the Redrive queue "q" for the length of a `with`."""

    @contextmanager
    def bridging(broker, client=client, watch_for=WATCH, **options):
        bridge = Bridge(
            client, broker, Settings(queue="q", watch_for=watch_for, poll=0.05, **options)
        )
        thread = threading.Thread(target=bridge.run)
        thread.start()
        try:
            yield bridge
        finally:
            bridge.stop()
            thread.join()

    return bridging
