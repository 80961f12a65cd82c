"""Writes records to the spool. If the broker will not take them, they wait in memory."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from kombu import Connection

from redrive.client.integrations.celery import records
from redrive.client.integrations.celery.link import Link

log = logging.getLogger("redrive.celery")

_LONGEST_WAIT = 5.0
_RETRY_EVERY = 1.0
_MOST_WAITING_BYTES = 64 * 2**20


class Spool:
    """Its thread runs only while records wait, so a healthy worker does not fork beside it."""

    def __init__(self, settings: Callable[[], Connection], queue: str) -> None:
        self._settings = settings
        self._queue = queue
        self._link: Link | None = None
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._waiting_bytes = 0
        self._failing = False
        self._changed = threading.Condition()

    def put(self, task: str, record: bytes) -> None:
        """Returns when the broker has the record, or at once if the broker is in trouble."""
        with self._changed:
            if self._waiting and self._waiting_bytes + len(record) > _MOST_WAITING_BYTES:
                log.error("The outcome of %r is lost: too many wait for the spool", task)
                return
            entry = task, record
            if not self._waiting:
                threading.Thread(target=self._write_all, name="redrive-spool", daemon=True).start()
            self._waiting.append(entry)
            self._waiting_bytes += len(record)
            if not self._changed.wait_for(
                lambda: self._failing or entry not in self._waiting, _LONGEST_WAIT
            ):
                self._fail("the broker does not answer")

    def close(self) -> None:
        with self._changed:
            if self._changed.wait_for(lambda: not self._waiting, _LONGEST_WAIT) and self._link:
                self._link.close()
                self._link = None
            for task, _ in self._waiting:
                log.error("The outcome of %r is lost: the worker stops before it is spooled", task)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                _, record = self._waiting[0]
            was_connected = self._link is not None
            try:
                self._write(record)
            except Exception as error:
                if self._link is not None:
                    self._link.abandon()
                    self._link = None
                # A connection that was lost while it lay idle says nothing of the broker.
                if not was_connected:
                    self._fail(repr(error))
                    time.sleep(_RETRY_EVERY)
                    with self._changed:
                        self._waiting.rotate(-1)  # The fault may be this record's own.
                continue
            with self._changed:
                self._waiting.popleft()
                self._waiting_bytes -= len(record)
                self._changed.notify_all()
                if not self._waiting:
                    if self._failing:
                        log.warning("The spool %r works again", self._queue)
                    self._failing = False
                    return

    def _write(self, record: bytes) -> None:
        if self._link is None:
            self._link = Link(self._settings())
            self._link.connect()
            self._link.ensure_queue(self._queue)
        self._link.publish(self._queue, record, content_type=records.CONTENT_TYPE)

    def _fail(self, why: str) -> None:
        with self._changed:
            if not self._failing:
                log.error("Failures wait in memory for the spool %r: %s", self._queue, why)
            self._failing = True
            self._changed.notify_all()
