"""Notes when the machine and the database are working, with no server in between."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from chaos.journal import Journal
from chaos.plan import BEAT_SECONDS
from chaos.records import Beat

if TYPE_CHECKING:
    from chaos.rig.cluster import Cluster


class Witness:
    def __init__(self, journal: Journal, cluster: "Cluster | None") -> None:
        self._journal = journal
        self._cluster = cluster
        self._stopped = threading.Event()
        self._writing = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        """Does not wait for the thread, whose commit may be waiting for a standby."""
        with self._writing:
            self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            with suppress(ConnectionError):
                beat = Beat(*self._cluster.longest_silence()) if self._cluster else Beat(0)
                with self._writing:
                    if not self._stopped.is_set():
                        self._journal.write(beat)
