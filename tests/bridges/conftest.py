import threading
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from redrive.client import Client
from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from redrive.server.testing import ThrowawayServer
from tests.bridges.processes import DEFAULT_SETTINGS, meddle
from tests.bridges.sites import all_sites
from tests.bridges.sqs_site import AWS_ENVIRONMENT
from tests.bridges.watching import WATCH, bodies, reaches


@pytest.fixture(autouse=True)
def dummy_aws_account(monkeypatch):
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in AWS_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True)
def short_polls(request, monkeypatch):
    """A command's bridge would take two seconds to stop."""
    if not request.node.get_closest_marker("full_size"):
        monkeypatch.setitem(DEFAULT_SETTINGS, "poll", 0.05)


@pytest.fixture(scope="session")
def sqlite_server():
    with ThrowawayServer() as server:
        yield server


@pytest.fixture
def server(sqlite_server):
    """A bridge sees only the API, so one database is enough."""
    sqlite_server.start()
    sqlite_server.reset()
    return sqlite_server


@pytest.fixture
def client(server):
    with Client(server.address, token=server.token, retry_for=0) as client:
        yield client


@pytest.fixture(scope="session")
def shared():
    with ExitStack() as cleanup:
        yield cache(lambda start: cleanup.enter_context(start()))


@pytest.fixture
def open_site(shared):
    sites = {kind: site for site in all_sites() for kind in site.kinds + site.variants}
    with ExitStack() as cleanup:
        yield lambda kind: cleanup.enter_context(sites[kind](kind, shared))


@pytest.fixture
def site(request, open_site):
    """For a test that names its kinds, with `indirect`."""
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
    def bridging(broker, client=client, **options):
        # A jump of the server's clock must not end a lease, or its letter would be sent twice.
        options = {"watch_for": WATCH, "lease": 600, "poll": 0.05} | options
        bridge = Bridge(client, broker, Settings(queue="q", **options))
        thread = threading.Thread(target=bridge.run)
        thread.start()
        try:
            yield bridge
        finally:
            bridge.stop()
            thread.join()

    return bridging


@pytest.fixture
def meddled(server):
    """A client for the bridge that runs `action` once, beside its first call with work in it."""
    with Client(server.address, token=server.token, retry_for=0) as client:

        def meddled(when, method, action):
            meddle(client, when, method, action)
            return client

        yield meddled


@pytest.fixture
def stored(client, bridging):
    """Makes dead letters by way of a bridge, which has stopped again."""

    def stored(site, number):
        site.kill(bodies(number))
        with bridging(site.broker()):
            reaches(client, dead=number)

    return stored
