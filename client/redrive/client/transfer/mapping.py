"""Reshapes another tool's records into ours, by a table of fields and the paths they come from."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from redrive.client.transfer.exact_json import Json, as_text, inside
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
    """Gives the fields that no path can."""
    note: str = ""

    def unwrap(self, value: Json) -> list[Json]:
        _, found = _first(value, self.paths.get("records", ()))
        return found if isinstance(found, list) else [value]

    def convert(self, record: dict[str, Json]) -> dict[str, Any]:
        fields, sources = self.decode(record), {}
        for field, paths in self.paths.items():
            path, value = _first(record, paths)
            if value is not None and field != "records":
                fields.pop(f"{field}_base64", None)
                fields[field], sources[field] = value, path
        if not self.signature:
            named = {field.removesuffix("_base64") for field in fields}
            for name in record.keys() & RECORD_FIELDS.keys() - {*sources.values()}:
                if name.removesuffix("_base64") not in named:
                    fields[name], sources[name] = record[name], name
        # An id is not stored, so it stays as a header.
        used = {*self.dropped, *(path for field, path in sources.items() if field != "id")}
        given = fields.pop("error", None)
        error = dict(given) if isinstance(given, dict) else {"message": as_text(given or "")}
        others = {name: error.pop(name) for name in error.keys() - ERROR_FIELDS.keys()}

        def unused(value: Json, field: str) -> Json:
            return without(inside(value), used, sources.get(field, field), opening=True)

        headers: dict[str, str] = {}
        _add_headers(headers, unused(fields.pop("headers", {}), "headers"), "", "headers")
        if "." not in used:
            _add_headers(headers, unused(others, "error"), "error.")
            _add_headers(headers, unused(record, ""))
        for field in [field for field in fields if "." in field]:
            owner, _, name = field.partition(".")
            (error if owner == "error" else headers)[name] = as_text(fields.pop(field))
        return {**fields, "error": error, "headers": headers}


def _first(record: Json, paths: Sequence[str]) -> tuple[str, Json]:
    """The first path that leads to a value, as the record spells it, and that value."""
    found = (_follow(record, path) for path in paths)
    return next((each for each in found if each[1] is not None), ("", None))


def _follow(value: Json, path: str, above: str = "") -> tuple[str, Json]:
    """A path goes through objects, lists and strings of JSON. "." is the whole record."""
    if path in ("", "."):
        return above[:-1] or ".", value
    if isinstance(value := inside(value), list):
        value = {str(n): each for n, each in enumerate(value)}
    for name, _, rest in ((path, "", ""), path.partition(".")):
        for spelling in (name, column_name(name)):
            if isinstance(value, dict) and spelling in value:
                return _follow(value[spelling], rest, f"{above}{spelling}.")
    return "", None


def without(value: Json, paths: Set[str], path: str = "", *, opening: bool = False) -> Json:
    """`opening` follows the paths into strings of JSON. In a list, a null keeps the place."""
    prefix = path and f"{path}."
    if not any(each.startswith((prefix, f"{path}[]")) for each in paths):
        return value

    def rest(each: Json, at: str) -> Json:
        return None if at in paths else without(each, paths, at, opening=opening)

    if isinstance(value := inside(value) if opening else value, list):
        return [rest(rest(each, f"{path}[]"), f"{prefix}{n}") for n, each in enumerate(value)]
    if isinstance(value, dict):
        return {k: rest(v, prefix + k) for k, v in value.items() if prefix + k not in paths}
    return value


def _add_headers(headers: dict[str, str], value: Json, prefix: str = "", name: str = "") -> None:
    if isinstance(value, list) and value:
        # Headers as a list must come apart, or a credential among them would go unnoticed.
        entries: Any = [each for each in value if each not in (None, {})]
        for label in ("key", "name"):
            if all(isinstance(e, dict) and e.keys() - {"value"} == {label} for e in entries):
                by_name = {as_text(each[label]): each.get("value", "") for each in entries}
                has_values = not entries or any("value" in each for each in entries)
                value = by_name if has_values and len(by_name) == len(entries) else value
    if isinstance(value, dict):
        for key, each in value.items():
            _add_headers(headers, each, f"{prefix}{key}.", prefix + key)
    elif value is not None:
        # No value replaces another, not even where "a.b" stands beside an "a" that holds a "b".
        while headers.setdefault(name, text := as_text(value)) != text:
            name = f"record.{name}"
