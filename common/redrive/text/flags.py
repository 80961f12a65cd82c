"""A filter as the command line's flags, which are also the console's URL parameters."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from redrive.text import counted, shell_word
from redrive.text.records import record

if TYPE_CHECKING:
    from redrive.v1.dead_letters_pb2 import DeadLetterFilter
    from redrive.v1.redrives_pb2 import RedriveTask

_IDS_NAMED = 3
# The flags whose filter field has another name.
RENAMED_FIELDS = {
    "group": "fingerprint",
    "error": "error_contains",
    "since": "failed_after",
    "until": "failed_before",
    "key": "idempotency_key",
    "header": "headers",
    "id": "ids",
    "payload": "payload_contains",
    "field": "payload_fields",
}


def flag_words(flags: Mapping[str, object]) -> list[str]:
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
    return words


def filter_flags(filter: "DeadLetterFilter") -> dict[str, Any]:
    given = record(filter, without={"all", "discarded"})
    for pairs in ("headers", "payload_fields"):
        given[pairs] = [f"{name}={value}" for name, value in given[pairs].items()]
    if seconds := given.pop("failed_within"):
        in_hours = seconds % 3_600 == 0
        given["failed_after"] = f"{seconds / 3_600:.0f}h" if in_hours else f"{seconds:.15g}s"
    flags = {field: flag for flag, field in RENAMED_FIELDS.items()}
    return {flags.get(field, field): value or None for field, value in given.items()}


def scope_text(task: "RedriveTask") -> str:
    words = ["--to-queue", task.to_queue] if task.to_queue else []
    words += ["--limit", str(task.limit)] if task.limit else []
    words += ["--include-parked"] if task.include_parked else []
    return flags_text(task.filter, *words)


def flags_text(filter: "DeadLetterFilter", *after: str) -> str:
    """The flags, to read. Some values may be hidden or left out, so never to suggest."""
    flags = filter_flags(filter)
    ids = flags["id"] or []
    words = [*(flag_words(flags | {"id": ids[:_IDS_NAMED]}) or ["--all"]), *after]
    more = f" (and {counted(len(ids) - _IDS_NAMED, 'more id')})" if ids[_IDS_NAMED:] else ""
    return " ".join(map(shell_word, words)) + more
