"""Settlements on their way to the server, kept in order until it has answered for them."""

from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.worker.in_flight import InFlightCall
from redrive.client.worker.jobs import Job
from redrive.client.worker.state import log
from redrive.v1.work_pb2 import Settlement, SettleRequest, SettleResponse

_DONE = Settlement.Done()


class Settler:
    """Results that arrive during one Settle call are batched into the next, with no timer."""

    def __init__(self, call: InFlightCall[SettleResponse]) -> None:
        self.call = call
        # A bare receipt means done: nearly all are, and a message for each would cost double.
        self.entries: list[tuple[str | Settlement, Job]] = []
        self._in_flight = 0

    def send(self, now: float) -> None:
        if not self.entries or not self.call.is_free(now):
            return
        request = SettleRequest()
        add = request.settlements.add
        size = 0
        for settlement, _ in self.entries[:MAX_ENTRIES]:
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
                if (settlement if isinstance(settlement, str) else settlement.receipt) in rejected:
                    job.lost = True
            log.warning("%d results were rejected, because their leases had ended", len(rejected))
        del self.entries[: self._in_flight]
