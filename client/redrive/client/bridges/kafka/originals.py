"""Reads the record that failed from its own topic, where the dead copy cannot be trusted for it.

Kafka Streams may drop a record's headers, and our stamp with them. Spring and Quarkus serialize a
value again, so that it may no longer match its stamp. Each names the offset that failed.
"""

from confluent_kafka import Consumer, KafkaError, TopicPartition

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal, log
from redrive.client.bridges.kafka.cluster import TIMEOUT, Clients, Cluster, record_of
from redrive.client.bridges.kafka.records import TOPIC, Record

SETTINGS = {
    "auto.offset.reset": "error",
    "isolation.level": "read_uncommitted",
    # A seek waits for the fetch that is under way.
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "queued.min.messages": 1_000,
}

_READ_ON_FOR = 1_000
_NOT_THERE = (KafkaError._PARTITION_EOF, KafkaError._AUTO_OFFSET_RESET)


class Originals:
    def __init__(self, clients: Clients, cluster: Cluster, consumer: Consumer) -> None:
        """The consumer is only ever assigned a partition: it joins no group and commits nothing."""
        self._clients, self._cluster, self._consumer = clients, cluster, consumer
        self._next: tuple[str, int, int] | None = None
        self._warned = False

    def find(self, dead: Record) -> Record | None:
        """None if the dead copy will do, or if the record at that offset is another."""
        failure = dead.failure
        if dead.stamp:
            needed = not stamps.from_kafka(failure.topic, dead.headers, dead.key, dead.value)
        else:
            needed = failure.may_drop_headers and not dead.own_headers
        known = failure.partition is not None and failure.offset is not None
        if not (needed and known and TOPIC.fullmatch(failure.topic)):
            return None
        try:
            found = self._read(failure.topic, failure.partition or 0, failure.offset or 0)
        except BrokerRefusal as refusal:
            if not self._warned:
                log.warning("a letter that fails again may pass for a new one: %r", str(refusal))
            self._warned = True
            return None
        if found and (found.stamp == dead.stamp if dead.stamp else found.identity == dead.identity):
            return found
        return None

    def rest(self) -> None:
        """Stops fetching a topic that may be busy."""
        if self._next:
            self._consumer.unassign()
            self._next = None

    def _read(self, topic: str, partition: int, offset: int) -> Record | None:
        at = self._next
        reading_on = at and at[:2] == (topic, partition) and 0 <= offset - at[2] < _READ_ON_FOR
        if not reading_on:
            self.rest()
            if partition >= self._cluster.topic(topic).partitions:
                return None
            self._consumer.assign([TopicPartition(topic, partition, offset)])
            self._next = topic, partition, offset
        while (message := self._consumer.poll(TIMEOUT)) is not None:
            if error := message.error():
                self.rest()
                if error.code() in _NOT_THERE:
                    # An end that was fetched earlier may be out of date.
                    return self._read(topic, partition, offset) if reading_on else None
                raise self._clients.problem(f"cannot read {topic!r}", error)
            if (reached := message.offset() or 0) >= offset:
                self._next = topic, partition, reached + 1
                return record_of(message) if reached == offset else None
        raise BrokerOutage(f"cannot read {topic!r}: it does not answer")
