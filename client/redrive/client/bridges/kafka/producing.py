"""Writes records, and waits for the broker's word on each."""

from collections.abc import Sequence
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from redrive.client.bridges.kafka.cluster import TIMEOUT
from redrive.client.bridges.kafka.records import Record


def produce(producer: Producer, sends: Sequence[tuple[str, int, Record]]) -> list[int | KafkaError]:
    """Takes a topic, a partition or -1, and a record. Gives the partition that holds each."""
    answers: list[int | KafkaError] = [KafkaError(KafkaError._MSG_TIMED_OUT)] * len(sends)

    def answered(index: int, error: KafkaError | None, message: Message) -> None:
        answers[index] = error or message.partition() or 0

    for index, (topic, partition, record) in enumerate(sends):
        try:
            producer.produce(
                topic,
                record.value,
                record.key,
                partition,
                headers=list(record.headers),
                on_delivery=partial(answered, index),
            )
        except KafkaException as error:
            answers[index] = error.args[0]
    producer.flush(2 * TIMEOUT)
    return list(answers)
