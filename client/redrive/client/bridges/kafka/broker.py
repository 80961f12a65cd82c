"""Kafka, as the core sees a broker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from redrive.client.bridges.broker import BrokerRefusal, Envelope, Restored
from redrive.client.bridges.kafka import originals, receiver
from redrive.client.bridges.kafka.cluster import Clients, Cluster, LoginFailed
from redrive.client.bridges.kafka.gauge import KafkaGauge
from redrive.client.bridges.kafka.order import StuckKeys
from redrive.client.bridges.kafka.properties import Properties
from redrive.client.bridges.kafka.records import TOPIC, restore
from redrive.client.bridges.kafka.sender import KafkaSender
from redrive.client.bridges.kafka.turn import Turn
from redrive.client.values.delivery import Delivery


class Kafka:
    name = "kafka"
    ordered = True
    needs_confirmation = False

    def __init__(
        self,
        properties: Properties,
        sources: Sequence[str],
        group: str,
        *,
        consumer_group: str = "",
        named_topic: str = "",
    ) -> None:
        """Raises ValueError for settings that cannot work.

        Args:
            group: The bridges' own consumer group.
            consumer_group: The application's, whose offsets are the evidence. By default a
                letter's headers say.
            named_topic: A destination that a person chose, which may be internal or compacted.
        """
        if group == consumer_group:
            raise ValueError("--group must be the bridge's own, and not that of your consumers")
        for source in sources:
            self.queue_name(source)
            self.queue_name(source + receiver.REFUSED_SUFFIX)
        self.sources = sources
        self._clients = Clients(properties)
        self._group, self._consumer_group, self._named_topic = group, consumer_group, named_topic
        self._turn, self._stuck = Turn(), StuckKeys()

    def queue_name(self, address: str) -> str:
        if not TOPIC.fullmatch(address):
            rule = "up to 249 letters, digits, dots, dashes and underscores"
            raise ValueError(f"{address!r} is not a topic's name, which has {rule}")
        return address

    def restore(self, delivery: Delivery, envelope: Envelope | None) -> Restored:
        return restore(delivery, envelope)

    @contextmanager
    def open_receiver(self, source: str) -> Iterator[receiver.KafkaReceiver]:
        clients, group = self._clients, self._group
        cluster = Cluster(clients)
        turn = self._turn if source == min(self.sources) else Turn()
        with (
            clients.consumer(group, receiver.SETTINGS) as member,
            clients.consumer(group, originals.SETTINGS) as reader,
        ):
            finder = originals.Originals(clients, cluster, reader)
            try:
                yield receiver.KafkaReceiver(clients, cluster, member, finder, group, source, turn)
            except LoginFailed as failed:
                raise BrokerRefusal(str(failed)) from None  # At the start, this stops the bridge.
            finally:
                turn.end()

    @contextmanager
    def open_sender(self) -> Iterator[KafkaSender]:
        try:
            with self._clients.producer() as producer:
                yield KafkaSender(
                    self._clients,
                    Cluster(self._clients),
                    producer,
                    self._turn,
                    self._stuck,
                    self._named_topic,
                    self._consumer_group,
                )
        finally:
            self._turn.put_down()

    @contextmanager
    def open_gauge(self) -> Iterator[KafkaGauge]:
        yield KafkaGauge(Cluster(self._clients), self._consumer_group)
