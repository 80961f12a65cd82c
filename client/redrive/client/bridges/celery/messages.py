"""Reads the spool's records."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any

from redrive.client.bridges.broker import Confirmation, DeadMessage, Identity
from redrive.client.bridges.celery.seals import Format, digest_of, sealed
from redrive.client.integrations.celery import records
from redrive.v1.common_pb2 import Error

# Celery's own. Several hold arguments: argsrepr, kwargsrepr, and often shadow.
_OWN_HEADERS = {
    *("lang", "task", "id", "root_id", "parent_id", "group", "group_index", "meth", "shadow"),
    *("eta", "expires", "retries", "timelimit", "argsrepr", "kwargsrepr", "origin", "redelivered"),
    *("ignore_result", "replaced_task_nesting", "stamped_headers", "stamps", records.SENT_HEADER),
}
_SHOWN_HEADERS = ("id", "root_id", "parent_id", "group")


def identity_of(headers: Mapping[str, Any]) -> Identity:
    """Not the body, which a retry serializes afresh, perhaps with other arguments."""
    return [str(headers.get(name)).encode(errors="backslashreplace") for name in ("task", "id")]


def read(
    content_type: object, record: bytes, handle: Any, key: Callable[[], bytes]
) -> DeadMessage | Confirmation:
    if content_type == records.CONTENT_TYPE:
        with suppress(LookupError, AttributeError, TypeError, ValueError, RecursionError):
            return _read(record, handle, key)
    return DeadMessage(
        handle=handle,
        origin="",
        identity=(),
        stamp="",
        body=record,
        envelope={"headers": {}},
        headers={},
        error=Error(type="NotARecord", message="no worker wrote this message in the spool"),
    )


def _read(record: bytes, handle: Any, key: Callable[[], bytes]) -> DeadMessage | Confirmation:
    head, body = records.decode(record)
    headers = head["headers"]
    stamp = str(headers.pop(records.STAMP_HEADER, ""))
    sent = _sent(headers.pop(records.SENT_HEADER, ""))
    # A retry may have moved the task away from the queue that its stamp was made for.
    origin = str(sent.get("queue") or head.get("queue", ""))
    if head["outcome"] == "success":
        return Confirmation(
            handle=handle, origin=origin, identity=identity_of(headers), stamp=stamp
        )
    task = str(headers.get("task") or "")
    format = Format(
        task=task,
        digest=digest_of(body),
        content_type=head["content_type"] or "application/data",
        content_encoding=head["content_encoding"],
        compression=head["compression"],
        feeds_chord=head["feeds_chord"],
    )
    # A letter that dies again takes this envelope, but keeps the payload that it was sent with.
    formats = [asdict(format if format.is_json else sealed(format, key()))]
    if "format" in sent:
        formats.insert(0, sent["format"])
    kept = ("queue", "redis", "headers", "properties", "revoked")
    retries = headers.get("retries")
    return DeadMessage(
        handle=handle,
        origin=origin,
        identity=identity_of(headers),
        stamp=stamp,
        body=body,
        envelope={name: head[name] for name in kept} | {"formats": formats},
        headers=_readable(head),
        error=Error(**head["error"]),
        name=task,
        failed_at=datetime.fromisoformat(head["failed_at"]),
        attempts=1 + (retries if isinstance(retries, int) else 0),
        unique_id=str(head["id"]),
    )


def _sent(header: Any) -> dict[str, Any]:
    with suppress(TypeError, ValueError, RecursionError):
        return dict(json.loads(header))
    return {}


def _readable(head: Mapping[str, Any]) -> dict[str, str]:
    headers = head["headers"]
    shown = {
        **{f"celery.{name}": headers.get(name) for name in _SHOWN_HEADERS},
        **{f"celery.{name}": head[name] for name in ("queue", "worker", "content_type")},
        "celery.chord": head["feeds_chord"] or None,
    }
    shown |= {name: headers[name] for name in headers if name not in _OWN_HEADERS | shown.keys()}
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in shown.items()
        if name and value is not None
    }
