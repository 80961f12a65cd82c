"""Gives each record a key, so that the server recognises it in a later import.

A key comes from what the record means, never from its line or spelling, so mending, reordering
or re-saving a file changes no other record's key. Servers keep these keys for good: a change to
how they are computed would make every old file import a second time.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable

from redrive.client.values.entries import Letter
from redrive.client.values.fields import payload_bytes
from redrive.v1.common_pb2 import Error


class ImportKeys:
    def __init__(self) -> None:
        # An unnamed database is a private temporary file, which keeps memory flat however many
        # different records there are. It holds only digests.
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE seen (digest PRIMARY KEY, times) WITHOUT ROWID")

    def close(self) -> None:
        self._seen.close()

    def next_for(self, queue: str, letter: Letter) -> str:
        """Never empty: without a key, the server forgets a letter once it has deleted it."""
        if letter.id:
            # The payload keeps apart other systems' ids, which may be as plain as 1, 2, 3.
            return f"import:{_digest([letter.id, _first_payload(letter)])}"
        if letter.idempotency_key:
            return letter.idempotency_key  # What earlier imports, and reports, were known by.
        digest = _digest([queue, *_content(letter)])
        return f"import:{digest}:{self._count(digest)}"

    def _count(self, digest: str) -> int:
        """Identical records are told apart by how many came before."""
        self._seen.execute(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET times = times + 1",
            [digest],
        )
        query = self._seen.execute("SELECT times FROM seen WHERE digest = ?", [digest])
        return int(query.fetchone()[0])


def _first_payload(letter: Letter) -> bytes:
    """The same in every export of a letter, even after its payload has been replaced."""
    for failure in letter.earlier_failures:
        if failure.HasField("replaced_payload"):
            return failure.replaced_payload
    if letter.replaced_payload is not None:
        return letter.replaced_payload
    return payload_bytes(letter.payload)


def _content(letter: Letter) -> list[str | bytes]:
    assert isinstance(letter.error, Error)
    parts = [
        *(letter.payload, letter.envelope, letter.kind or "", letter.name, letter.fingerprint),
        *(letter.error.type, letter.error.message, letter.error.trace, str(letter.attempts)),
        letter.failed_at.isoformat() if letter.failed_at else "",
        json.dumps(sorted((letter.headers or {}).items())),
    ]
    for failure in letter.earlier_failures:
        parts += [failure.error.type, failure.error.message, failure.error.trace]
        parts += [str(failure.attempt), failure.failed_at.ToJsonString(), failure.replaced_payload]
    return parts


def _digest(parts: Iterable[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()[:32]
