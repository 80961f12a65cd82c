"""Makes notices without waiting for the supervisor, which goes on looking beside the test."""

from datetime import timedelta
from types import SimpleNamespace

from redrive.server.background import supervisor
from redrive.store.notices import making, pacing

SOURCE = "redrive.notices"


def look(server, after=None):
    if after:
        server.advance(after)
    while making.step(server.database):
        pass


def make_due(server):
    """Moves the clock just far enough for what has happened to be told, unless it must rest."""
    look(server)
    look(server, after=timedelta(microseconds=pacing.GATHER))


def told(api, after=0):
    responses = api.WatchNotices(after=after, end_when_caught_up=True)
    return [notice for response in responses for notice in response.notices]


def only_when_asked(monkeypatch):
    """For a test that needs the database to hold still."""
    monkeypatch.setattr(supervisor, "making", SimpleNamespace(step=lambda database: False))
