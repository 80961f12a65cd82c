"""Reads a queue's approximate counts."""

from datetime import timedelta
from typing import TYPE_CHECKING

from redrive.client.bridges.broker import Depth
from redrive.client.bridges.sqs.connection import outages

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

# AWS says that the counts may take this long to be consistent.
_LAG = timedelta(minutes=1)


class SqsGauge:
    def __init__(self, client: "SQSClient") -> None:
        self._client = client

    def measure(self, place: str) -> Depth:
        with outages():
            counts = self._client.get_queue_attributes(
                QueueUrl=place,
                AttributeNames=[
                    "ApproximateNumberOfMessages",
                    "ApproximateNumberOfMessagesDelayed",
                    "ApproximateNumberOfMessagesNotVisible",
                ],
            )["Attributes"]
        visible = int(counts["ApproximateNumberOfMessages"])
        delayed = int(counts.get("ApproximateNumberOfMessagesDelayed", 0))
        in_flight = int(counts["ApproximateNumberOfMessagesNotVisible"])
        # SQS does not know its consumers, so the messages in their hands stand for them.
        nothing_due = delayed and not visible and not in_flight
        return Depth(visible + delayed, None if nothing_due else in_flight, _LAG, in_hand=in_flight)
