"""Sends letters to their topics, each key's in the order that they were moved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from confluent_kafka import KafkaError, Producer

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import (
    BrokerOutage,
    BrokerRefusal,
    Failed,
    Outgoing,
    Sent,
    Standby,
    Undeliverable,
    log,
)
from redrive.client.bridges.kafka.cluster import Clients, Cluster
from redrive.client.bridges.kafka.gauge import place_of
from redrive.client.bridges.kafka.order import StuckKeys, rounds
from redrive.client.bridges.kafka.producing import produce
from redrive.client.bridges.kafka.records import Record, Resend
from redrive.client.bridges.kafka.turn import Turn

# The broker's and Schema Registry's, then those of Streams, Connect, MirrorMaker and this bridge.
_INTERNAL = re.compile(
    r"_.*|.*-(changelog|repartition)"
    r"|(.*[-_.])?connect([-_.].*)?[-_.](configs?|offsets?|status(es)?)"
    r"|(mm2-.*|.*\.checkpoints)\.internal|.*\.refused"
)
# Any other error is the cluster's, and costs a letter nothing.
_LETTERS_FAULT = {
    KafkaError.MSG_SIZE_TOO_LARGE: "RecordTooLarge",
    KafkaError.RECORD_LIST_TOO_LARGE: "RecordTooLarge",
    KafkaError.INVALID_RECORD: "RecordRejected",
    KafkaError.POLICY_VIOLATION: "RecordRejected",
    KafkaError.TOPIC_EXCEPTION: "TopicRefused",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "TopicRefused",
}


class KafkaSender:
    def __init__(
        self,
        clients: Clients,
        cluster: Cluster,
        producer: Producer,
        turn: Turn,
        stuck: StuckKeys,
        named_topic: str,
        consumer_group: str,
    ) -> None:
        """`named_topic` was chosen by a person. Any other comes from a header."""
        self._clients, self._cluster, self._producer = clients, cluster, producer
        self._turn, self._stuck = turn, stuck
        self._named_topic, self._consumer_group = named_topic, consumer_group
        self._announced: set[str] = set()

    def check_connection(self) -> None:
        if not self._turn.use():
            raise Standby

    def send(self, items: Sequence[Outgoing]) -> Iterator[list[Sent | Failed]]:
        partitions: dict[str, int] = {}
        for topic in {item.destination for item in items}:
            try:
                partitions[topic] = self._check(topic)
            except Undeliverable as why:
                refused = [item for item in items if item.destination == topic]
                for item in refused:
                    self._stuck.refused(item)
                yield [Failed(item, why) for item in refused]
        for together in rounds([item for item in items if item.destination in partitions]):
            if not self._turn.is_ours:
                return
            free = []
            for item in together:
                try:
                    self._stuck.check(item)
                    free.append(item)
                except Undeliverable as why:
                    yield [Failed(item, why)]
            yield from self._send(free, partitions)

    def _check(self, topic: str) -> int:
        """Gives its number of partitions. Raises Undeliverable."""
        from_header = topic != self._named_topic
        if from_header and _INTERNAL.fullmatch(topic):
            raise _unsafe(f"{topic!r} is an internal topic")
        try:
            partitions = self._cluster.topic(topic).partitions
        except BrokerRefusal as refusal:
            raise Undeliverable("TopicRefused", str(refusal)) from None
        doubt = ""
        try:
            if from_header and self._cluster.is_compacted(topic):
                raise _unsafe(f"{topic!r} is compacted, so this could replace a newer value")
        except BrokerRefusal as refusal:
            doubt = f", which may be compacted: {str(refusal)!r}"
        if topic not in self._announced:
            log.info("sending letters to %r%s", topic, doubt)
            self._announced.add(topic)
        return partitions

    def _send(
        self, items: Sequence[Outgoing], partitions: dict[str, int]
    ) -> Iterator[list[Sent | Failed]]:
        answers = produce(self._producer, [_addressed(item, partitions) for item in items])
        answered = list(zip(items, answers, strict=True))
        yield [self._sent(item, answer) for item, answer in answered if isinstance(answer, int)]
        for item, error in answered:
            if isinstance(error, int):
                continue
            reason = f"topic {item.destination!r}: {self._clients.text(error)}"
            if error.code() not in _LETTERS_FAULT:
                raise BrokerOutage(reason)
            if len(items) > 1:
                # A broker refuses a whole batch for one of its records.
                yield from self._send([item], partitions)
            else:
                self._stuck.refused(item)
                yield [Failed(item, Undeliverable(_LETTERS_FAULT[error.code()], reason))]

    def _sent(self, item: Outgoing, partition: int) -> Sent:
        resend: Resend = item.content
        its_own = resend.group if item.destination == resend.record.topic else ""
        place = place_of(item.destination, partition, self._consumer_group or its_own)
        return Sent(item, place, resend.time_to_fail)


def _addressed(item: Outgoing, partitions: dict[str, int]) -> tuple[str, int, Record]:
    """Its own partition is right whichever partitioner its producer had."""
    record: Record = item.content.record
    stays = item.destination == record.topic and 0 <= record.partition < partitions[record.topic]
    stamped = replace(record, headers=[*record.own_headers, (stamps.HEADER, item.stamp.encode())])
    return item.destination, record.partition if stays else -1, stamped


def _unsafe(why: str) -> Undeliverable:
    return Undeliverable("UnsafeDestination", f"{why}; to send there, name it with --to")
