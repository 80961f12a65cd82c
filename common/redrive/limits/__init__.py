"""What a producer may send. The server holds calls to it, and the outbox its rows."""

import re
from collections.abc import Callable, Mapping
from typing import Protocol

MAX_NAME_BYTES = 255
MAX_PAYLOAD_BYTES = 1024 * 1024
MAX_HEADERS = 100
MAX_HEADER_BYTES = 64 * 1024
NOTICES_SOURCE = "redrive.notices"

_SECOND = 1_000_000
_MAX_DELAY = 365 * 86_400 * _SECOND
_FRAMING_PER_HEADER = 12
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_OUTBOX_KEY = re.compile(r"outbox-[0-9a-f]{32}")


class Content(Protocol):
    @property
    def payload(self) -> bytes: ...
    @property
    def name(self) -> str: ...
    @property
    def idempotency_key(self) -> str: ...
    @property
    def headers(self) -> Mapping[str, str]: ...


def outbox_key(token: str) -> str:
    return f"outbox-{token}"


def is_outbox_key(key: str) -> bool:
    """Such a key is random, so it can outlast a trim or an erasure and tell nothing."""
    return bool(_OUTBOX_KEY.fullmatch(key))


def seconds_text(micros: int) -> str:
    return f"{micros / _SECOND:.6f}".rstrip("0").rstrip(".") + "s"


class Checks:
    """Each raises what `refusal` makes of a field and its problem. Spans are in microseconds."""

    def __init__(self, refusal: Callable[[str, str], Exception]) -> None:
        self._refusal = refusal

    def size(self, field: str, size: int, most: int) -> None:
        if size > most:
            raise self._refusal(field, f"is {size:,} bytes; at most {most:,} are accepted")

    def text(self, field: str, text: str, most: int = MAX_NAME_BYTES) -> None:
        self.size(field, len(text.encode()), most)

    def name(self, field: str, name: str) -> None:
        """For the names of queues, sources, streams and the like, which reach logs and shells."""
        if not name:
            raise self._refusal(field, f"is empty; give 1 to {MAX_NAME_BYTES} bytes")
        self.text(field, name)
        if _CONTROL_CHARACTER.search(name):
            raise self._refusal(field, "holds a control character; give printable text")

    def source_to_append_to(self, source: str) -> None:
        self.name("source", source)
        if source == NOTICES_SOURCE:
            raise self._refusal("source", f"only the server appends to {source}; give another name")

    def span(self, field: str, span: int, least: int, most: int) -> None:
        if not least <= span <= most:
            accepted = f"{seconds_text(least)} to {seconds_text(most)}"
            raise self._refusal(field, f"is {seconds_text(span)}; give {accepted}")

    def delay(self, field: str, delay: int) -> None:
        self.span(field, delay, 0, _MAX_DELAY)

    def headers(self, field: str, headers: Mapping[str, str]) -> int:
        """Returns their size in a response."""
        count = len(headers)
        if count > MAX_HEADERS:
            raise self._refusal(field, f"has {count:,} entries; at most {MAX_HEADERS} fit")
        size = len("".join([*headers, *headers.values()]).encode())
        self.size(field, size, MAX_HEADER_BYTES)
        return size + _FRAMING_PER_HEADER * count

    def content(self, prefix: str, content: Content) -> int:
        """Returns its size in a response."""
        size = len(content.payload)
        if size > MAX_PAYLOAD_BYTES:
            self.size(f"{prefix}payload", size, MAX_PAYLOAD_BYTES)
        if content.name:
            self.text(f"{prefix}name", content.name)
            size += len(content.name.encode())
        if content.idempotency_key:
            self.text(f"{prefix}idempotency_key", content.idempotency_key)
        return size + (self.headers(f"{prefix}headers", content.headers) if content.headers else 0)
