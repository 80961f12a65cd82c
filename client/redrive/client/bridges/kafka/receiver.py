"""Reads a dead-letter topic as a member of the bridges' group, and commits what has been stored."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from redrive.client.bridges.broker import (
    BrokerOutage,
    BrokerRefusal,
    DeadMessage,
    Depth,
    Received,
    SetAside,
    log,
)
from redrive.client.bridges.kafka.cluster import LARGEST_RECORD, Clients, Cluster, record_of
from redrive.client.bridges.kafka.originals import Originals
from redrive.client.bridges.kafka.producing import produce
from redrive.client.bridges.kafka.records import Record, describe
from redrive.client.bridges.kafka.turn import Turn
from redrive.client.calls.retries import Backoff

REFUSED_SUFFIX = ".refused"
SETTINGS = {
    "auto.offset.reset": "earliest",
    "isolation.level": "read_committed",
    "queued.max.messages.kbytes": 16_384,
}

_MOST_RECORDS = 500
_MOST_BYTES = 8 * 2**20
# Kafka gives a member's partitions to another after five minutes without a poll.
_LONGEST_HOLD = 240
_MARK = "redrive topic "
# Follows the mark when a commit is held back, so that every bridge knows what has been stored.
_READ = ", read through "
# Whoever has the partition now reads these records again, and Redrive knows them.
_REBALANCED = {
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError._ASSIGNMENT_LOST,
}


class KafkaReceiver:
    def __init__(
        self,
        clients: Clients,
        cluster: Cluster,
        consumer: Consumer,
        originals: Originals,
        group: str,
        source: str,
        turn: Turn,
    ) -> None:
        self._clients, self._cluster, self._consumer = clients, cluster, consumer
        self._originals, self._group, self._source, self._turn = originals, group, source, turn
        self._topic = cluster.topic(source)
        # Goes with each commit, so that an offset in a deleted topic is never used in a new one.
        self._mark = _MARK + self._topic.id
        self._read_through: dict[int, int] = {}
        # In each partition, the first record that could not be set aside. No commit passes it.
        self._held: dict[int, Record] = {}
        self._try_held_at, self._backoff = 0.0, Backoff(first=0.5, longest=60.0)
        self._took_at = time.monotonic()
        self._awaited: tuple[float, dict[int, int]] | None = None
        consumer.subscribe([source], on_assign=self._assigned, on_revoke=self._revoked)

    def take(self, wait: float) -> list[DeadMessage]:
        self._took_at = time.monotonic()
        with self._clients.doing(f"cannot read {self._source!r}"):
            if self._held and self._took_at >= self._try_held_at:
                self._set_held_aside()
            records = self._poll(wait)
            if not records:
                self._originals.rest()
                self._commit()
            return [describe(record, self._originals.find(record)) for record in records]

    def set_aside(self, message: DeadMessage) -> SetAside:
        record: Record = message.handle
        if held := self._held.get(record.partition):
            return SetAside(f"left at {_where(record)}, behind {_where(held)}", moved=False)
        try:
            return SetAside(self._copy_aside(record), moved=True)
        except BrokerOutage as why:
            self._held[record.partition] = record
            self._try_held_at = time.monotonic() + self._backoff.next_pause()
            where = f"left at {_where(record)}, and no commit will pass it until it can be copied"
            return SetAside(f"{where}: {str(why)!r}", moved=False)

    def acknowledge(self, messages: Sequence[Received]) -> None:
        self._commit()

    def unread(self) -> Depth | None:
        """Other bridges may hold some partitions, so only the group's commits can tell."""
        partitions = range(self._topic.partitions)
        if self._awaited is None:
            self._awaited = time.monotonic(), self._cluster.ends(self._source, partitions)
        noted_at, ends = self._awaited
        for each in self._cluster.committed(self._group, self._source, ends):
            if self._stored_through(each) < ends[each.partition]:
                return None
        self._awaited = None
        return Depth(0, lag=timedelta(seconds=max(self._took_at - noted_at, 0)))

    def check_connection(self) -> None:
        if time.monotonic() - self._took_at > _LONGEST_HOLD:
            raise BrokerOutage("Redrive has been away for longer than records can be held")

    def _set_held_aside(self) -> None:
        """What came after each is read again, so that later refused records need no memory."""
        for partition, record in list(self._held.items()):
            with suppress(BrokerOutage):
                log.info("a record that Redrive refused is now %s", self._copy_aside(record))
                del self._held[partition]
                self._read_through[partition] = record.offset + 1
                self._consumer.seek(TopicPartition(self._source, partition, record.offset + 1))
        self._try_held_at = time.monotonic() + self._backoff.next_pause()

    def _copy_aside(self, record: Record) -> str:
        aside = self._source + REFUSED_SUFFIX
        self._ensure(aside)
        with self._clients.producer() as producer:
            [answer] = produce(producer, [(aside, -1, record)])
        if isinstance(answer, KafkaError):
            raise self._clients.problem(f"topic {aside!r}", answer)
        return f"copied from {_where(record)} to the topic {aside!r}"

    def _ensure(self, aside: str) -> None:
        try:
            self._cluster.topic(aside)
        except BrokerRefusal:
            forever = {"retention.ms": "-1", "max.message.bytes": str(LARGEST_RECORD)}
            self._cluster.create(aside, forever)

    def _poll(self, wait: float) -> list[Record]:
        """One at a time: librdkafka's batch call can lose its place in a rebalance."""
        records: list[Record] = []
        size = 0
        while len(records) < _MOST_RECORDS and size < _MOST_BYTES:
            message = self._consumer.poll(0 if records or self._read_through else wait)
            if message is None:
                break
            partition, offset, error = message.partition(), message.offset(), message.error()
            if error is None:
                records.append(record := record_of(message))
                size += len(message) + sum(len(value or b"") for _, value in record.headers)
                self._read_through[record.partition] = record.offset + 1
            elif error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            elif partition is not None and offset is not None:
                # This is past the markers and aborted records that end a transactional topic.
                self._read_through[partition] = offset
        return records

    def _commit(self) -> None:
        """Every round of reading ends here, so this is also where an outage shows."""
        # librdkafka would go on in a new topic from the old one's offsets, and skip records.
        topic = self._cluster.topic(self._source)
        if topic.id != self._topic.id:
            raise BrokerOutage(f"{self._source!r} was deleted and made again")
        self._topic = topic
        offsets = [
            TopicPartition(self._source, partition, held.offset, f"{self._mark}{_READ}{offset}")
            if (held := self._held.get(partition))
            else TopicPartition(self._source, partition, offset, self._mark)
            for partition, offset in self._read_through.items()
        ]
        if not offsets:
            return
        try:
            answers = self._consumer.commit(offsets=offsets, asynchronous=False)
            errors = [each.error for each in answers if each.error]
        except KafkaException as failed:
            errors = [failed.args[0]]
        for error in errors:
            if error.code() not in _REBALANCED:
                raise self._clients.problem(f"cannot commit in {self._source!r}", error)
        self._read_through.clear()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        numbers = [each.partition for each in partitions]
        starts = self._cluster.committed(self._group, self._source, numbers) if numbers else []
        stale = {each.partition for each in starts if self._is_stale(each)}
        for each in partitions:
            if each.partition in stale:
                each.offset = OFFSET_BEGINNING
        consumer.assign(partitions)
        if 0 in numbers:
            self._turn.begin()

    def _revoked(self, *_: object) -> None:
        self._read_through.clear()  # A late commit could set the next owner back.
        self._held.clear()
        self._turn.end()

    def _is_stale(self, committed: TopicPartition) -> bool:
        mark = (committed.metadata or "").partition(_READ)[0]
        return mark.startswith(_MARK) and mark != self._mark

    def _stored_through(self, committed: TopicPartition) -> int:
        if self._is_stale(committed):
            return 0
        read = (committed.metadata or "").partition(_READ)[2]
        return int(read) if read.isdecimal() else max(committed.offset, 0)


def _where(record: Record) -> str:
    return f"{record.topic}[{record.partition}]@{record.offset}"
