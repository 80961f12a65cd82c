"""Finds a queue's type, which no AMQP method tells."""

from pika.exceptions import ChannelClosedByBroker

from redrive.client.bridges.rabbitmq.blocking import Channel, Connection
from redrive.client.bridges.rabbitmq.properties import as_text

_PRECONDITION_FAILED = 406
_FIRST_WITH_STREAMS = [3, 9]


def queue_type(connection: Connection, queue: str) -> str:
    """One of "stream", "classic" and "other". It takes no message.

    Only a stream accepts a consumer that names an offset, and the refusal names the type.
    """
    version = as_text((connection.raw.server_properties or {}).get("version", ""))
    if [int(part) for part in version.split(".")[:2] if part.isdecimal()] < _FIRST_WITH_STREAMS:
        return "other"
    channel = Channel(connection)
    channel.call(channel.raw.basic_qos, prefetch_count=1)
    offset = {"x-stream-offset": "next"}
    try:
        channel.call(channel.raw.basic_consume, queue, lambda *_: None, arguments=offset)
    except ChannelClosedByBroker as closed:
        if closed.reply_code != _PRECONDITION_FAILED:
            raise
        return "classic" if as_text(closed.reply_text).endswith("_classic_queue") else "other"
    return "stream"
