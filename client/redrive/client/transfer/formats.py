"""What other tools write. A broker that has a bridge reads its own dump, in `bridges`."""

import base64
import json
import zlib
from importlib import import_module
from typing import Any

from redrive.client.transfer.exact_json import as_text, compact
from redrive.client.transfer.mapping import Format
from redrive.client.transfer.times import read_time

_IN_THE_BROKER = "A dump leaves its messages in the broker: remove them there before a redrive."
_KAFKA_ERRORS = (  # Spring Kafka in its two spellings, Cloud Stream, Connect, Streams and Quarkus.
    ("kafka_dlt-exception-", "cause-fqcn fqcn", "message", "stacktrace"),
    ("kafka_exception-", "cause-fqcn fqcn", "message", "stacktrace"),
    ("x-exception-", "fqcn", "message", "stacktrace"),
    ("__connect.errors.exception.", "class.name", "message", "stacktrace"),
    ("__streams.errors.", "exception", "message", "stacktrace"),
    ("dead-letter-", "exception-class-name", "reason", ""),
)


def _from_broker(broker: str, record: Any) -> dict[str, Any]:
    # Imported on use: each needs its broker's extra.
    read = import_module(f"redrive.client.bridges.{broker}.dumps").read_message
    return dict(read(json.loads(compact(record))))


def _kcat(record: Any) -> dict[str, Any]:
    """kcat writes a message's bytes into its strings as they are, UTF-8 or not."""

    def raw(value: Any) -> bytes:
        return as_text("" if value is None else value).encode(errors="surrogateescape")

    given = record.get("headers") or []
    pairs = given.items() if isinstance(given, dict) else zip(given[::2], given[1::2], strict=True)
    record["headers"] = {name: raw(each).decode(errors="backslashreplace") for name, each in pairs}
    record["key"] = raw(record.get("key")).decode(errors="backslashreplace") or None
    return {
        "id": ":".join(raw(record[name]).decode() for name in ("topic", "partition", "offset")),
        "payload_base64": base64.b64encode(raw(record["payload"])).decode(),
        "failed_at": _time(record.pop("ts", None)),
        **({"headers.tombstone": True} if record["payload"] is None else {}),
    }


def _laravel(record: Any) -> dict[str, Any]:
    """PHP prints "Class: message in file:line", with the root cause first."""
    first, has_trace, _ = (record.get("exception") or "").partition("\nStack trace:")
    if not has_trace and r"\nStack trace:" in first:
        raise ValueError(
            "its line breaks and backslashes are escaped, as by mysql --batch or COPY's text "
            "format, which alters the payload; save the table as CSV or JSON"
        )
    kind, _, message = first.rsplit(" in ", 1)[0].partition(": ")
    return {"error": {"message": first} if " " in kind else {"type": kind, "message": message}}


def _sidekiq(record: Any) -> dict[str, Any]:
    if isinstance(lines := record.get("error_backtrace") or [], str):
        lines = json.loads(zlib.decompressobj().decompress(base64.b64decode(lines), 2**24))
    return {
        "error.trace": "\n".join(lines),
        "failed_at": _time(record.get("retried_at") or record.get("failed_at")),
        "attempts": str(int(record.get("retry_count", -1)) + 1),
    }


def _time(number: Any) -> str | None:
    """Sidekiq went from seconds to milliseconds, which no date since 1973 confuses."""
    if number is None or float(number) <= 0:
        return None
    unit = "s" if float(number) < 1e11 else "ms"
    return read_time("failed_at", compact(number), None, unit).isoformat()


FORMATS = {
    "sqs": Format(
        {"records": ["Messages"]},
        {"MessageId", "Body"},
        {"MessageId", "Body", "Attributes", "MessageAttributes", "ReceiptHandle", "MD5OfBody"}
        | {"MD5OfMessageAttributes"},
        lambda record: _from_broker("sqs", record),
        f"{_IN_THE_BROKER} A bridge into the same queue removes them, and adds no copies.",
    ),
    "rabbitmq": Format(
        {},
        {"payload", "payload_encoding", "properties"},
        {"payload", "payload_encoding", "properties", "payload_bytes"}
        | {"redelivered", "message_count"},
        lambda record: _from_broker("rabbitmq", record),
        f"{_IN_THE_BROKER} A bridge would bring them in a second time.",
    ),
    "kcat": Format(
        {"headers": ["headers"]}
        | {
            field: [f"headers.{row[0]}{end}" for row in _KAFKA_ERRORS for end in row[n].split()]
            for n, field in enumerate(("error.type", "error.message", "error.trace"), start=1)
        },
        {"topic", "partition", "offset", "payload"},
        {"payload", "broker", "tstype"},
        _kcat,
        "A dump leaves its messages in the broker.",
    ),
    "laravel": Format(
        {name: [name] for name in ("id", "queue", "payload", "failed_at")}
        | {"name": ["payload.displayName"], "error.trace": ["exception"]},
        {"connection", "payload", "exception"},
        decode=_laravel,
        note="The jobs stay in failed_jobs. Times are in UTC unless --timezone says otherwise.",
    ),
    "sidekiq": Format(
        {"id": ["jid"], "queue": ["queue"], "payload": ["."], "name": ["wrapped", "class"]}
        | {"error.type": ["error_class"], "error.message": ["error_message"]}
        | {"headers.jid": ["jid"]},
        {"jid", "class", "args"},
        decode=_sidekiq,
        note="The jobs stay in Sidekiq's dead set.",
    ),
}
