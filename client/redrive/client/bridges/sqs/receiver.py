"""Receives from the dead-letter queue."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from redrive.client.bridges.broker import DeadMessage, Depth, Received, SetAside, Undeliverable, log
from redrive.client.bridges.sqs.connection import outages, refusals
from redrive.client.bridges.sqs.dead_messages import REFUSED_GROUP, describe
from redrive.client.bridges.sqs.gauge import SqsGauge
from redrive.client.bridges.sqs.messages import is_fifo, pack_attributes, unpack_attributes
from redrive.client.bridges.sqs.origins import Origins

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.type_defs import MessageTypeDef

_HIDE_REFUSED_SECONDS = 3_600
_MAX_GROUP_LENGTH = 128


class SqsReceiver:
    def __init__(self, client: "SQSClient", url: str) -> None:
        self._client = client
        self._url = url
        self._origins = Origins(client, url)
        self._opened_at = time.monotonic()
        self._last_take_began = self._opened_at
        self._last_take_was_empty = False

    def take(self, wait: float) -> list[DeadMessage]:
        self._last_take_began = time.monotonic()
        received = self._client.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=10,
            WaitTimeSeconds=int(wait),
            MessageSystemAttributeNames=["All"],
            MessageAttributeNames=["All"],
        )
        self._last_take_was_empty = not received.get("Messages")
        self._origins.refresh()
        return [
            describe(message, self._url, self._origins) for message in received.get("Messages", [])
        ]

    def acknowledge(self, messages: Sequence[Received]) -> None:
        if not messages:
            return
        answer = self._client.delete_message_batch(
            QueueUrl=self._url,
            Entries=[
                {"Id": str(index), "ReceiptHandle": message.handle["ReceiptHandle"]}
                for index, message in enumerate(messages)
            ],
        )
        for failed in answer.get("Failed", []):
            log.warning("SQS kept a stored message (%r); it will come again", failed["Code"])

    def set_aside(self, message: DeadMessage) -> SetAside:
        raw: MessageTypeDef = message.handle
        group = raw["Attributes"].get("MessageGroupId", "")
        try:
            with refusals():
                if is_fifo(self._url) and not group.startswith(REFUSED_GROUP):
                    return self._move_out_of_group(message, group)
                self._client.change_message_visibility(
                    QueueUrl=self._url,
                    ReceiptHandle=raw["ReceiptHandle"],
                    VisibilityTimeout=_HIDE_REFUSED_SECONDS,
                )
        except Undeliverable as why:
            return SetAside(f"left where it was, as SQS answered {why.error.type!r}", False)
        return SetAside(f"hidden for an hour, with the id {raw['MessageId']!r}", False)

    def unread(self) -> Depth | None:
        # Until then, what an earlier run received and never stored is still hidden.
        if self._last_take_began < self._opened_at + self._visibility_timeout:
            return None
        # A long poll asks all of SQS's servers, but a short batch does not mean that none are left.
        if self._last_take_was_empty:
            return Depth(0)
        # Messages come in any order, so taking as many as are there would prove nothing.
        depth = SqsGauge(self._client).measure(self._url)
        return None if depth.messages else depth

    @cached_property
    def _visibility_timeout(self) -> int:
        with outages():
            answer = self._client.get_queue_attributes(
                QueueUrl=self._url, AttributeNames=["VisibilityTimeout"]
            )
        return int(answer["Attributes"]["VisibilityTimeout"])

    def check_connection(self) -> None:
        """SQS keeps no connection, and a message that becomes visible again is known by its id."""

    def _move_out_of_group(self, message: DeadMessage, group: str) -> SetAside:
        """SQS hands out nothing more from a group while its first message is there."""
        aside = (REFUSED_GROUP + group)[:_MAX_GROUP_LENGTH]
        self._client.send_message(
            QueueUrl=self._url,
            MessageBody=message.handle["Body"],
            MessageAttributes=unpack_attributes(
                pack_attributes(message.handle.get("MessageAttributes", {}))
            ),
            MessageGroupId=aside,
            MessageDeduplicationId=REFUSED_GROUP + message.unique_id,
        )
        return SetAside(f"now in the message group {aside!r}", True)
