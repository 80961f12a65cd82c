"""Makes a letter into a task's message again, as if the task had never been tried."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any

from kombu.utils import json as kombu_json

from redrive.client.bridges.broker import Envelope, Restored, Undeliverable
from redrive.client.bridges.celery.messages import identity_of
from redrive.client.bridges.celery.seals import Format, digest_of
from redrive.client.integrations.celery import records
from redrive.client.values.delivery import Delivery

# CC and BCC would have RabbitMQ deliver it to more queues.
_DROPPED_HEADERS = {"compression", "redelivered", "CC", "BCC"}
_BROKERS_HEADERS = ("x-death", "x-first-death-", "x-last-death-", "x-delivery-count", "x-acquired-")


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskMessage:
    body: bytes = field(repr=False)
    format: Format
    headers: dict[str, Any] = field(repr=False)
    properties: dict[str, Any]
    redis: dict[str, Any]


def restore(delivery: Delivery, envelope: Envelope | None) -> Restored:
    if envelope is None:
        envelope = _envelope_for_item(delivery)
    headers = {
        name: value
        for name, value in kombu_json.loads(json.dumps(envelope["headers"])).items()
        if name not in _DROPPED_HEADERS and not name.startswith(_BROKERS_HEADERS)
    }
    if not all(headers.get(name) and isinstance(headers[name], str) for name in ("task", "id")):
        raise Undeliverable("NotATask", "the message has no task name or no task id")
    headers |= {"retries": 0, "eta": None, "expires": None}
    properties = _properties(envelope["properties"])
    if envelope["revoked"]:  # Workers would discard the old id for hours.
        headers["id"] = properties["correlation_id"] = str(uuid.uuid4())

    formats = [Format(**each) for each in envelope["formats"]]
    body, digest = delivery.payload, digest_of(delivery.payload)
    unchanged = next((each for each in formats if each.digest == digest), None)
    format = unchanged or formats[0]
    if format.is_json:
        body, feeds_chord = _checked_json(body)
        format = Format(task=headers["task"], digest=digest, feeds_chord=feeds_chord)
    elif not unchanged or format.task != headers["task"]:
        raise changed_body()
    if format.feeds_chord:
        raise Undeliverable("PartOfChord", "its chord has failed, and would not go on if it ran")
    if not unchanged:
        headers |= {"argsrepr": "(edited)", "kwargsrepr": "(edited)", "shadow": None}

    layout = envelope["redis"]
    if layout:
        steps = sorted(map(int, layout["priority_steps"]))
        layout = {"sep": str(layout["sep"]), "priority_steps": steps or [0]}
    message = TaskMessage(
        body=body, format=format, headers=headers, properties=properties, redis=layout or {}
    )
    return Restored(content=message, origin=envelope["queue"], identity=identity_of(headers))


def changed_body() -> Undeliverable:
    return Undeliverable(
        "ChangedBody",
        "only a JSON body may be changed, and this one is not as the bridge took it,"
        " or was taken under another key",
    )


def _envelope_for_item(delivery: Delivery) -> Envelope:
    """An item that was enqueued in Redrive names its task, and has a JSON body."""
    return {
        "headers": {**delivery.headers, "lang": "py", "task": delivery.name, "id": delivery.id},
        "properties": {"correlation_id": delivery.id},
        "formats": [{"task": delivery.name, "digest": digest_of(delivery.payload)}],
        "queue": "",
        "redis": {},
        "revoked": False,
    }


def _properties(stored: dict[str, Any]) -> dict[str, Any]:
    """Only these: any other, such as the content type, would get round the seal."""
    types = {"priority": int, "correlation_id": str, "reply_to": str}
    found = {name: stored[name] for name in types if type(stored.get(name)) is types[name]}
    return {"priority": None} | found


def _checked_json(body: bytes) -> tuple[bytes, bool]:
    """A body of another shape stops the worker that takes it, and then the next."""
    try:
        text = body.decode("utf-8-sig")
        match json.loads(text):
            case [list(), dict(), dict() | None as embedded]:
                return text.encode(), records.feeds_chord(embedded)
        problem = "it has another shape"
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        problem = f"it is not JSON: {error}"
    except (LookupError, AttributeError, TypeError, ValueError, RecursionError):
        problem = "it has another shape"
    raise Undeliverable("BadPayload", f"a task's body is [[ARGS], {{KWARGS}}, {{}}], but {problem}")
