"""The stated limits, and the checks that hold input to them."""

from collections.abc import Sequence, Sized

from redrive.limits import MAX_NAME_BYTES as MAX_NAME_BYTES
from redrive.limits import MAX_PAYLOAD_BYTES as MAX_PAYLOAD_BYTES
from redrive.limits import Checks
from redrive.limits import seconds_text as seconds_text
from redrive.store.errors import InvalidArgument
from redrive.store.values import Content, Error

KIB = 1024
MIB = 1024 * KIB

MAX_ENTRIES = 1_000
MAX_REQUEST_BYTES = 16 * MIB
MAX_ENVELOPE_BYTES = 256 * KIB
MAX_TEXT_BYTES = 1_000
MAX_MESSAGE_BYTES = 4 * KIB
MAX_TRACE_BYTES = 16 * KIB

# A stock gRPC client takes 4 MiB. The rest is room for framing and for the small fields.
RESPONSE_BUDGET = 3 * MIB + 512 * KIB

_CUT_MARK = b" [... cut ...] "

_checks = Checks(InvalidArgument)
check_bytes = _checks.size
check_text = _checks.text
check_name = _checks.name
check_source_to_append_to = _checks.source_to_append_to
check_span = _checks.span
check_delay = _checks.delay
check_headers = _checks.headers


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


def check_content(field: str, content: Content) -> int:
    """Returns its size in a response."""
    size = _checks.content(f"{field}.", content)
    if content.envelope:
        check_bytes(f"{field}.envelope", len(content.envelope), MAX_ENVELOPE_BYTES)
    return size + len(content.envelope)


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
