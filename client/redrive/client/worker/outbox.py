"""Settlements on their way to the server, kept in order until it has answered for them."""

from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.worker.board import log
from redrive.client.worker.jobs import Job
from redrive.client.worker.line import Line
from redrive.v1.work_pb2 import Settlement, SettleRequest, SettleResponse

_DONE = Settlement.Done()


class Outbox:
    """Whatever gathers during one call goes in the next, so a lone result never waits."""

    def __init__(self, line: Line[SettleResponse]) -> None:
        self.line = line
        # A bare receipt means done: nearly all are, and a message for each would cost double.
        self.entries: list[tuple[str | Settlement, Job]] = []
        self._in_flight = 0

    def send(self, now: float) -> None:
        if not self.entries or not self.line.is_free(now):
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
        self.line.send(request, now)

    def collect(self, now: float) -> None:
        response = self.line.collect(now)
        if response is None:
            return
        if rejected := set(response.rejected):
            for settlement, job in self.entries[: self._in_flight]:
                if (settlement if isinstance(settlement, str) else settlement.receipt) in rejected:
                    job.lost = True
            log.warning("%d results were rejected, because their leases had ended", len(rejected))
        del self.entries[: self._in_flight]
