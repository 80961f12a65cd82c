"""The Amazon SQS adapter."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from redrive.client.bridges.sqs.connection import client_for, connected
from redrive.client.bridges.sqs.gauge import SqsGauge
from redrive.client.bridges.sqs.messages import OmittedStamps, is_fifo, queue_name
from redrive.client.bridges.sqs.receiver import SqsReceiver
from redrive.client.bridges.sqs.sender import SqsSender

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

__all__ = ["Sqs", "client_for"]


class Sqs:
    name = "sqs"

    def __init__(self, client: "SQSClient", dead_letter_url: str, to: str | None = None) -> None:
        """Raises ValueError for settings that cannot work."""
        for flag, url in (("--from", dead_letter_url), ("--to", to)):
            if url is not None and not (
                url.startswith(("http://", "https://")) and queue_name(url)
            ):
                raise ValueError(f"{flag} must be a queue's URL, not its name or ARN")
        if to == dead_letter_url:
            raise ValueError("--to is the dead-letter queue itself")
        self.ordered = is_fifo(dead_letter_url)
        self._client = client
        self._url = dead_letter_url
        self._to = to
        self._omitted_stamps = OmittedStamps()

    @contextmanager
    def open_receiver(self) -> Iterator[SqsReceiver]:
        with connected(self._client, self._url):
            yield SqsReceiver(self._client, self._url, self._to, self._omitted_stamps)

    @contextmanager
    def open_sender(self) -> Iterator[SqsSender]:
        with connected(self._client, self._url):
            yield SqsSender(self._client, self._to, self._omitted_stamps)

    def open_gauge(self) -> AbstractContextManager[SqsGauge]:
        return nullcontext(SqsGauge(self._client))
