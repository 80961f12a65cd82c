"""Reads a spool in Redis where it lies, and removes each record once Redrive has it.

Kombu's consumer would pop a record first, and lose it or hide it for an hour if it were killed.
"""

import base64
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial

from redis.exceptions import OutOfMemoryError

from redrive.client.bridges.broker import Confirmation, DeadMessage, Depth, Received, SetAside
from redrive.client.bridges.celery import messages
from redrive.client.bridges.celery.connection import RedisKeys
from redrive.client.bridges.celery.seals import Secrets
from redrive.client.integrations.celery.link import Link

_BATCH = 100
_LONGEST_PAUSE = 0.25


class RedisReceiver:
    def __init__(self, link: Link, spool: str, secrets: Secrets) -> None:
        keys = RedisKeys(link)
        self._client = keys.client
        self._spool, self._refused = keys[spool], keys[f"{spool}.refused"]
        self._key = partial(secrets.read, link, spool)
        self._no_room: OutOfMemoryError | None = None
        self.unread()

    def take(self, wait: float) -> list[DeadMessage | Confirmation]:
        entries = self._client.lrange(self._spool, -_BATCH, -1)
        if not entries:
            time.sleep(min(wait, _LONGEST_PAUSE))
        key = cache(self._key)
        with suppress(OutOfMemoryError):
            key()  # Even when idle, so that it outlives a restart of Redis.
        taken = []
        for entry in reversed(entries):
            with self._if_there_is_room():
                taken.append(messages.read(*_unwrapped(entry), entry, key))
        if self._no_room and not taken:
            raise self._no_room
        return taken

    def set_aside(self, message: DeadMessage) -> SetAside:
        with self._if_there_is_room():
            self._client.lpush(self._refused, message.handle)
            return SetAside(f"now in the list {self._refused!r}", moved=True)
        return SetAside("left in the spool, as Redis is full", moved=False)

    def acknowledge(self, messages: Sequence[Received]) -> None:
        """By value, because another bridge may have removed some."""
        with self._client.pipeline(transaction=False) as commands:
            for message in messages:
                commands.lrem(self._spool, -1, message.handle)
            # The error that a pipeline raises would quote the record.
            answers = commands.execute(raise_on_error=False)
        for answer in [*answers, self._no_room]:
            if isinstance(answer, Exception):
                raise answer

    def unread(self) -> Depth:
        return Depth(self._client.llen(self._spool))

    def check_connection(self) -> None:
        """Redis takes nothing back."""

    @contextmanager
    def _if_there_is_room(self) -> Iterator[None]:
        """A full Redis is an outage only after the other records have gone, which frees memory."""
        try:
            yield
        except OutOfMemoryError as error:
            self._no_room = error


def _unwrapped(entry: bytes) -> tuple[object, bytes]:
    """The content type and the body of a message as kombu stores it."""
    try:
        message = json.loads(entry)
        return message["content-type"], base64.b64decode(message["body"], validate=True)
    except (LookupError, TypeError, ValueError, RecursionError):
        return None, entry
