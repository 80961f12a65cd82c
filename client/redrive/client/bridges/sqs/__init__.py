"""The Amazon SQS adapter."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from redrive.client.bridges.broker import Envelope, Restored
from redrive.client.bridges.sqs.connection import client_for, connected, region_in
from redrive.client.bridges.sqs.entries import restore
from redrive.client.bridges.sqs.gauge import SqsGauge
from redrive.client.bridges.sqs.messages import is_fifo, queue_name, require_url
from redrive.client.bridges.sqs.receiver import SqsReceiver
from redrive.client.bridges.sqs.sender import SqsSender
from redrive.client.values.delivery import Delivery

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

__all__ = ["Sqs", "client_for", "require_url"]


class Sqs:
    name = "sqs"
    needs_confirmation = False

    def __init__(self, client: "SQSClient", sources: Sequence[str]) -> None:
        """Raises ValueError for settings that cannot work."""
        for source in sources:
            require_url("--from", source)
        if len(set(map(region_in, sources))) > 1:
            raise ValueError("--from names queues in several regions; run a bridge for each")
        self.sources = sources
        self.ordered = any(map(is_fifo, sources))
        self._client = client

    def queue_name(self, address: str) -> str:
        if not address.isprintable():
            raise ValueError("a queue's URL holds a control character")
        return queue_name(address)

    def restore(self, delivery: Delivery, envelope: Envelope | None) -> Restored:
        return restore(delivery, envelope)

    @contextmanager
    def open_receiver(self, source: str) -> Iterator[SqsReceiver]:
        with connected(self._client, source):
            yield SqsReceiver(self._client, source)

    @contextmanager
    def open_sender(self) -> Iterator[SqsSender]:
        with connected(self._client, self.sources[0]):
            yield SqsSender(self._client)

    def open_gauge(self) -> AbstractContextManager[SqsGauge]:
        return nullcontext(SqsGauge(self._client))
