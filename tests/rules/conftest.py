import pytest

from tests.rules.world import World


@pytest.fixture
def world(server, api, monkeypatch):
    """The test runs the rules itself, so that it knows when they have done all that is due."""
    return World(server, api, monkeypatch)
