"""Counts the tasks that wait in a queue."""

from urllib.parse import quote, unquote

import redis
from amqp.exceptions import AccessRefused, NotFound

from redrive.client.bridges.broker import BrokerRefusal, Depth
from redrive.client.bridges.celery.connection import RedisKeys, exchange_data
from redrive.client.integrations.celery.link import Link


def place_for(link: Link, name: str) -> str:
    """The name of a priority's list in Redis has control characters."""
    return quote(name, safe=":") if link.is_redis else name


class CeleryGauge:
    def __init__(self, link: Link) -> None:
        self._link = link

    def measure(self, place: str) -> Depth:
        try:
            if self._link.is_redis:
                keys = RedisKeys(self._link)
                return Depth(keys.client.llen(keys[unquote(place)]))
            exchange_data(self._link)
            with self._link.connection.channel() as channel:
                counts = channel.queue_declare(place, passive=True)
        except (AccessRefused, NotFound, redis.ResponseError) as error:
            raise BrokerRefusal(str(error)) from None
        return Depth(counts.message_count, counts.consumer_count)
