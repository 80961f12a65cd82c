"""Turns a record into the fields of a letter. `record_writer` is its inverse."""

from functools import partial
from typing import Any, get_args

from redrive.client.transfer.exact_json import Json
from redrive.client.transfer.fields import Readers, binary, count, members, payload, text, text_map
from redrive.client.transfer.problems import BadRecord, quoted
from redrive.client.transfer.times import TimeReader
from redrive.client.values.error_text import encodable
from redrive.client.values.fields import Kind
from redrive.v1.dead_letters_pb2 import Failure


def _error_text(path: str, value: Json) -> str:
    """Broken error text is spelt out rather than refused, as everywhere on the failure path."""
    return encodable(value) if isinstance(value, str) else text(path, value)


def _error(path: str, value: Json) -> dict[str, str]:
    if isinstance(value, dict):
        return members(path, value, ERROR_FIELDS)
    return {"message": _error_text(path, value)}


def _one_of(choices: tuple[str, ...], path: str, value: Json) -> str:
    # grpcurl prints KIND_EFFECT.
    choice = text(path, value).strip().lower().removeprefix("kind_") or choices[0]
    if choice not in choices:
        raise BadRecord(
            f"{path} {quoted(choice)} must be one of {', '.join(choices)}; "
            f"if it means something else, keep it with --map headers.{path}={path}"
        )
    return choice


ERROR_FIELDS: Readers = dict.fromkeys(("type", "message", "trace"), _error_text)
_OF_A_FAILURE: Readers = {
    "error": _error,
    "failed_at": text,
    "replaced_payload": payload,
    "replaced_payload_base64": binary,
}
RECORD_FIELDS: Readers = {
    **_OF_A_FAILURE,
    **dict.fromkeys(("queue", "name", "idempotency_key", "fingerprint", "id", "stream"), text),
    **dict.fromkeys(("payload_base64", "envelope_base64"), binary),
    **dict.fromkeys(("attempts", "failures_omitted"), count),
    **dict.fromkeys(("earlier_failures", "position"), lambda path, value: value),
    "payload": payload,
    "headers": text_map,
    "kind": partial(_one_of, get_args(Kind)),
    "state": partial(_one_of, ("dead", "discarded")),
}


def read_record(record: Json, default_queue: str, times: TimeReader) -> dict[str, Any]:
    """Named as in ReportedLetter, beside queue, state and failures_omitted. Raises BadRecord."""
    fields = members("", record, RECORD_FIELDS)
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
        fields["position"] = count("position", position, 2**63 - 1)
        if not fields["position"]:
            raise BadRecord('a parked event needs a "position"; or --map headers.stream=stream')
    if written := fields.pop("failed_at", ""):
        fields["failed_at"] = times.read("failed_at", written)
    if (earlier := fields.get("earlier_failures")) is not None:
        if not isinstance(earlier, list):
            raise BadRecord("earlier_failures must be an array")
        fields["earlier_failures"] = [_failure(each, times) for each in earlier]
    return fields


def _failure(entry: Json, times: TimeReader) -> Failure:
    fields = members("earlier_failures[]", entry, {**_OF_A_FAILURE, "attempt": count})
    if not fields.get("failed_at"):
        raise BadRecord('each of earlier_failures needs a "failed_at"')
    fields["failed_at"] = times.read("earlier_failures[].failed_at", fields["failed_at"])
    return Failure(**fields)
