"""The header that identifies a redriven message if it is dead-lettered again.

Consumers copy headers onto the messages they publish. Taking such a message for our letter would
lose it, so a stamp holds a digest of the message it was made for, and matches no other.
"""

import hashlib
import re
import secrets

HEADER = "redrive-stamp"

_FORM = re.compile(r"([\w-]{1,64})\.[0-9a-f]{16}\.([0-9a-f]{32})", re.ASCII)


def make(letter_id: str, *message: bytes) -> str:
    """The middle part is new for each send, so that a later death is never taken for a repeat."""
    return f"{letter_id}.{secrets.token_hex(8)}.{digest(*message)}"


def letter_id(stamp: str, *message: bytes) -> str:
    """Empty unless the stamp was made for this message."""
    parts = _FORM.fullmatch(stamp)
    return parts[1] if parts and parts[2] == digest(*message) else ""


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(len(part).to_bytes(8))
        hashed.update(part)
    return hashed.hexdigest()[:32]
