"""Turns a task's message and its outcome into a record in the spool. Nothing here may raise."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from celery.worker.strategy import hybrid_to_proto2
from kombu import Message
from kombu.utils import json as kombu_json

from redrive.client.integrations.celery import records
from redrive.client.integrations.celery.spool import Spool, log
from redrive.v1.common_pb2 import Error

_PROPERTIES = ("priority", "correlation_id", "reply_to")
# Without the task's name, these would put unrelated faults in one group.
_ALIKE_FOR_ALL_TASKS = ("SoftTimeLimitExceeded", "TimeLimitExceeded", "WorkerLostError")


def is_captured(task: Any) -> bool:
    return bool(getattr(task, "redrive", True))


class Capture:
    def __init__(self, consumer: Any, spool: Spool) -> None:
        self._consumer = consumer
        self._spool = spool
        self._queues_by_tag: dict[str, str] = {}

    def arrived(self, message: Message) -> None:
        """Notes its queue now, because a reconnection changes the consumers' tags."""
        tag = message.delivery_info.get("consumer_tag")
        if tag and tag not in self._queues_by_tag:
            with _never_raising(message):
                tags = self._consumer.task_consumer._active_tags
                self._queues_by_tag |= {each: queue for queue, each in tags.items()}

    def succeeded(self, message: Message) -> None:
        with _never_raising(message):
            if _feeds_chord(message.payload):
                # A bridge sends none that it can tell of, but it cannot read a pickle.
                error = Error(type="PartOfChord", message="it ran, but its chord may not go on")
                self.failed(message, lambda: error, decoded=True)
                return
            names = ("id", "task", records.STAMP_HEADER, records.SENT_HEADER)
            headers = {name: message.headers.get(name) for name in names}
            self._spool.put(
                _label(message), records.encode({"outcome": "success", "headers": headers})
            )

    def failed(
        self,
        message: Message,
        error: Callable[[], Error],
        *,
        decoded: bool = False,
        revoked: bool = False,
    ) -> None:
        """`decoded` says that the worker has read the body, and `revoked` that it shuns the id."""
        with _never_raising(message):
            self.arrived(message)
            headers, body = _as_protocol_2(message)
            if not is_captured(self._consumer.app.tasks.get(str(headers.get("task")))):
                return
            # Kombu has decompressed the body, unless that is what failed.
            compression = headers.pop("compression", None)
            properties, described = message.properties, error()
            if described.type in _ALIKE_FOR_ALL_TASKS:
                described.message = f"{headers.get('task')}: {described.message}"
            head = {
                "outcome": "failure",
                "id": secrets.token_hex(16),
                "failed_at": datetime.now(UTC).isoformat(),
                "worker": self._consumer.hostname,
                "error": {name: getattr(described, name) for name in ("type", "message", "trace")},
                "queue": self._queue(message),
                "redis": self._redis_layout(message),
                "headers": headers,
                "properties": {name: properties.get(name) for name in _PROPERTIES},
                "content_type": message.content_type or "",
                "content_encoding": message.content_encoding or "",
                "compression": compression if message.errors else None,
                "feeds_chord": decoded and _feeds_chord(message.payload),
                "revoked": revoked,
            }
            self._spool.put(_label(message), records.encode(head, body))

    def _queue(self, message: Message) -> str:
        """Empty if there is no telling, as for a broadcast on Redis, which has no queue."""
        info = message.delivery_info
        if tag := info.get("consumer_tag"):
            return self._queues_by_tag.get(tag, "")
        if not info.get("exchange"):
            return str(info.get("routing_key") or "")
        with suppress(Exception):
            channel = self._consumer.task_consumer.channel
            bound = channel._lookup(info["exchange"], info["routing_key"])
            return str(min({*channel.active_queues} & {*bound}))
        return ""

    @staticmethod
    def _redis_layout(message: Message) -> dict[str, Any]:
        """The settings that say in which of a queue's lists each priority goes."""
        names = ("sep", "priority_steps")
        return {
            name: getattr(message.channel, name) for name in names if hasattr(message.channel, name)
        }


def _as_protocol_2(message: Message) -> tuple[dict[str, Any], bytes]:
    """Protocol 1 keeps the retry count and the expiry in the body, where a bridge leaves them."""
    body = message.body or b""
    if isinstance(body, str):
        body = body.encode(message.content_encoding or "utf-8")
    if message.content_type == records.JSON and body.lstrip().startswith(b"{"):
        with suppress(Exception):
            if "task" in (fields := json.loads(body)):
                parts, headers, _, _ = hybrid_to_proto2(message, fields)
                return headers, kombu_json.dumps(parts).encode()
    return dict(message.headers), bytes(body)


def _feeds_chord(payload: Any) -> bool:
    return records.feeds_chord(payload if isinstance(payload, dict) else payload[2])


def _label(message: Message) -> str:
    return f"{message.headers.get('task')}[{message.headers.get('id')}]"


@contextmanager
def _never_raising(message: Message) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("The outcome of %r could not be captured", _label(message))
