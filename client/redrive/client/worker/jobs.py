"""A job is what one slot works through alone: an item, a batch, or a run of one stream's events."""

from collections.abc import Sequence
from itertools import groupby

from redrive.client import settlements
from redrive.client.values.delivery import Delivery
from redrive.v1 import work_pb2


class Job:
    __slots__ = ("claimed_at", "deliveries", "expires_at", "lost", "ordered", "start")

    def __init__(
        self, deliveries: list[Delivery], ordered: bool, claimed_at: float, expires_at: float
    ) -> None:
        self.deliveries = deliveries
        self.ordered = ordered
        self.claimed_at = claimed_at
        self.expires_at = expires_at
        self.lost = False
        self.start = 0  # The deliveries before this one have their results.

    def lease_receipts(self) -> list[str]:
        """Any receipt of a stream renews all its events, and the last stays valid longest."""
        holders = self.deliveries[-1:] if self.ordered else self.deliveries[self.start :]
        return [delivery.receipt for delivery in holders]

    def releases(self) -> list[work_pb2.Settlement]:
        """Gives back all that has no result. In a run, one release voids the rest."""
        rest = self.deliveries[self.start :]
        return list(map(settlements.release, rest[:1] if self.ordered else rest))


def cut_into_jobs(
    claim: Sequence[work_pb2.Delivery], batch_size: int, now: float, lease: float
) -> list[Job]:
    expires_at = now + lease
    jobs = []
    items: list[Delivery] = []
    for stream, messages in groupby(claim, _ordering_stream):
        if stream:
            jobs.append(Job(list(map(Delivery, messages)), True, now, expires_at))
        else:
            items += map(Delivery, messages)
    jobs += [
        Job(items[start : start + batch_size], False, now, expires_at)
        for start in range(0, len(items), batch_size)
    ]
    return jobs


def _ordering_stream(message: work_pb2.Delivery) -> str:
    stream = message.stream
    return stream if stream and not message.parked else ""
