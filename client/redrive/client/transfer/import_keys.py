"""Gives each record a key, so that the server recognises it in a later import.

A key comes from what the record means, never from its line or spelling, so mending, reordering
or re-saving a file changes no other record's key. Servers keep these keys for good: a change to
how they are computed would make every old file import a second time.
"""

import hashlib
import sqlite3
from json.encoder import encode_basestring_ascii as quote
from typing import Any


def open_seen() -> sqlite3.Connection:
    """A private temporary file of digests, which keeps memory flat however many there are."""
    seen = sqlite3.connect("")
    seen.execute("CREATE TABLE seen (digest PRIMARY KEY, times) WITHOUT ROWID")
    return seen


def import_key(fields: dict[str, Any], seen: sqlite3.Connection) -> str:
    """Never empty: without a key, the server forgets a letter once it has deleted it."""
    if fields.get("id"):
        # The payload keeps apart other systems' ids, which may be as plain as 1, 2, 3.
        return f"import:{_digest([fields['id'], _first_payload(fields)]).hex()}"
    if key := fields.get("idempotency_key"):
        return str(key)  # What earlier imports, and reports, were known by.
    digest, times = _digest(_content(fields)), 1
    # Identical records are told apart by how many came before.
    if not seen.execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", [digest]).rowcount:
        seen.execute("UPDATE seen SET times = times + 1 WHERE digest = ?", [digest])
        [times] = seen.execute("SELECT times FROM seen WHERE digest = ?", [digest]).fetchone()
    return f"import:{digest.hex()}:{times}"


def _first_payload(fields: dict[str, Any]) -> bytes:
    """The same in every export of a letter, even after its payload has been replaced."""
    for failure in fields.get("earlier_failures", ()):
        if failure.HasField("replaced_payload"):
            return bytes(failure.replaced_payload)
    return bytes(fields.get("replaced_payload", fields["payload"]))


def _content(fields: dict[str, Any]) -> list[str | bytes]:
    get, error = fields.get, fields.get("error", {}).get
    # What json.dumps gives for the pairs, without making an encoder for each record.
    headers = [
        f"[{quote(name)}, {quote(text)}]" for name, text in sorted(get("headers", {}).items())
    ]
    parts = [
        *(fields["queue"], fields["payload"], get("envelope", ""), get("kind", "message")),
        *(get("name", ""), get("fingerprint", ""), error("type", ""), error("message", "")),
        *(error("trace", ""), str(get("attempts", 0))),
        fields["failed_at"].isoformat() if "failed_at" in fields else "",
        f"[{', '.join(headers)}]",
    ]
    for failure in get("earlier_failures", ()):
        parts += [failure.error.type, failure.error.message, failure.error.trace]
        parts += [str(failure.attempt), failure.failed_at.ToJsonString(), failure.replaced_payload]
    return parts


def _digest(parts: list[str | bytes]) -> bytes:
    data = [part.encode() if isinstance(part, str) else part for part in parts]
    return hashlib.sha256(b"".join([b"%d:%b" % (len(each), each) for each in data])).digest()[:16]
