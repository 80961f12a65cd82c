"""Turns the API's messages into plain values, as `--json` prints them.

Protobuf's own JSON would write positions as strings, spans as "1.5s" and enums as KIND_EFFECT.
"""

import base64
import re
from collections.abc import Container
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from redrive.fields import is_repeated

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp


def record(message: "Message", *, without: Container[str] = ()) -> dict[str, Any]:
    """Every field is present: a zero is 0, and what is unset is null."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if field.name in without:
            continue
        name = f"{field.name}_base64" if field.type == field.TYPE_BYTES else field.name
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            fields[name] = None
        elif field.message_type and field.message_type.GetOptions().map_entry:
            fields[name] = dict(sorted(value.items()))
        elif is_repeated(field):
            fields[name] = [_plain(field, each) for each in value]
        else:
            fields[name] = _plain(field, value)
    return fields


def moment(timestamp: "Timestamp") -> datetime:
    return timestamp.ToDatetime(UTC)


def choice(message: "Message", name: str) -> str:
    """An enum field's value as people say it: "effect" for KIND_EFFECT."""
    return _plain(message.DESCRIPTOR.fields_by_name[name], getattr(message, name)) or ""


def _plain(field: Any, value: Any) -> Any:
    if field.enum_type:
        known = field.enum_type.values_by_number.get(value)
        prefix = re.sub(r"(?<!^)(?=[A-Z])", "_", field.enum_type.name).upper()
        return known.name.removeprefix(f"{prefix}_").lower() if value and known else None
    if field.type == field.TYPE_BYTES:
        return base64.b64encode(value).decode()
    match field.message_type and field.message_type.name:
        case None:
            return value
        case "Timestamp":
            return value.ToJsonString()
        case "Duration":
            return value.ToTimedelta().total_seconds()
    return record(value)
