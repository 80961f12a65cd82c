"""Renews the leases of the jobs that the worker holds."""

from collections.abc import Iterable

from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.values.fields import duration
from redrive.client.worker.in_flight import InFlightCall
from redrive.client.worker.jobs import Job
from redrive.v1.work_pb2 import ExtendRequest, ExtendResponse


class Heartbeat:
    def __init__(self, call: InFlightCall[ExtendResponse], lease: float) -> None:
        self._call = call
        self._lease = lease
        self._renewing: list[Job] = []
        self._next_check_at = 0.0

    def send(self, jobs: Iterable[Job], now: float) -> None:
        if now < self._next_check_at or not self._call.is_free(now):
            return
        # Renewing after a third of the lease leaves time for a server to restart.
        due_before = now + self._lease * 2 / 3
        self._next_check_at = now + self._lease / 10
        self._renewing = []
        receipts: list[str] = []
        for job in jobs:
            if job.expires_at < due_before:
                more = job.lease_receipts()
                if len(receipts) + len(more) > MAX_ENTRIES:
                    break
                receipts += more
                self._renewing.append(job)
        if receipts:
            self._next_check_at = now  # This call may fail, or may not have had room for all.
            request = ExtendRequest(
                receipts=receipts, lease=duration(self._lease, "lease"), skip_locked=True
            )
            self._call.send(request, now)

    def collect(self, now: float) -> None:
        response = self._call.collect(now)
        if response is None:
            return
        rejected, locked = set(response.rejected), set(response.locked)
        for job in self._renewing:
            if locked and not locked.isdisjoint(job.lease_receipts()):
                self._next_check_at = now + self._lease / 10
                continue
            # A lost job is still renewed: the rest of a running batch may have good leases.
            job.expires_at = self._call.sent_at + self._lease
            if not rejected.isdisjoint(job.lease_receipts()):
                job.lost = True
