"""What the queues that feed a dead-letter queue show of a message that came from them."""

from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

from redrive.client.bridges.broker import Undeliverable
from redrive.client.bridges.sqs.connection import is_aws, refusals
from redrive.client.bridges.sqs.entries import Destination, look_up

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient


class Origins:
    """A refusal here costs only a fact: the letter is worth storing all the same."""

    def __init__(self, client: "SQSClient", dead_letter_url: str) -> None:
        self._client = client
        self._url = dead_letter_url
        self._settings = cache(self._look_up)
        self._sources: list[str] | None = None

    def refresh(self) -> None:
        self._sources = None

    def guess(self, receives: int) -> str | None:
        """For a service that does not name a message's source, as AWS does whenever it moves one.

        SNS and others write straight to a dead-letter queue, so the queue's sole source is believed
        only if the message was received often enough to have been moved from there.
        """
        if is_aws(self._client.meta.endpoint_url):
            return None
        if self._sources is None:
            self._sources = []
            with suppress(Undeliverable), refusals():
                listed = self._client.list_dead_letter_source_queues(QueueUrl=self._url)
                self._sources = listed.get("queueUrls", [])
        sole = self._settings(self._sources[0]) if len(self._sources) == 1 else None
        return sole.url if sole and receives >= sole.most_receives else None

    def time_until_last_receive(self, source: str, receives: int) -> timedelta:
        """From the first, if the consumer left the visibility timeout as it is."""
        if receives > 1 and (queue := self._settings(source)):
            return queue.visibility * (min(receives, queue.most_receives) - 1)
        return timedelta(0)

    def _look_up(self, source: str) -> Destination | None:
        try:
            return look_up(self._client, source)
        except Undeliverable:
            return None
