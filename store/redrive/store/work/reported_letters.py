"""A letter as Report receives it, and the checks that it must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from redrive.store.errors import InvalidArgument
from redrive.store.limits import (
    MAX_PAYLOAD_BYTES,
    check_bytes,
    check_content,
    check_name,
    check_range,
    check_text,
)
from redrive.store.values import Content, Error, Failure, Kind, Micros

_MAX_EARLIER_FAILURES = 100_000


@dataclass(slots=True)
class ReportedLetter:
    content: Content
    error: Error
    kind: Kind | None = None
    """Left out, it is a message if the letter is new, and matches a known item of any kind."""
    failed_at: Micros | None = None
    fingerprint: str = ""
    id: str = ""
    attempts: int = 0
    earlier_failures: Sequence[Failure] = ()
    import_key: str = ""
    """Set on a copy from a file, which tells of an old death and so never causes a new one."""
    discarded: bool = False
    stream: str = ""
    position: int = 0
    replaced_payload: bytes | None = None

    def check(self, field: str) -> int:
        """Returns the size of its content in a response."""
        size = check_content(field, self.content)
        if self.import_key:
            check_text(f"{field}.import_key", self.import_key)
        if self.fingerprint:
            check_name(f"{field}.fingerprint", self.fingerprint)
        if self.stream:
            check_name(f"{field}.stream", self.stream)
            check_range(f"{field}.position", self.position, 1, 2**62)
        if self.replaced_payload:
            check_bytes(f"{field}.replaced_payload", len(self.replaced_payload), MAX_PAYLOAD_BYTES)
        for failure in self.earlier_failures:
            replaced = len(failure.replaced_payload or b"")
            check_bytes(f"{field}.earlier_failures.replaced_payload", replaced, MAX_PAYLOAD_BYTES)
        return size


def check_earlier_failures(in_a_call: int) -> None:
    if in_a_call > _MAX_EARLIER_FAILURES:
        raise InvalidArgument(
            "letters",
            f"hold {in_a_call:,} earlier_failures; at most {_MAX_EARLIER_FAILURES:,} fit in a call",
        )
