"""Keeps a claim alive for as long as the broker takes to confirm it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from redrive.client import Client, Delivery, RedriveError


@contextmanager
def renewing(client: Client, deliveries: Sequence[Delivery], lease: float) -> Iterator[set[str]]:
    """Yields the receipts whose leases could not be renewed, as a set that grows."""
    ended: set[str] = set()
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(lease / 4):
            # Settle meets the same error, and waits it out or raises it.
            with suppress(RedriveError):
                ended.update(client.extend(deliveries, lease=lease, skip_locked=True))

    thread = threading.Thread(target=renew, name="redrive-bridge-leases", daemon=True)
    thread.start()
    try:
        yield ended
    finally:
        finished.set()
        thread.join()
