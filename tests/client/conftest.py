from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from redrive.client import Client, Letter
from redrive.client.calls.plans import Backoff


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


@pytest.fixture
def running():
    """Runs a worker on a thread for a `with` block, then stops it and raises what it raised."""

    @contextmanager
    def running(worker):
        with ThreadPoolExecutor(1) as executor:
            run = executor.submit(worker.run)
            try:
                yield run
            finally:
                worker.stop()
                run.result()

    return running


@pytest.fixture
def outage(server, monkeypatch):
    """Stops the server for a `with` block, or until a caller first pauses to try again."""

    @contextmanager
    def outage():
        pauses = []

        def restart(_backoff):
            if not pauses:
                server.start()
            pauses.append(0.02)
            return pauses[-1]

        server.stop()
        with monkeypatch.context() as patch:
            patch.setattr(Backoff, "next_pause", restart)
            try:
                yield pauses
            finally:
                if not pauses:
                    server.start()

    return outage
