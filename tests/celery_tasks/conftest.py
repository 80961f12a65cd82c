import pytest

from tests.bridges.conftest import (
    bridging,
    client,
    open_site,
    server,
    shared,
    short_polls,
    site,
    sqlite_server,
)
from tests.celery_tasks.deployment import BROKERS, Shop

__all__ = [
    "bridging",
    "client",
    "open_site",
    "server",
    "shared",
    "short_polls",
    "site",
    "sqlite_server",
]


@pytest.fixture(scope="session", params=BROKERS)
def running_shop(request, tmp_path_factory):
    with Shop(request.param, tmp_path_factory.mktemp("shop")) as shop, shop.worker():
        yield shop


@pytest.fixture
def shop(running_shop, bridging):
    """With a prefork worker, which tests share, and a bridge to the Redrive queue "q"."""
    running_shop.reset()
    with bridging(running_shop.broker()):
        yield running_shop


@pytest.fixture(params=BROKERS)
def idle_shop(request, tmp_path):
    """With no worker and no bridge."""
    with Shop(request.param, tmp_path) as shop:
        yield shop
