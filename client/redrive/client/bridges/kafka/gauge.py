"""Reads how far a consumer group has got in a partition, without joining it."""

import re

from redrive.client.bridges.broker import BrokerRefusal, Position
from redrive.client.bridges.kafka.cluster import Cluster

_PLACE = re.compile(r"([\w.-]+)\[(\d{1,9})\](?: in group (.+))?", re.ASCII)


def place_of(topic: str, partition: int, group: str) -> str:
    return f"{topic}[{partition}]" + (f" in group {group}" if group else "")


class KafkaGauge:
    def __init__(self, cluster: Cluster, consumer_group: str) -> None:
        self._cluster, self._consumer_group = cluster, consumer_group

    def measure(self, place: str) -> Position:
        if not (parts := _PLACE.fullmatch(place)):
            raise BrokerRefusal("it is not a partition in Kafka")
        topic, partition, group = parts[1], int(parts[2]), self._consumer_group or parts[3]
        if not group:
            raise BrokerRefusal("no header names its group; run the bridge with --consumer-group")
        # First, so that a topic which is gone is a refusal and not a wait for its leader.
        if partition >= self._cluster.topic(topic).partitions:
            raise BrokerRefusal("the topic no longer has that partition")
        [committed] = self._cluster.committed(group, topic, [partition])
        end = self._cluster.ends(topic, [partition])[partition]
        # An offset past the end is from a topic that has since been made again.
        reached = committed.offset if 0 <= committed.offset <= end else 0
        return Position(reached, end, self._members(group) if reached < end else None)

    def _members(self, group: str) -> int | None:
        try:
            return self._cluster.members(group)
        except BrokerRefusal:
            return None
