"""Reads a record as `kcat -J` writes it. This needs no extra."""

import json
from typing import Any

from redrive.client.bridges.kafka.dialects import as_text
from redrive.client.bridges.kafka.records import Record, describe
from redrive.client.bridges.letters import record_for

_DECODED = "kcat decoded this record with -s, so the dump does not hold its bytes"


def read_message(message: Any) -> dict[str, Any]:
    given = message.get("headers") or []
    pairs = given.items() if isinstance(given, dict) else zip(given[::2], given[1::2], strict=True)
    key, value = message.get("key"), message["payload"]
    record = Record(
        key=_bytes(key),
        value=_bytes(value),
        headers=[(as_text(_bytes(name)), _bytes(each)) for name, each in pairs],
        topic=message["topic"],
        partition=int(message["partition"]),
        offset=int(message["offset"]),
        timestamp=int(message.get("ts") or -1),
        flaw="" if all(isinstance(each, str | None) for each in (key, value)) else _DECODED,
    )
    return record_for("kafka", describe(record))


def _bytes(value: Any) -> bytes | None:
    """kcat writes a record's bytes into its strings as they are, UTF-8 or not."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return text.encode(errors="surrogateescape")
