"""Says which flags of `redrive import` read a file that does not fit. None of them loses data."""

from difflib import get_close_matches
from typing import Any

from redrive.client.transfer.exact_json import Json, as_text
from redrive.client.transfer.formats import FORMATS
from redrive.client.transfer.mapping import Format
from redrive.client.transfer.problems import quoted
from redrive.client.transfer.record_reader import ERROR_FIELDS, RECORD_FIELDS
from redrive.text import shell_word

MAP_FIELDS = [*RECORD_FIELDS, *(f"error.{name}" for name in ERROR_FIELDS)]
_USUAL_NAMES = {  # The likeliest first.
    "payload": ("body", "data", "message"),
    "error": ("exception", "error_message", "last_error", "reason", "err", "message"),
}
_LETTER_NAMES = {"payload_base64", *_USUAL_NAMES}.union(*_USUAL_NAMES.values())
_MOST_NAMES = 50
# The server's limits.
_MOST_HEADERS, _HEADER_BYTES, _PAYLOAD_BYTES = 100, 64 * 1024, 1024 * 1024


def format_of(record: Json) -> str | None:
    """The tool that wrote this record."""
    for name, known in FORMATS.items():
        first = next(iter(known.unwrap(record)), None)
        # No tool writes an "error", and its format would make a header of it.
        if isinstance(first, dict) and known.signature <= first.keys() and "error" not in first:
            return name
    return None


def on_unknown_fields(record: dict[str, Json], has_queue: bool) -> str:
    """Names them all, with flags that keep them all. Empty if there are none."""
    unknown = [name for name in record if name not in RECORD_FIELDS]
    if isinstance(error := record.get("error"), dict):
        unknown += [f"error.{name}" for name in error if name not in ERROR_FIELDS]
    if not unknown:
        return ""
    names = [name for name in unknown[:_MOST_NAMES] if 0 < len(name) <= 60]
    maps = _guess_maps(record, names)
    if not {"payload", "payload_base64"} & {*record, *maps}:
        # With an error of its own it is a letter, whatever lists it holds.
        for name in () if record.get("error") or "error" in maps else names:
            if advice := _on_inner_records(record, name):
                return advice
        maps["payload"] = "."
    more = f" and {len(unknown) - _MOST_NAMES:,} more" if len(unknown) > _MOST_NAMES else ""
    listed = ", ".join(map(quoted, unknown[:_MOST_NAMES])) + more
    problem = f"unknown field{'s' * (len(unknown) > 1)} {listed}"
    remedy = "--map keeps any that it does not name as headers, so"
    if not _fits(record, maps):
        maps["payload"] = "."
        if not _fits(record, maps):
            return f"{problem}; shorten it to fit 64 KiB of headers or a payload of 1 MiB"
        remedy = (
            "too much for headers, but the whole record can be the payload. That would import "
            "other records again, so give records like this a file of their own, and"
        )
    queue = "" if has_queue or "queue" in {*record, *maps} else " --queue imported"
    return f"{problem}; {remedy} try --dry-run with {_flags(maps or {'queue': 'queue'})}{queue}"


def _on_inner_records(record: dict[str, Json], name: str) -> str:
    inner = record.get(name)
    if not (isinstance(inner, list) and inner and isinstance(inner[0], dict)):
        return ""
    outside = [key for key, each in record.items() if key != name and each][:_MOST_NAMES]
    # A list of anything but letters, such as an order's lines, is part of one payload.
    if outside and _LETTER_NAMES.isdisjoint(map(str.lower, inner[0])):
        return ""
    unread = f"to read those alone, without {', '.join(map(quoted, outside))}, " if outside else ""
    flags = _flags({"records": name})
    return f"the records seem to be inside {quoted(name)}; {unread}pass {flags}"


def _guess_maps(record: dict[str, Json], names: list[str]) -> dict[str, str]:
    maps = {name: name for name in names if name in MAP_FIELDS}
    absent = [field for field in RECORD_FIELDS if field not in record]
    for field, usual in _USUAL_NAMES.items():
        for name in (name for each in usual for name in names if name.lower() == each):
            if field in absent and name not in maps.values():
                maps.setdefault(field, name)
    for name in [name for name in names if name not in maps.values()]:
        for field in get_close_matches(name.lower(), absent, n=1, cutoff=0.85):
            maps.setdefault(field, name)
    return maps


def _fits(record: dict[str, Json], maps: dict[str, str]) -> bool:
    fields = Format({field: [path] for field, path in maps.items()}).convert(record)
    headers = fields["headers"]
    if len(headers) > _MOST_HEADERS or _bytes(*headers, *headers.values()) > _HEADER_BYTES:
        return False
    return _bytes(fields.get("payload")) <= _PAYLOAD_BYTES


def _bytes(*values: Any) -> int:
    return len("".join(map(as_text, values)).encode(errors="backslashreplace"))


def _flags(maps: dict[str, str]) -> str:
    return " ".join(f"--map {shell_word(f'{field}={path}')}" for field, path in maps.items())
