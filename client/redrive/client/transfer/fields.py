"""Readers for each sort of value in a record. Each takes the field's path, for its message."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from redrive.client.transfer.exact_json import Json, Number, compact, inside
from redrive.client.transfer.problems import BadRecord, quoted

Readers: TypeAlias = Mapping[str, Callable[[str, Json], Any]]

_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,19})(\.0+)?\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def members(path: str, value: Json, readers: Readers) -> dict[str, Any]:
    """A null is the same as an absent member, and NAME_base64 comes out as NAME."""
    if not isinstance(value, dict):
        raise BadRecord(f"{path or 'a record'} must be a JSON object")
    prefix, found = path and f"{path}.", {}
    for name, each in value.items():
        if name not in readers:
            raise BadRecord(f"unknown field {quoted(prefix + name)}")
        if each is not None:
            if (plain := name.removesuffix("_base64")) in found:
                raise BadRecord(f"both {prefix}{plain} and {plain}_base64 are given; keep one")
            found[plain] = readers[name](prefix + name, each)
    return found


def text(path: str, value: Json) -> str:
    if not isinstance(value, str):
        if isinstance(value, Number):
            return value.decode()
        raise BadRecord(f"{path} must be a string")
    if not value.isascii() and _SURROGATE.search(value):
        raise BadRecord(f"{path} has half of a surrogate pair; remove that \\u escape")
    return value


def count(path: str, value: Json, largest: int = 2**31 - 1) -> int:
    match = _WHOLE_NUMBER.fullmatch(written := text(path, value) or "0")
    if match is None or int(match[1]) > largest:
        raise BadRecord(f"{path} {quoted(written)} must be a whole number, 0 to {largest}")
    return int(match[1])


def text_map(path: str, value: Json) -> dict[str, str]:
    if not isinstance(value := inside(value), dict):
        raise BadRecord(f"{path} must be an object of strings")
    return {
        text(path, key): each
        if isinstance(each, str) and each.isascii()
        else text(f"{path}[{quoted(key)}]", compact(each) if isinstance(each, bool) else each)
        for key, each in value.items()
    }


def binary(path: str, value: Json) -> bytes:
    try:
        # The base64 command wraps its lines.
        return base64.b64decode("".join(str.split(value)), validate=True)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise BadRecord(f"{path} must be a string of standard, padded base64") from None


def payload(path: str, value: Json) -> bytes:
    if not isinstance(value, str):
        # A lone surrogate goes back to the JSON escape that it came from.
        return compact(value).encode(errors="backslashreplace")
    if not value.isascii() and _SURROGATE.search(value):
        raise BadRecord(f"{path} has half of a surrogate pair; give its bytes as {path}_base64")
    return value.encode()
