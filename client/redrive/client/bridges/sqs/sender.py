"""Sends letters to the queue where they failed, in batches that keep FIFO groups in order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from redrive.client.bridges.broker import BrokerOutage, Failed, Outgoing, Sent, Undeliverable
from redrive.client.bridges.sqs.connection import is_busy, refusals
from redrive.client.bridges.sqs.entries import Destination, Entry, entry_for, look_up

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

_BATCH_ENTRIES = 10
# SQS takes 1 MiB, and compatible services often 256 KiB. A larger message goes alone.
_BATCH_BYTES = 256 * 1024
# A canary's size: the guard needs results for only this many messages of a FIFO group.
_MAX_TURNS_WATCHED = 20


class SqsSender:
    def __init__(self, client: "SQSClient") -> None:
        self._client = client

    def send(self, items: Sequence[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        by_address: dict[str, list[Outgoing]] = defaultdict(list)
        for item in items:
            by_address[item.destination].append(item)
        for address, bound_there in by_address.items():
            yield from self._send_to(address, bound_there)

    def check_connection(self) -> None:
        """SQS keeps no connection."""

    def _send_to(self, address: str, items: list[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        try:
            destination = look_up(self._client, address)
        except Undeliverable as why:
            yield [Failed(item, why) for item in items]
            return
        entries = []
        for item in items:
            try:
                entries.append(entry_for(item, destination))
            except Undeliverable as why:
                yield [Failed(item, why)]
        sent_in_group: Counter[str] = Counter()
        for batch in _batches(entries):
            yield from self._send_batch(destination, batch, sent_in_group)

    def _send_batch(
        self, destination: Destination, batch: list[Entry], sent_in_group: Counter[str]
    ) -> Iterator[Sequence[Sent | Failed]]:
        try:
            with refusals():
                answer = self._client.send_message_batch(
                    QueueUrl=destination.url, Entries=[entry.request for entry in batch]
                )
        except Undeliverable as why:
            if len(batch) == 1:
                yield [Failed(batch[0].item, why)]
                return
            # One bad message can fail the whole call.
            for entry in batch:
                yield from self._send_batch(destination, [entry], sent_in_group)
            return

        unanswered = {entry.request["Id"]: entry for entry in batch}
        answers: list[Sent | Failed] = []
        for success in answer.get("Successful", []):
            entry = unanswered.pop(success["Id"])
            # A FIFO message's retries start only once those before it have used up theirs.
            turns = 1
            if entry.fifo_group:
                sent_in_group[entry.fifo_group] += 1
                turns = min(sent_in_group[entry.fifo_group], _MAX_TURNS_WATCHED)
            receives = destination.most_receives * turns
            time_to_fail = destination.delay + destination.visibility * receives
            # A message keeps its id when SQS moves it to a dead-letter queue.
            id = "" if entry.is_stamped else success["MessageId"]
            answers.append(Sent(entry.item, destination.url, time_to_fail, unstamped_id=id))
        for failure in answer.get("Failed", []):
            if failure["SenderFault"] and not is_busy(failure["Code"]):
                refusal = Undeliverable(failure["Code"], failure.get("Message", ""))
                answers.append(Failed(unanswered.pop(failure["Id"]).item, refusal))
        yield answers
        if unanswered:
            # Stop here, so that nothing overtakes them.
            raise BrokerOutage("SQS failed part of a batch")


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    """One message of a FIFO group at a time: of two in a batch, the first alone might fail."""
    while entries:
        batch: list[Entry] = []
        later: list[Entry] = []
        groups_seen: set[str] = set()
        size = 0
        for entry in entries:
            fits = len(batch) < _BATCH_ENTRIES and size + entry.size <= _BATCH_BYTES
            if not batch or (fits and entry.fifo_group not in groups_seen):
                batch.append(entry)
                size += entry.size
            else:
                later.append(entry)
            if entry.fifo_group:
                groups_seen.add(entry.fifo_group)
        yield batch
        entries = later
