"""Turns the text of one record into a letter. `record_writer` is its inverse."""

from collections.abc import Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, get_args

from redrive.client.transfer import exact_json
from redrive.client.transfer.caveats import Caveat
from redrive.client.transfer.fields import Fields
from redrive.client.transfer.problems import BadRecord, quoted
from redrive.client.transfer.splitting import RecordText
from redrive.client.transfer.times import TimeReader
from redrive.client.values.entries import Letter
from redrive.client.values.error_text import encodable
from redrive.client.values.fields import Kind, timestamp
from redrive.v1.common_pb2 import Error
from redrive.v1.dead_letters_pb2 import Failure

_RECORD_FIELDS = frozenset(
    {
        *("queue", "kind", "name", "headers", "idempotency_key"),
        *("payload", "payload_base64", "envelope_base64"),
        *("replaced_payload", "replaced_payload_base64"),
        *("error", "failed_at", "attempts", "fingerprint", "earlier_failures"),
        *("id", "state", "stream", "position", "failures_omitted"),
    }
)
_ERROR_FIELDS = frozenset({"type", "message", "trace"})
_FAILURE_FIELDS = frozenset(
    {"attempt", "error", "failed_at", "replaced_payload", "replaced_payload_base64"}
)
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}


class Record(NamedTuple):
    queue: str
    letter: Letter
    caveats: list[Caveat]
    is_exported: bool
    """Redrive's own export wrote it."""


@dataclass(frozen=True, slots=True)
class RecordReader:
    default_queue: str = ""
    ignored_fields: Set[str] = frozenset()
    times: TimeReader = field(default_factory=TimeReader)

    def read(self, source: RecordText) -> Record:
        """Raises BadRecord."""
        try:
            fields = Fields(exact_json.parse(source), "", _RECORD_FIELDS, self.ignored_fields)
            letter = self._letter(fields)
        except RecursionError:
            raise BadRecord("the JSON is nested too deeply; give the payload as a string") from None
        if not (queue := fields.text("queue") or self.default_queue):
            raise BadRecord('there is no queue; add "queue", or pass --queue')
        if queue != queue.strip():
            # It would make a look-alike queue that no worker claims from.
            raise BadRecord(f"queue {quoted(queue)} has white space around it; remove that")
        is_exported = all(map(fields.text, ("id", "state", "fingerprint")))
        return Record(queue, letter, _caveats(fields, letter), is_exported)

    def _letter(self, fields: Fields) -> Letter:
        payload = fields.payload("payload")
        if payload is None and not fields.is_null("payload"):
            raise BadRecord('there is no payload; add "payload" or "payload_base64"')
        stream = fields.text("stream")
        position = fields.count("position", 2**63 - 1) if stream else 0
        if stream and not position:
            raise BadRecord('a parked event needs a "position"; add it, or --ignore-field stream')
        return Letter(
            b"null" if payload is None else payload,
            self._error(fields),
            kind=_kind(fields.text("kind")),
            name=fields.text("name"),
            headers=fields.text_map("headers"),
            idempotency_key=fields.text("idempotency_key"),
            failed_at=self._failed_at(fields),
            fingerprint=fields.text("fingerprint"),
            envelope=fields.binary("envelope_base64") or b"",
            id=fields.text("id"),
            attempts=fields.count("attempts"),
            earlier_failures=self._earlier_failures(fields.get("earlier_failures")),
            discarded=_is_discarded(fields),
            stream=stream,
            position=position,
            replaced_payload=fields.payload("replaced_payload"),
        )

    def _error(self, owner: Fields) -> Error:
        value, path = owner.get("error"), owner.path("error")
        if not isinstance(value, dict):
            return Error(message=_error_text(owner, "error"))
        parts = Fields(value, path, _ERROR_FIELDS, self.ignored_fields)
        return Error(
            type=_error_text(parts, "type"),
            message=_error_text(parts, "message"),
            trace=_error_text(parts, "trace"),
        )

    def _failed_at(self, owner: Fields) -> datetime | None:
        text = owner.text("failed_at")
        return self.times.read(owner.path("failed_at"), text) if text else None

    def _earlier_failures(self, entries: exact_json.Json) -> list[Failure]:
        if entries is None:
            return []
        if not isinstance(entries, list):
            raise BadRecord("earlier_failures must be an array")
        return [self._failure(entry) for entry in entries]

    def _failure(self, entry: exact_json.Json) -> Failure:
        fields = Fields(entry, "earlier_failures[]", _FAILURE_FIELDS, self.ignored_fields)
        if (failed_at := self._failed_at(fields)) is None:
            raise BadRecord('each of earlier_failures needs a "failed_at"')
        return Failure(
            attempt=fields.count("attempt"),
            error=self._error(fields),
            failed_at=timestamp(failed_at, "failed_at"),
            replaced_payload=fields.payload("replaced_payload"),
        )


def _error_text(owner: Fields, name: str) -> str:
    """Broken error text is spelt out rather than refused, as everywhere on the failure path."""
    value = owner.get(name)
    return encodable(value) if isinstance(value, str) else owner.text(name)


def _kind(text: str) -> Kind:
    # grpcurl prints KIND_EFFECT.
    kind = _KINDS.get(text.lower().removeprefix("kind_") or "message")
    if kind is None:
        raise BadRecord(f"kind {quoted(text)} must be one of {', '.join(_KINDS)}")
    return kind


def _is_discarded(fields: Fields) -> bool:
    state = fields.text("state")
    if state not in ("", "dead", "discarded"):
        raise BadRecord(
            f"state {quoted(state)} must be dead or discarded; "
            "pass --ignore-field state to import it as a dead letter"
        )
    return state == "discarded"


def _caveats(fields: Fields, letter: Letter) -> list[Caveat]:
    found = {
        Caveat.DISCARDED: letter.discarded,
        Caveat.PARKED: letter.stream,
        Caveat.SHORTENED_HISTORY: fields.count("failures_omitted"),
    }
    return [caveat for caveat, applies in found.items() if applies]
