"""Decides how much to claim, from how fast the handler has been. No I/O and no clock."""

from collections.abc import Sequence

from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.worker.jobs import Job

# Beyond what is running, hold work for two round trips of a claim, within these bounds. The next
# claim goes out when half is left, and so arrives as the last of it starts.
_MIN_AHEAD_SECONDS = 0.005
_MAX_AHEAD_SECONDS = 0.050
# Two full claims, so that one can be on its way while the other is handled.
_MAX_AHEAD = 2 * MAX_ENTRIES
# A few quick deliveries prove little, so each raises the prefetch by at most this.
_GROWTH = 4


class PrefetchSizer:
    def __init__(self, slots: int, batch_size: int) -> None:
        self._slots = slots
        self._batch_size = batch_size
        self._per_slot = batch_size
        self._ahead = 0
        self._ahead_seconds = 0.010
        self._isolating = False
        self._recent_deliveries = 0.0
        self._recent_seconds = 0.0

    def record_handled(self, deliveries: int, seconds: float) -> None:
        # Decaying sums, so that a few slow deliveries outweigh any fast past.
        self._recent_deliveries = self._recent_deliveries * 0.75 + deliveries
        self._recent_seconds = self._recent_seconds * 0.75 + seconds
        rate = self._slots * self._recent_deliveries / max(self._recent_seconds, 1e-9)
        growth_limit = self._ahead + _GROWTH * deliveries
        self._ahead = min(int(rate * self._ahead_seconds), growth_limit, _MAX_AHEAD)

    def record_round_trip(self, seconds: float) -> None:
        wanted = min(max(2 * seconds, _MIN_AHEAD_SECONDS), _MAX_AHEAD_SECONDS)
        self._ahead_seconds += (wanted - self._ahead_seconds) / 4

    def record_claim(self, jobs: Sequence[Job], deliveries: int) -> None:
        # Claim isolated items only when a slot is free, so they never expire together.
        self._isolating = jobs[0].deliveries[0].isolated
        # A batch never mixes streams, so short runs fill the slots with fewer deliveries.
        self._per_slot = self._batch_size
        if jobs[0].ordered:
            self._per_slot = min(self._batch_size, 2 * deliveries // len(jobs))

    def record_stall(self) -> None:
        """Stops prefetching now: a stalled handler may give no new timing for a long while."""
        self._ahead = 0
        self._recent_deliveries = self._recent_seconds = 0.0

    def claim_size(self, jobs_held: int, deliveries_held: int) -> int:
        """How many to ask for now. Zero means that enough is held."""
        ahead = 0 if self._isolating else self._ahead
        idle_slots = self._slots - jobs_held
        if idle_slots > 0:
            return min(idle_slots * self._per_slot + ahead, MAX_ENTRIES)
        room = min(ahead, self._slots * self._per_slot + ahead - deliveries_held)
        # Topping up at half saves a call for every few deliveries.
        worth_a_call = room >= max(ahead / 2, self._per_slot)
        return min(room, MAX_ENTRIES) if worth_a_call else 0
