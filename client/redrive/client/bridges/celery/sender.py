"""Publishes tasks straight to their queues, so that no other queue of an exchange gets a copy."""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import redis
from amqp import serialization
from amqp.exceptions import AccessRefused, FrameSyntaxError, MessageNacked, PreconditionFailed

from redrive.client.bridges.broker import Failed, Outgoing, Sent, Undeliverable
from redrive.client.bridges.celery import gauge
from redrive.client.bridges.celery.connection import exchange_data
from redrive.client.bridges.celery.seals import Secrets, is_sealed
from redrive.client.bridges.celery.tasks import TaskMessage, changed_body
from redrive.client.integrations.celery import records
from redrive.client.integrations.celery.link import Link, NoSuchQueue

_ROOM_FOR_PROPERTIES = 1100


class CelerySender:
    def __init__(self, link: Link, secrets: Secrets, spools: Sequence[str]) -> None:
        self._link = link
        self._keys = cache(lambda: [secrets.read(link, spool) for spool in spools])
        self._reserved = {spool + end for spool in spools for end in ("", ".key", ".refused")}
        self._redis_layout = {}
        if link.is_redis:
            channel = link.channel
            self._redis_layout = {"sep": channel.sep, "priority_steps": channel.priority_steps}
            # A list under one of these names would break every worker.
            self._reserved |= {
                channel.unacked_key,
                channel.unacked_index_key,
                channel.unacked_mutex_key,
            }

    def send(self, items: Sequence[Outgoing]) -> Iterator[Sequence[Sent | Failed]]:
        for item in items:
            try:
                yield [Sent(item, self._send(item))]
            except Undeliverable as why:
                yield [Failed(item, why)]

    def check_connection(self) -> None:
        if self._link.is_redis:
            self._link.channel.client.ping()
        else:
            exchange_data(self._link)

    def _send(self, item: Outgoing) -> str:
        """Returns the place that holds it."""
        task: TaskMessage = item.content
        if not task.format.is_json and not any(is_sealed(task.format, key) for key in self._keys()):
            raise changed_body()
        place = item.destination
        if self._link.is_redis:
            channel = self._link.channel
            for name, value in (self._redis_layout | task.redis).items():
                setattr(channel, name, value)
            priority = channel._get_message_priority({"properties": task.properties})
            place = channel._q_for_pri(place, priority)
        if not self._reserved.isdisjoint((item.destination, place)):
            raise Undeliverable("Refused", "the destination is not a queue of tasks")
        self._publish(item, task)
        return gauge.place_for(self._link, place)

    def _publish(self, item: Outgoing, task: TaskMessage) -> None:
        format = task.format
        headers = task.headers | {
            records.STAMP_HEADER: item.stamp,
            records.SENT_HEADER: json.dumps({"queue": item.destination, "format": asdict(format)}),
        }
        if format.compression:
            headers["compression"] = format.compression
        try:
            self._check_size(headers)
            self._link.publish(
                item.destination,
                task.body,
                headers=headers,
                content_type=format.content_type,
                content_encoding=format.content_encoding,
                **task.properties,
            )
        except NoSuchQueue:
            raise Undeliverable("Unroutable", f"there is no queue {item.destination!r}") from None
        except MessageNacked:
            raise Undeliverable("Nacked", "the queue did not take it", retryable=True) from None
        except (AccessRefused, PreconditionFailed, redis.exceptions.NoPermissionError) as error:
            raise Undeliverable("Refused", str(error)) from None
        except (FrameSyntaxError, struct.error, ValueError):
            raise Undeliverable("BadEnvelope", "the broker cannot carry its headers") from None
        except redis.ResponseError as error:
            if "WRONGTYPE" not in str(error):
                raise
            raise Undeliverable("Refused", "the destination is not a queue of tasks") from None

    def _check_size(self, headers: dict[str, Any]) -> None:
        """RabbitMQ answers a frame that is too large by closing the connection."""
        if not self._link.is_redis:
            most = self._link.connection.connection.frame_max - _ROOM_FOR_PROPERTIES
            if len(serialization.dumps("F", [headers])) > most:
                raise Undeliverable("TooLarge", f"RabbitMQ takes up to {most} bytes of headers")
