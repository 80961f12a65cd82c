"""The Amazon SQS adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from redrive.client.bridges.sqs.connection import client_for, connected
from redrive.client.bridges.sqs.inbox import SqsInbox
from redrive.client.bridges.sqs.messages import Unstamped, queue_name
from redrive.client.bridges.sqs.outbox import SqsOutbox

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
        self._client = client
        self._url = dead_letter_url
        self._to = to
        self._unstamped = Unstamped()

    @contextmanager
    def open_inbox(self) -> Iterator[SqsInbox]:
        with connected(self._client, self._url):
            yield SqsInbox(self._client, self._url, self._to, self._unstamped)

    @contextmanager
    def open_outbox(self) -> Iterator[SqsOutbox]:
        with connected(self._client, self._url):
            yield SqsOutbox(self._client, self._to, self._unstamped)
