"""Turns a record into the fields of a letter. `record_writer` is its inverse.

Each field has a reader, which takes the field's path for its message.
"""

import base64
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, TypeAlias, get_args

from redrive.client.transfer.exact_json import Json, Number, compact, inside
from redrive.client.transfer.problems import BadRecord, quoted
from redrive.client.values.error_text import encodable
from redrive.client.values.fields import Kind, timestamp
from redrive.v1.dead_letters_pb2 import Failure

_Readers: TypeAlias = Mapping[str, Callable[[str, Json], Any]]
TimeReader: TypeAlias = Callable[[str, str], datetime]

_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,19})(\.0+)?\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_record(record: Json, default_queue: str, read_time: TimeReader) -> dict[str, Any]:
    """Named as in ReportedLetter, beside queue, state and failures_omitted. Raises BadRecord."""
    fields = _members("", record, RECORD_FIELDS)
    if "payload" not in fields:
        if not (isinstance(record, dict) and "payload" in record):
            raise BadRecord('there is no payload; add "payload", or pass --map payload=PATH')
        fields["payload"] = b"null"
    queue = fields["queue"] = fields.get("queue") or default_queue
    if not queue:
        raise BadRecord("there is no queue; pass --queue with a name for these letters' queue")
    if queue != queue.strip():
        # It would make a look-alike queue that no worker claims from.
        raise BadRecord(f"queue {quoted(queue)} has white space around it; remove that")
    position = fields.pop("position", "")
    if fields.get("stream"):
        fields["position"] = _count("position", position, 2**63 - 1)
        if not fields["position"]:
            raise BadRecord('a parked event needs a "position"; or --map headers.stream=stream')
    if written := fields.pop("failed_at", ""):
        fields["failed_at"] = read_time("failed_at", written)
    if (earlier := fields.get("earlier_failures")) is not None:
        if not isinstance(earlier, list):
            raise BadRecord("earlier_failures must be an array")
        fields["earlier_failures"] = [_failure(each, read_time) for each in earlier]
    return fields


def _failure(entry: Json, read_time: TimeReader) -> Failure:
    fields = _members("earlier_failures[]", entry, {**_OF_A_FAILURE, "attempt": _count})
    if not fields.get("failed_at"):
        raise BadRecord('each of earlier_failures needs a "failed_at"')
    moment = read_time("earlier_failures[].failed_at", fields["failed_at"])
    fields["failed_at"] = timestamp(moment, "failed_at")
    return Failure(**fields)


def _members(path: str, value: Json, readers: _Readers) -> dict[str, Any]:
    """A null is the same as an absent member, and NAME_base64 comes out as NAME."""
    if not isinstance(value, dict):
        raise _must_be("a JSON object", path or "a record", value)
    prefix, found = path and f"{path}.", {}
    for name, each in value.items():
        if name not in readers:
            raise BadRecord(f"unknown field {quoted(prefix + name)}")
        if each is not None:
            if (plain := name.removesuffix("_base64")) in found:
                raise BadRecord(f"both {prefix}{plain} and {plain}_base64 are given; keep one")
            found[plain] = readers[name](prefix + name, each)
    return found


def _must_be(what: str, path: str, value: Json) -> BadRecord:
    return value if isinstance(value, BadRecord) else BadRecord(f"{path} must be {what}")


def _text(path: str, value: Json, remedy: str = "remove that \\u escape") -> str:
    if isinstance(value, Number):
        return value.decode()
    if not isinstance(value, str):
        raise _must_be("a string", path, value)
    if not value.isascii() and _SURROGATE.search(value):
        raise BadRecord(f"{path} has half of a surrogate pair; {remedy}")
    return value


def _count(path: str, value: Json, largest: int = 2**31 - 1) -> int:
    written = value.decode() if isinstance(value, Number) else value
    if not isinstance(written, str):
        raise _must_be("a whole number", path, value)
    match = _WHOLE_NUMBER.fullmatch(written or "0")
    if match is None or int(match[1]) > largest:
        raise BadRecord(f"{path} {quoted(written)} must be a whole number, 0 to {largest}")
    return int(match[1])


def _one_of(choices: tuple[str, ...], path: str, value: Json) -> str:
    # grpcurl prints KIND_EFFECT.
    choice = _text(path, value).strip().lower().removeprefix("kind_") or choices[0]
    if choice not in choices:
        raise BadRecord(
            f"{path} {quoted(choice)} must be one of {', '.join(choices)}; "
            f"if it means something else, keep it with --map headers.{path}={path}"
        )
    return choice


def _headers(path: str, value: Json) -> dict[str, str]:
    if not isinstance(value := inside(value), dict):
        raise _must_be("an object of strings", path, value)
    return {
        _text(path, key): each
        if isinstance(each, str) and each.isascii()
        else _text(f"{path}[{quoted(key)}]", compact(each) if isinstance(each, bool) else each)
        for key, each in value.items()
    }


def _binary(path: str, value: Any) -> bytes:
    try:
        # The base64 command wraps its lines.
        return base64.b64decode("".join(str.split(value)), validate=True)
    except (TypeError, ValueError):
        raise BadRecord(f"{path} must be a string of standard, padded base64") from None


def _payload(path: str, value: Json) -> bytes:
    if isinstance(value, str):
        return _text(path, value, f"give its bytes as {path}_base64").encode()
    # A lone surrogate goes back to the JSON escape that it came from.
    return compact(value).encode(errors="backslashreplace")


def _error_text(path: str, value: Json) -> str:
    """Broken error text is spelt out rather than refused, as everywhere on the failure path."""
    return encodable(value) if isinstance(value, str) else _text(path, value)


def _error(path: str, value: Json) -> dict[str, str]:
    if isinstance(value, dict):
        return _members(path, value, ERROR_FIELDS)
    return {"message": _error_text(path, value)}


ERROR_FIELDS: _Readers = dict.fromkeys(("type", "message", "trace"), _error_text)
_OF_A_FAILURE: _Readers = {
    "error": _error,
    "failed_at": _text,
    "replaced_payload": _payload,
    "replaced_payload_base64": _binary,
}
RECORD_FIELDS: _Readers = {
    **_OF_A_FAILURE,
    **dict.fromkeys(("queue", "name", "idempotency_key", "fingerprint", "id", "stream"), _text),
    **dict.fromkeys(("payload_base64", "envelope_base64"), _binary),
    **dict.fromkeys(("attempts", "failures_omitted"), _count),
    **dict.fromkeys(("earlier_failures", "position"), lambda path, value: value),
    "payload": _payload,
    "headers": _headers,
    "kind": partial(_one_of, get_args(Kind)),
    "state": partial(_one_of, ("dead", "discarded")),
}
