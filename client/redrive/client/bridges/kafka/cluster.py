"""Makes clients for one cluster, and asks it about topics and offsets."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec

from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal
from redrive.client.bridges.kafka.dialects import Header
from redrive.client.bridges.kafka.properties import Properties, secrets_in
from redrive.client.bridges.kafka.records import Record

Answer = TypeVar("Answer")

TIMEOUT = 10.0
LARGEST_RECORD = 100_000_000

_REFUSALS = {
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.TOPIC_ALREADY_EXISTS,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_ID_NOT_FOUND,
    KafkaError.INVALID_GROUP_ID,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_REQUEST,
    KafkaError.POLICY_VIOLATION,
    KafkaError._UNSUPPORTED_FEATURE,
}
_LOGIN = {KafkaError._AUTHENTICATION, KafkaError._SSL}
_HOPELESS = {KafkaError._ALL_BROKERS_DOWN, *_LOGIN}
# An error may be old news, such as an idle connection that was closed, so an answer gets this long.
_PATIENCE = 0.5
# librdkafka's own log can quote settings. Its errors come to `error_cb` as well.
_SILENCE = logging.Logger("librdkafka", logging.CRITICAL + 1)


class LoginFailed(BrokerOutage):
    """SASL or TLS failed. It is no refusal, which would be blamed on a topic and its letters."""


@dataclass(frozen=True, slots=True)
class Topic:
    id: str
    partitions: int


class Clients:
    def __init__(self, properties: Properties) -> None:
        """Raises ValueError for settings that librdkafka refuses."""
        self._secrets = secrets_in(properties)
        self._settings: dict[str, Any] = {
            "client.id": "redrive-bridge",
            "socket.timeout.ms": int(TIMEOUT * 1000),
            **properties,
        }
        self._settings |= {"logger": _SILENCE, "log_level": 0, "allow.auto.create.topics": False}
        try:
            Producer(self._settings | {"bootstrap.servers": None})
        except KafkaException as error:
            raise ValueError(self.text(error.args[0])) from None

    def text(self, error: KafkaError) -> str:
        text = error.str()
        for secret in self._secrets:
            text = text.replace(secret, "(hidden)")
        return text

    def problem(self, what: str, error: KafkaError) -> BrokerOutage:
        sort = BrokerRefusal if error.code() in _REFUSALS else BrokerOutage
        return sort(f"{what}: {self.text(error)}")

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self.problem(what, error.args[0]) from None

    def admin(self, **callbacks: Any) -> AdminClient:
        with self.doing("cannot connect to Kafka"):
            return AdminClient(self._settings | callbacks)

    @contextmanager
    def consumer(self, group: str, settings: dict[str, Any]) -> Iterator[Consumer]:
        fixed = {
            "group.id": group,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
        }
        with self.doing("cannot connect to Kafka"):
            consumer = Consumer(self._settings | fixed | settings)
        try:
            yield consumer
        finally:
            with self.doing("cannot leave the consumer group"):
                consumer.close()

    @contextmanager
    def producer(self) -> Iterator[Producer]:
        fixed = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",  # Java's. librdkafka's default hashes differently.
            "linger.ms": 1,
            "message.timeout.ms": int(TIMEOUT * 1000),
            "message.max.bytes": LARGEST_RECORD,
        }
        # A topic's limit is on compressed bytes, so a large record may have fitted only that way.
        settings = {"compression.type": "gzip"} | self._settings | fixed
        with self.doing("cannot connect to Kafka"):
            producer = Producer(settings)
        try:
            yield producer
        finally:
            # What is still queued has been given back, and must not follow later letters.
            producer.purge()
            producer.poll(0)


class Cluster:
    """Each method raises `BrokerRefusal` if the answer is no, and `BrokerOutage` if none comes."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._errors: list[KafkaError] = []
        self._admin = clients.admin(error_cb=self._errors.append)

    def topic(self, name: str) -> Topic:
        asked = self._admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT)
        topic = self._answer(f"topic {name!r}", asked[name])
        return Topic(str(topic.topic_id), len(topic.partitions))

    def is_compacted(self, topic: str) -> bool:
        resource = ConfigResource("topic", topic)
        asked = self._admin.describe_configs([resource], request_timeout=TIMEOUT)
        policy = self._answer(f"the settings of {topic!r}", asked[resource]).get("cleanup.policy")
        return policy is not None and "compact" in (policy.value or "")

    def create(self, topic: str, settings: dict[str, str]) -> None:
        asked = self._admin.create_topics(
            [NewTopic(topic, 1, config=settings)], request_timeout=TIMEOUT
        )
        self._answer(f"cannot create {topic!r}", asked[topic])

    def ends(self, topic: str, partitions: Iterable[int]) -> dict[int, int]:
        """Past every record, even those behind a transaction that is still open."""
        asked = self._admin.list_offsets(
            {TopicPartition(topic, each): OffsetSpec.latest() for each in partitions},
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
            request_timeout=TIMEOUT,
        )
        return {
            place.partition: self._answer(f"topic {topic!r}", end).offset
            for place, end in asked.items()
        }

    def committed(self, group: str, topic: str, partitions: Iterable[int]) -> list[TopicPartition]:
        """It does not join the group. An offset is negative where the group has none."""
        what = f"the offsets of group {group!r}"
        request = ConsumerGroupTopicPartitions(
            group, [TopicPartition(topic, p) for p in partitions]
        )
        asked = self._admin.list_consumer_group_offsets([request], request_timeout=TIMEOUT)
        offsets: list[TopicPartition] = self._answer(what, asked[group]).topic_partitions
        for each in offsets:
            if each.error:
                raise self._clients.problem(what, each.error)
        return offsets

    def members(self, group: str) -> int:
        asked = self._admin.describe_consumer_groups([group], request_timeout=TIMEOUT)
        return len(self._answer(f"group {group!r}", asked[group]).members)

    def _answer(self, what: str, future: Future[Answer]) -> Answer:
        """A request only times out. Why it did is among the errors of the connections."""
        while not wait([future], _PATIENCE).done:
            self._admin.poll(0)
            if any(error.code() in _HOPELESS for error in self._errors):
                raise self._unreachable()
        self._admin.poll(0)
        error = future.exception()
        if isinstance(error, KafkaException) and error.args[0].code() == KafkaError._TIMED_OUT:
            raise self._unreachable()
        self._errors.clear()
        with self._clients.doing(what):
            return future.result()

    def _unreachable(self) -> BrokerOutage:
        logins = [error for error in self._errors if error.code() in _LOGIN]
        errors = logins or self._errors
        # Without its timings, so that one outage is logged once.
        cause = self._clients.text(errors[0]).partition(" (after ")[0] if errors else "no answer"
        return (LoginFailed if logins else BrokerOutage)(f"cannot connect to Kafka: {cause}")


def record_of(message: Message) -> Record:
    try:
        flaw, headers = "", cast(list[Header], message.headers() or [])
    except (UnicodeError, SystemError):
        headers = []
        flaw = "a header's name is not UTF-8, so the record's headers could not be read"
    return Record(
        key=message.key(),
        value=message.value(),
        headers=headers,
        topic=message.topic() or "",
        partition=message.partition() or 0,
        offset=message.offset() or 0,
        timestamp=message.timestamp()[1],
        flaw=flaw,
    )
