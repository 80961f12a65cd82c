from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from redrive.client.calls.retries import Backoff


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
