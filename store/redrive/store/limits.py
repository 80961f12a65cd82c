"""The stated limits, and the checks that hold input to them."""

import re
from collections.abc import Mapping, Sequence, Sized

from redrive.store.errors import InvalidArgument
from redrive.store.values import SECOND, Content, Error, Micros

KIB = 1024
MIB = 1024 * KIB

MAX_ENTRIES = 1_000
MAX_NAME_BYTES = 255
MAX_REQUEST_BYTES = 16 * MIB
MAX_PAYLOAD_BYTES = MIB
MAX_ENVELOPE_BYTES = 256 * KIB
MAX_HEADERS = 100
MAX_HEADER_BYTES = 64 * KIB
MAX_TEXT_BYTES = 1_000
MAX_MESSAGE_BYTES = 4 * KIB
MAX_TRACE_BYTES = 16 * KIB

# A stock gRPC client takes 4 MiB. The rest is room for framing and for the small fields.
RESPONSE_BUDGET = 3 * MIB + 512 * KIB
_FRAMING_PER_HEADER = 12

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_CUT_MARK = b" [... cut ...] "


def check_bytes(field: str, size: int, most: int) -> None:
    if size > most:
        raise InvalidArgument(field, f"is {size:,} bytes; at most {most:,} are accepted")


def check_text(field: str, text: str, most: int = MAX_NAME_BYTES) -> None:
    check_bytes(field, len(text.encode()), most)


def check_name(field: str, name: str) -> None:
    """For the names of queues, sources, streams and the like, which end up in logs and shells."""
    if not name:
        raise InvalidArgument(field, f"is empty; give 1 to {MAX_NAME_BYTES} bytes")
    check_text(field, name)
    if _CONTROL_CHARACTER.search(name):
        raise InvalidArgument(field, "holds a control character; give printable text")


def check_entries(field: str, entries: Sized) -> None:
    if len(entries) > MAX_ENTRIES:
        raise InvalidArgument(
            field, f"has {len(entries):,} entries; at most {MAX_ENTRIES:,} are accepted in a call"
        )


def check_ids(ids: Sequence[str]) -> None:
    check_entries("ids", ids)
    for index, id in enumerate(ids):
        check_name(f"ids[{index}]", id)


def check_range(field: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InvalidArgument(field, f"is {value:,}; give {least:,} to {most:,}")


def check_span(field: str, span: Micros, least: Micros, most: Micros) -> None:
    if not least <= span <= most:
        raise InvalidArgument(
            field, f"is {seconds_text(span)}; give {seconds_text(least)} to {seconds_text(most)}"
        )


def seconds_text(span: Micros) -> str:
    return f"{span / SECOND:.6f}".rstrip("0").rstrip(".") + "s"


def check_headers(field: str, headers: Mapping[str, str]) -> int:
    """Returns their size in a response."""
    if len(headers) > MAX_HEADERS:
        raise InvalidArgument(field, f"has {len(headers):,} entries; at most {MAX_HEADERS} fit")
    size = len("".join([*headers, *headers.values()]).encode())
    check_bytes(field, size, MAX_HEADER_BYTES)
    return size + _FRAMING_PER_HEADER * len(headers)


def check_content(field: str, content: Content) -> int:
    """Returns its size in a response."""
    size = len(content.payload) + len(content.envelope)
    if size > MAX_ENVELOPE_BYTES:  # Less is within both limits.
        check_bytes(f"{field}.payload", len(content.payload), MAX_PAYLOAD_BYTES)
        check_bytes(f"{field}.envelope", len(content.envelope), MAX_ENVELOPE_BYTES)
    if content.name:
        check_text(f"{field}.name", content.name)
        size += len(content.name.encode())
    if content.idempotency_key:
        check_text(f"{field}.idempotency_key", content.idempotency_key)
    return size + (check_headers(f"{field}.headers", content.headers) if content.headers else 0)


def clip_error(error: Error) -> Error:
    """The failure path never fails, so long error text is cut where other input is refused."""
    return Error(
        clip(error.type, MAX_NAME_BYTES),
        clip(error.message, MAX_MESSAGE_BYTES),
        clip(error.trace, MAX_TRACE_BYTES),
    )


def clip(text: str, most: int) -> str:
    """Keeps both ends: Java puts the cause at the top of a trace, and Python at the bottom."""
    encoded = text.encode()
    if len(encoded) <= most:
        return text
    half = (most - len(_CUT_MARK)) // 2
    return (encoded[:half] + _CUT_MARK + encoded[-half:]).decode(errors="ignore")


def error_size(error: Error) -> int:
    return len(f"{error.type}{error.message}{error.trace}".encode())
