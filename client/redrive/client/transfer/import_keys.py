"""Gives each record a key, so that the server recognises it in a later import.

A key comes from what the record means, never from its line or spelling, so mending, reordering
or re-saving a file changes no other record's key. Servers keep these keys for good: a change to
how they are computed would make every old file import a second time.
"""

import hashlib
import sqlite3
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii as quote
from typing import Any

from redrive.v1.work_pb2 import ReportedLetter


def import_key(fields: dict[str, Any]) -> str:
    """Never empty: without a key, the server forgets a letter once it has deleted it."""
    if not fields.get("id"):
        return fields.get("idempotency_key") or _digest(_content(fields))
    # The payload keeps apart other systems' ids, which may be as plain as 1, 2, 3. The first
    # is the same in every export of a letter, even after it has been replaced.
    for failure in fields.get("earlier_failures", ()):
        if failure.HasField("replaced_payload"):
            return _digest([fields["id"], failure.replaced_payload])
    return _digest([fields["id"], fields.get("replaced_payload", fields["payload"])])


def open_seen() -> sqlite3.Connection:
    """A private temporary file of digests, which keeps memory flat however many there are."""
    seen = sqlite3.connect("")
    # Dumps tend to be in order of time, so with that first, new rows share a few cached pages.
    seen.execute("CREATE TABLE seen (at, key, times, PRIMARY KEY (at, key)) WITHOUT ROWID")
    return seen


def number_twins(letters: Iterable[ReportedLetter], seen: sqlite3.Cursor) -> None:
    """Ends each key that comes from content with a count, which tells identical records apart."""
    for letter in letters:
        if not (letter.id or letter.idempotency_key):
            key, times = letter.import_key, 1
            row = letter.failed_at.seconds, bytearray.fromhex(key.removeprefix("import:"))
            if not seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, 1)", row).rowcount:
                [[times]] = seen.execute("SELECT times + 1 FROM seen WHERE at = ? AND key = ?", row)
                seen.execute("REPLACE INTO seen VALUES (?, ?, ?)", (*row, times))
            letter.import_key = f"{key}:{times}"


def _content(fields: dict[str, Any]) -> list[str | bytes]:
    """All that is stored. If any were left out, unlike records would be numbered as twins."""
    get, error = fields.get, fields.get("error", {}).get
    # What json.dumps gives for the pairs, without making an encoder for each record.
    pairs = [f"[{quote(name)}, {quote(text)}]" for name, text in sorted(get("headers", {}).items())]
    parts = [
        *(fields["queue"], fields["payload"], get("envelope", ""), get("kind", "message")),
        *(get("name", ""), get("fingerprint", ""), error("type", ""), error("message", "")),
        *(error("trace", ""), str(get("attempts", 0))),
        fields["failed_at"].isoformat() if "failed_at" in fields else "",
        f"[{', '.join(pairs)}]",
    ]
    for failure in get("earlier_failures", ()):
        cause, attempt, replaced = failure.error, str(failure.attempt), failure.replaced_payload
        if not replaced and failure.HasField("replaced_payload"):
            attempt += " with an empty payload"
        parts += [cause.type, cause.message, cause.trace]
        parts += [attempt, failure.failed_at.ToJsonString(), replaced]
    # Only where given, so that other records keep their keys. Five parts never pass for a failure.
    if get("state") == "discarded" or get("stream") or "replaced_payload" in fields:
        parts += [get("state", "dead"), get("stream", ""), str(get("position", 0))]
        parts += ["edited" if "replaced_payload" in fields else "", get("replaced_payload", "")]
    return parts


def _digest(parts: list[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if part:
            data = part.encode() if isinstance(part, str) else part
            digest.update(b"%d:%b" % (len(data), data))
        else:
            digest.update(b"0:")
    return f"import:{digest.hexdigest()[:32]}"
