"""Stops the database's clock, so that a recorded database never ages."""

from redrive.store.db.postgres import Postgres
from redrive.store.db.sqlite import Sqlite


def stop_at(monkeypatch, moment):
    """From now on, only `ThrowawayServer.advance` moves it."""
    for backend in (Sqlite, Postgres):

        def begin(self, *arguments, real=backend.begin, **options):
            real(self, *arguments, **options)
            return moment

        monkeypatch.setattr(backend, "begin", begin)
        monkeypatch.setattr(backend, "clock", lambda self, connection: moment)
