"""Celery on each broker. The real capture and spool run here, with no pool to start."""

import uuid
from types import SimpleNamespace

import kombu

from redrive.client.integrations.celery.capture import Capture
from redrive.client.integrations.celery.spool import Spool
from redrive.v1.common_pb2 import Error
from tests.bridges.sites import Site
from tests.celery_tasks.deployment import Names
from tests.support.waiting import eventually


class CelerySite(Site):
    kinds = ("celery-redis",)
    variants = ("celery-rabbitmq",)
    full_size = 2_000
    has_unique_ids = True
    confirms = True
    sees_consumers = False
    takes_plain_messages = False

    def __init__(self, kind, shared):
        self._names = Names(kind.removeprefix("celery-"))
        self.work, self.source = self._names.work, self._names.spool

    def __enter__(self):
        names = self._names.__enter__()
        self.proxy, self.broker, self.arguments = names.proxy, names.broker, names.arguments
        self._queue = kombu.Queue(self.work, channel=names.connection.default_channel)
        self._queue.declare()
        self._spool = Spool(names.connection.clone, self.source)
        worker = SimpleNamespace(hostname="test", app=SimpleNamespace(tasks={}))
        self._capture = Capture(worker, self._spool)
        return self

    def __exit__(self, *exception):
        self._spool.close()
        self._names.__exit__(*exception)

    def put(self, body, headers, queue):
        headers = {"task": "ship", "id": str(uuid.uuid4())} | headers
        self._names.publish(queue, [[body.decode()], {}, {}], headers=headers, serializer="json")

    def take(self, number):
        taken = []
        for message in self._messages(number):
            self._capture.succeeded(message)
            taken.append((message.payload[0][0].encode(), message.headers))
        return taken

    def fail(self, number):
        for message in self._messages(number):
            self._capture.failed(message, lambda: Error(type="ValueError"), decoded=True)

    def lose(self, number):
        """As a worker does that is killed."""
        list(self._messages(number))

    def _messages(self, number):
        for _ in range(number):
            yield eventually(lambda: self._queue.get(no_ack=True))

    def waiting(self):
        return self._names.depth(self.work)

    def unread(self):
        return self._names.depth(self.source)

    def refused(self):
        return self._names.depth(f"{self.source}.refused")

    def kill_oversize(self):
        self.kill([b"x" * (1024 * 1024 + 1)])
