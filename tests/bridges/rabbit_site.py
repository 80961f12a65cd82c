"""Uniquely named queues in a real RabbitMQ, with a plain pika producer and consumer."""

import secrets
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from urllib.parse import urlsplit

import pika

from redrive.client.bridges.rabbitmq import RabbitMQ
from redrive.client.bridges.rabbitmq.properties import keep_received_bytes
from tests.bridges.sites import Site
from tests.support.databases import service_url
from tests.support.proxy import Proxy


class RabbitSite(Site):
    kinds = ("quorum",)
    variants = ("classic",)

    def __init__(self, kind, shared):
        self.url = service_url("REDRIVE_TEST_RABBITMQ_URL")
        self.queue_type = kind
        self.prefix = f"redrive-test-{secrets.token_hex(6)}."
        self._queues, self._exchanges = [], []

    def __enter__(self):
        keep_received_bytes()
        parameters = pika.URLParameters(self.url)
        self.connection = pika.Connection(parameters)
        self.channel = self.connection.channel()
        self._confirms = SimpleQueue()
        self.channel.confirm_delivery(self._confirms.put)
        self.proxy = Proxy(parameters.host, parameters.port).__enter__()
        self.source = self.dlq = self.declare("dlq", dead_letter_to=None)
        self.refused_queue = f"{self.dlq}.refused"
        self._queues.append(self.refused_queue)
        self.work = self.declare("work")
        return self

    def __exit__(self, *exception):
        self.proxy.__exit__()
        channel = self.connection.channel()
        for queue in self._queues:
            channel.queue_delete(queue)
        for exchange in self._exchanges:
            channel.exchange_delete(exchange)
        self.connection.close()
        self.connection._connection.ioloop.close()  # pika leaves its wake-up sockets open.

    def declare(self, name, dead_letter_to="dlq", **arguments):
        arguments = {f"x-{key.replace('_', '-')}": value for key, value in arguments.items()}
        arguments.setdefault("x-queue-type", self.queue_type)
        if dead_letter_to:
            arguments["x-dead-letter-exchange"] = ""
            arguments["x-dead-letter-routing-key"] = self.prefix + dead_letter_to
        self._queues.append(self.prefix + name)
        self.channel.queue_declare(self.prefix + name, durable=True, arguments=arguments)
        return self.prefix + name

    def exchange(self, name, exchange_type, bindings):
        self._exchanges.append(self.prefix + name)
        self.channel.exchange_declare(self.prefix + name, exchange_type)
        for queue, key in bindings.items():
            self.channel.queue_bind(queue, self.prefix + name, key)
        return self.prefix + name

    def url_at(self, address):
        parts = urlsplit(self.url)
        return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@{address}").geturl()

    @property
    def proxied_url(self):
        return self.url_at(f"127.0.0.1:{self.proxy.port}")

    def broker(self, *sources):
        return RabbitMQ(self.proxied_url, sources or [self.dlq])

    def arguments(self):
        return ["rabbitmq", "--url", self.proxied_url, "--from", self.dlq]

    def publish(self, body, queue=None, exchange="", properties=None, **fields):
        properties = properties or pika.BasicProperties(delivery_mode=2, **fields)
        self.channel.basic_publish(exchange, queue or self.work, body, properties)
        assert isinstance(self._confirms.get(timeout=30).method, pika.spec.Basic.Ack)

    def receive(self, number, queue=None, reject=False):
        """Each as (method, properties, body)."""
        arriving, received = SimpleQueue(), []
        prefetch = min(number, 500)
        self.channel.basic_qos(prefetch_count=prefetch)
        consumer = self.channel.basic_consume(
            queue or self.work, lambda _, *delivery: arriving.put(delivery)
        )
        answer = (
            partial(self.channel.basic_reject, requeue=False) if reject else self.channel.basic_ack
        )
        while len(received) < number:
            received.append(arriving.get(timeout=30))
            # The last are answered after the cancel, or more would come and be held unseen.
            if len(received) <= number - prefetch:
                answer(received[-1][0].delivery_tag)
        self.channel.basic_cancel(consumer)
        for method, _, _ in received[number - prefetch :]:
            answer(method.delivery_tag)
        return received

    @contextmanager
    def consumer(self, prefetch, handle=lambda *delivery: None):
        """Yields its channel. By default it keeps what it takes, until it stops."""
        channel = self.connection.channel()
        channel.basic_qos(prefetch_count=prefetch)
        channel.basic_consume(self.work, handle)
        try:
            yield channel
        finally:
            channel.close()

    def depth(self, queue=None):
        return self.channel.queue_declare(queue or self.work, passive=True).method.message_count

    def put(self, body, headers, queue):
        self.publish(body, queue, headers=headers)

    def take(self, number):
        received = self.receive(number)
        for method, properties, _ in received:
            properties.headers.pop("x-delivery-count", None)
            assert (method.routing_key, properties.delivery_mode) == (self.work, 2)
        return [(body, properties.headers) for _, properties, body in received]

    def fail(self, number):
        self.receive(number, reject=True)

    def waiting(self):
        return self.depth()

    def unread(self):
        """A message in a bridge's hands is not counted."""
        return self.depth(self.dlq)

    def refused(self):
        self.channel.queue_declare(self.refused_queue, durable=True)
        return self.depth(self.refused_queue)

    def delete_work_queue(self):
        self.channel.queue_delete(self.work)
