"""What other tools write. A broker that has a bridge reads its own dump, in `bridges`."""

import base64
import json
import zlib
from importlib import import_module
from typing import Any

from redrive.client.transfer.exact_json import compact
from redrive.client.transfer.mapping import Format
from redrive.client.transfer.times import read_time

_IN_THE_BROKER = "A dump leaves its messages in the broker: remove them there before a redrive."


def _broker(name: str, signature: set[str], others: set[str], note: str, **paths: Any) -> Format:
    def decode(record: Any) -> dict[str, Any]:
        # Imported on use: each needs its broker's extra.
        read = import_module(f"redrive.client.bridges.{name}.dumps").read_message
        return dict(read(json.loads(compact(record))))

    return Format(paths, signature, signature | others, decode, note)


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
    fields = {"error.trace": "\n".join(lines)}
    if (at := record.get("retried_at") or record.get("failed_at")) and float(at) > 0:
        # Sidekiq went from seconds to milliseconds, which no date since 1973 confuses.
        unit = "s" if float(at) < 1e11 else "ms"
        fields["failed_at"] = read_time("failed_at", compact(at), None, unit).isoformat()
    return fields | {"attempts": str(int(record.get("retry_count", -1)) + 1)}


FORMATS = {
    "sqs": _broker(
        "sqs",
        {"MessageId", "Body"},
        {"Attributes", "MessageAttributes", "ReceiptHandle", "MD5OfBody", "MD5OfMessageAttributes"},
        f"{_IN_THE_BROKER} A bridge into the same queue removes them, and adds no copies.",
        records=["Messages"],
    ),
    "rabbitmq": _broker(
        "rabbitmq",
        {"payload", "payload_encoding", "properties"},
        {"payload_bytes", "redelivered", "message_count"},
        f"{_IN_THE_BROKER} A bridge would bring them in a second time.",
    ),
    "kcat": _broker(
        "kafka",
        {"topic", "partition", "offset", "payload"},
        {"key", "headers", "ts", "tstype", "broker"},
        "A dump leaves its messages in the broker. A bridge into the same queue adds no copies.",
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
