"""Uniquely named topics, with a consumer that dead-letters as Spring Kafka does.

They are in librdkafka's mock, or in the cluster at REDRIVE_TEST_KAFKA_URL (HOST:PORT, plain text).
"""

import os
import secrets
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from redrive.client.bridges.kafka.broker import Kafka
from tests.bridges.kafka_mock import MockCluster
from tests.bridges.sites import HEADERS, Site
from tests.support.waiting import eventually

PARTITIONS = 3


def spring_headers(message, group):
    return [
        *(message.headers() or []),
        ("kafka_dlt-exception-fqcn", b"com.acme.OutOfStockException"),
        ("kafka_dlt-exception-message", b"none left"),
        ("kafka_dlt-original-topic", message.topic().encode()),
        ("kafka_dlt-original-partition", message.partition().to_bytes(4)),
        ("kafka_dlt-original-offset", message.offset().to_bytes(8)),
        ("kafka_dlt-original-consumer-group", group.encode()),
    ]


class RealCluster:
    def __init__(self, address):
        self.address = address
        self._admin = AdminClient({"bootstrap.servers": address})

    def create(self, topic, partitions):
        self._admin.create_topics([NewTopic(topic, partitions)])[topic].result()
        eventually(lambda: topic in self._admin.list_topics(timeout=30).topics)

    def delete(self, topic):
        self._admin.delete_topics([topic])[topic].result()
        eventually(lambda: topic not in self._admin.list_topics(timeout=30).topics)

    def answer(self, *_):
        pytest.skip("only the mock cluster takes faults")

    cut_off_bridges = refuse = answer

    def mend(self):
        pass


class KafkaSite(Site):
    kinds = ("kafka",)
    has_unique_ids = True

    def __init__(self, kind, shared):
        real = os.environ.get("REDRIVE_TEST_KAFKA_URL")
        self.cluster = RealCluster(real) if real else shared(MockCluster)
        self.is_real = self.sees_consumers = bool(real)
        self.prefix = f"redrive-test-{secrets.token_hex(6)}."
        self.group, self.bridge_group = self.prefix + "shop", self.prefix + "bridge"
        self.properties = {
            "bootstrap.servers": self.cluster.address,
            # The mock's rebalance takes a second less than this. A broker allows no less than 6 s.
            "session.timeout.ms": "6000" if real else "1300",
            "heartbeat.interval.ms": "100",
            "fetch.wait.max.ms": "20",
        }
        self._topics = []

    def __enter__(self):
        self.work, self.source = self.topic("work"), self.topic("dlt")
        self.topic("dlt.refused", 1)
        self.producer = self.new_producer()
        self._folder = tempfile.TemporaryDirectory()
        self._consumer = self._new_consumer(self.group)
        self._bridges = self._new_consumer(self.bridge_group)
        self._consuming = False
        return self

    def __exit__(self, *exception):
        self.cluster.mend()
        self._consumer.close()
        self._bridges.close()
        del self.producer
        self._folder.cleanup()
        for topic in self._topics:
            self.cluster.delete(topic)

    def topic(self, name, partitions=PARTITIONS):
        self._topics.append(self.prefix + name)
        self.cluster.create(self.prefix + name, partitions)
        return self.prefix + name

    def new_producer(self, **more):
        settings = {"message.max.bytes": 10**7, "compression.type": "gzip", "linger.ms": 0}
        return Producer(self._settings | settings | {"max.in.flight": 1} | more)

    def write(self, topic, value, key=None, headers=(), partition=-1):
        self.producer.produce(topic, value, key, partition, headers=list(headers))
        assert self.producer.flush(30) == 0

    def receive(self, number):
        """The next records of the work topic, which the application's group then commits."""
        if not self._consuming:
            self._consumer.assign(self._partitions(self.work, 0))
            self._consuming = True
        received = self._consumer.consume(number, 60)
        assert len(received) == number and not any(each.error() for each in received)
        self._consumer.commit(asynchronous=False)
        return received

    def records(self, topic):
        """All that the topic holds, partition by partition."""
        with closing(self._new_consumer(self.prefix + "reader")) as reader:
            number = self._lag(reader, topic)
            reader.assign(self._partitions(topic, 0))
            found = reader.consume(number, 60) if number else []
        return sorted(found, key=lambda each: (each.partition(), each.offset()))

    def broker(self, *sources, **options):
        return Kafka(self.properties, sources or [self.source], self.bridge_group, **options)

    def arguments(self):
        path = Path(self._folder.name, "client.properties")
        path.write_text("".join(f"{name}={value}\n" for name, value in self.properties.items()))
        where = ["--from", self.source, "--to-original", "--group", self.bridge_group]
        return ["kafka", "--properties", str(path), *where]

    def put(self, body, headers, queue):
        self.write(queue, body, body[:20], headers.items())

    def produce(self, bodies, headers=HEADERS):
        for body in bodies:
            self.producer.produce(self.work, body, body, headers=headers)
        assert self.producer.flush(60) == 0

    def take(self, number):
        return [
            (each.value(), {name: value.decode() for name, value in each.headers()})
            for each in self.receive(number)
        ]

    def fail(self, number, headers=spring_headers):
        for each in self.receive(number):
            dead = headers(each, self.group)
            self.producer.produce(
                self.source, each.value(), each.key(), each.partition(), headers=dead
            )
        assert self.producer.flush(60) == 0

    def waiting(self):
        return self._lag(self._consumer, self.work)

    def unread(self):
        return self._lag(self._bridges, self.source)

    def refused(self):
        return self._lag(self._consumer, f"{self.source}.refused")

    def forget_dead_bridges(self):
        """A new group with the same offsets has no dead member. `full_size` waits for one."""
        with closing(self._bridges) as old:
            offsets = [e for e in old.committed(self._partitions(self.source), 30) if e.offset >= 0]
        self.bridge_group += "-next"
        self._bridges = self._new_consumer(self.bridge_group)
        if offsets:
            self._bridges.commit(offsets=offsets, asynchronous=False)

    def go_down(self):
        self.cluster.cut_off_bridges()

    def come_back(self):
        self.cluster.mend()

    @property
    def _settings(self):
        return {"bootstrap.servers": self.cluster.address, "log_level": 0}

    def _new_consumer(self, group):
        settings = {"group.id": group, "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return Consumer(self._settings | settings)

    def _partitions(self, topic, *offset):
        numbers = self.producer.list_topics(topic, 30).topics[topic].partitions
        return [TopicPartition(topic, number, *offset) for number in numbers]

    def _lag(self, consumer, topic):
        """Asks until it is answered: a cut drops the site's connections too."""

        def lag():
            with suppress(KafkaException):
                ends = lambda each: consumer.get_watermark_offsets(each, 30)[1]  # noqa: E731
                committed = consumer.committed(self._partitions(topic), 30)
                return [sum(ends(each) - max(each.offset, 0) for each in committed)]

        return eventually(lag)[0]
