"""Looks at something again and again, and puts what it sees in the journal."""

import threading
from collections.abc import Callable
from contextlib import suppress

from chaos.journal import Journal
from chaos.records import Record
from redrive.store.errors import StoreError


class Sampler:
    def __init__(self, journal: Journal, every_seconds: float, look: Callable[[], Record]) -> None:
        self._journal = journal
        self._stopped = threading.Event()
        self._writing = threading.Lock()
        threading.Thread(target=self._watch, args=(every_seconds, look), daemon=True).start()

    def close(self) -> None:
        """Does not wait for the thread, whose database may be frozen."""
        with self._writing:
            self._stopped.set()

    def _watch(self, every_seconds: float, look: Callable[[], Record]) -> None:
        while not self._stopped.wait(every_seconds):
            with suppress(ConnectionError, StoreError):
                seen = look()
                with self._writing:
                    if not self._stopped.is_set():
                        self._journal.write(seen)
