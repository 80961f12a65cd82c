"""Settlements on their way to the server, kept in order until it has answered for them."""

from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.worker.in_flight import InFlightCall
from redrive.client.worker.jobs import Job
from redrive.client.worker.state import log
from redrive.v1.work_pb2 import Settlement, SettleRequest, SettleResponse

_DONE = Settlement.Done()
_RESEND_LOCKED_SECONDS = 1.0


class Settler:
    """Results that arrive during one Settle call are batched into the next, with no timer."""

    def __init__(self, call: InFlightCall[SettleResponse]) -> None:
        self.call = call
        # A bare receipt means done: nearly all are, and a message for each would cost double.
        self.entries: list[tuple[str | Settlement, Job]] = []
        self._in_flight = 0
        self._locked: set[Job] = set()
        self._resend_at = 0.0

    def send(self, now: float) -> None:
        if not self.entries or not self.call.is_free(now):
            return
        if not (sendable := self._put_locked_last(now)):
            return
        request = SettleRequest(skip_locked=True)
        add = request.settlements.add
        size = 0
        for settlement, _ in self.entries[: min(sendable, MAX_ENTRIES)]:
            if isinstance(settlement, str):
                add(receipt=settlement, done=_DONE)
            else:
                request.settlements.append(settlement)
                size += settlement.ByteSize()
                if size > MAX_BYTES:
                    break
        self._in_flight = len(request.settlements)
        self.call.send(request, now)

    def collect(self, now: float) -> None:
        response = self.call.collect(now)
        if response is None:
            return
        if rejected := set(response.rejected):
            for settlement, job in self.entries[: self._in_flight]:
                if _receipt(settlement) in rejected:
                    job.lost = True
            log.warning("%d results were rejected, because their leases had ended", len(rejected))
        locked = set(response.locked)
        sent = self.entries[: self._in_flight] if locked else []
        again = [each for each in sent if _receipt(each[0]) in locked]
        for _, job in again:
            job.lost |= now > job.expires_at
            self._locked.add(job)
            self._resend_at = now + _RESEND_LOCKED_SECONDS
        self.entries[: self._in_flight] = [each for each in again if not each[1].lost]

    def _put_locked_last(self, now: float) -> int:
        """Returns how many entries may be sent. Each job's stay in order."""
        if not self._locked:
            return len(self.entries)
        locked = self._locked
        self.entries.sort(key=lambda entry: entry[1] in locked)
        if now < self._resend_at:
            return sum(job not in locked for _, job in self.entries)
        self._locked = set()
        return len(self.entries)


def _receipt(settlement: str | Settlement) -> str:
    return settlement if isinstance(settlement, str) else settlement.receipt
