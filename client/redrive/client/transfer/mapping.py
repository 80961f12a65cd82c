"""Reshapes another tool's records into ours, by a table of fields and the paths they come from."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from redrive.client.transfer.exact_json import Json, compact, inside
from redrive.client.transfer.record_reader import ERROR_FIELDS, RECORD_FIELDS
from redrive.client.transfer.records import column_name


@dataclass(frozen=True)
class Format:
    paths: Mapping[str, Sequence[str]]
    """For each field, the paths to try in turn. "records" leads to a list of records."""
    signature: Set[str] = frozenset()
    """Fields by which a file of this format is known."""
    dropped: Set[str] = frozenset()
    """What changes with each dump, and would make one message look like two."""
    decode: Callable[[Any], dict[str, Any]] = lambda record: {}
    """Gives the fields that no path can. It may change the record."""
    note: str = ""

    def unwrap(self, value: Json) -> list[Json]:
        found = [at(value, path) for path in self.paths.get("records", ())]
        return found[0] if found and isinstance(found[0], list) else [value]

    def convert(self, record: dict[str, Json]) -> dict[str, Any]:
        fields, used = self.decode(record), set(self.dropped)
        for field, paths in self.paths.items():
            for path in paths if field != "records" else ():
                if (value := at(record, path)) is not None:
                    fields.pop(f"{field}_base64", None)
                    fields[field] = value
                    # An id is not stored, so it stays as a header.
                    used |= {path, column_name(path)} if field != "id" else set()
                    break
        if not self.signature:
            named = {field.removesuffix("_base64") for field in fields}
            own = record.keys() & RECORD_FIELDS.keys() - used
            own = {name for name in own if name.removesuffix("_base64") not in named}
            fields |= {name: record[name] for name in own}
            used |= own - {"id"}
        given = fields.pop("error", None)
        error = dict(given) if isinstance(given, dict) else {"message": _as_text(given or "")}
        others = {name: error.pop(name) for name in error.keys() - ERROR_FIELDS.keys()}
        # A header that became the error may be a trace, which is too long to be both.
        own_headers = without(inside(fields.pop("headers", {})), used, "headers")
        headers = _flat(others, "error.") | _flat(own_headers, "", "headers")
        rest = {} if "." in used else _flat(without(record, used, opening=True))
        for name, each in rest.items():
            headers[name if headers.get(name, each) == each else f"record.{name}"] = each
        for field in [field for field in fields if "." in field]:
            owner, _, name = field.partition(".")
            (error if owner == "error" else headers)[name] = _as_text(fields.pop(field))
        return {**fields, "error": error, "headers": headers}


def at(value: Json, path: str) -> Json:
    """A path goes through objects, lists and strings of JSON. "." is the whole record."""
    if path in ("", "."):
        return value
    value = inside(value)
    first, _, rest = path.partition(".")
    if isinstance(value, list) and first.isdecimal() and int(first) < len(value):
        return at(value[int(first)], rest)
    if not isinstance(value, dict):
        return None
    for name, deeper in ((path, ""), (first, rest)):
        for spelling in (name, column_name(name)):
            if spelling in value:
                return at(value[spelling], deeper)
    return None


def without(value: Json, paths: Set[str], path: str = "", *, opening: bool = False) -> Json:
    """`opening` follows the paths into strings of JSON, as `at` does."""
    if path and not any(each.startswith(path) for each in paths):
        return value
    if opening and any(each.startswith(f"{path}.") for each in paths):
        value = inside(value)
    if isinstance(value, list):
        return [without(each, paths, f"{path}[]") for each in value]
    if not isinstance(value, dict):
        return value
    named = ((name, f"{path}.{name}" if path else name) for name in value)
    return {
        name: without(value[name], paths, full, opening=opening)
        for name, full in named
        if full not in paths
    }


def _flat(value: Json, prefix: str = "", name: str = "") -> dict[str, Json]:
    # Headers as a list of entries must come apart, or a credential among them would go unnoticed.
    entries: Any = value if isinstance(value, list) else ()
    for label in ("key", "name"):
        if entries and all(isinstance(e, dict) and e.keys() == {label, "value"} for e in entries):
            by_name = {_as_text(each[label]): each["value"] for each in entries}
            value = by_name if len(by_name) == len(entries) else value
    if not isinstance(value, dict):
        return {} if value is None else {name: _as_text(value)}
    nested = (_flat(each, f"{prefix}{key}.", prefix + key) for key, each in value.items())
    return {path: each for part in nested for path, each in part.items()}


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else compact(value)
