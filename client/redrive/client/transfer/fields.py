"""Typed access to the members of one JSON object. A null is the same as an absent member."""

import base64
import re
from collections.abc import Set
from difflib import get_close_matches

from redrive.client.transfer.exact_json import Json, Number, compact
from redrive.client.transfer.problems import BadRecord, quoted

_WHOLE_NUMBER = re.compile(r"([0-9]{1,19})(\.0+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Fields:
    """`path` is the object's place in the record, such as "error", or "" for the record."""

    def __init__(self, value: Json, path: str, known: Set[str], ignored: Set[str]) -> None:
        if not isinstance(value, dict):
            raise BadRecord(f"{path or 'a record'} must be a JSON object")
        self._members = value
        self._prefix = f"{path}." if path else ""
        if ignored:
            self._members = {
                name: each for name, each in value.items() if self.path(name) not in ignored
            }
        if unknown := self._members.keys() - known:
            raise BadRecord(self._describe_unknown(sorted(unknown), known))

    def path(self, name: str) -> str:
        return self._prefix + name

    def get(self, name: str) -> Json:
        return self._members.get(name)

    def text(self, name: str) -> str:
        value = self._members.get(name)
        return "" if value is None else _text(self.path(name), value)

    def count(self, name: str, largest: int = 2**31 - 1) -> int:
        if not (text := self.text(name)):
            return 0
        match = _WHOLE_NUMBER.fullmatch(text)
        if match is None or int(match[1]) > largest:
            raise BadRecord(
                f"{self.path(name)} {quoted(text)} must be a whole number, 0 to {largest}"
            )
        return int(match[1])

    def text_map(self, name: str) -> dict[str, str]:
        value = self._members.get(name)
        if value is None:
            return {}
        if not isinstance(value, dict):
            raise BadRecord(f"{self.path(name)} must be an object of strings")
        return {
            _text(self.path(name), key): compact(each)
            if isinstance(each, bool)
            else _text(f"{self.path(name)}[{quoted(key)}]", each)
            for key, each in value.items()
        }

    def binary(self, name: str) -> bytes | None:
        value = self._members.get(name)
        if value is None:
            return None
        if isinstance(value, str):
            try:
                # The base64 command wraps its lines.
                return base64.b64decode("".join(value.split()), validate=True)
            except ValueError:
                pass
        raise BadRecord(f"{self.path(name)} must be a string of standard, padded base64")

    def payload(self, name: str) -> bytes | None:
        """Text or JSON under `name`, or any bytes under `name`_base64."""
        value, encoded = self._members.get(name), self.binary(f"{name}_base64")
        if value is None:
            return encoded
        if encoded is not None:
            raise BadRecord(f"both {self.path(name)} and {name}_base64 are given; keep one")
        if not isinstance(value, str):
            # A lone surrogate goes back to the JSON escape that it came from.
            return compact(value).encode(errors="backslashreplace")
        try:
            return value.encode()
        except UnicodeEncodeError:
            raise BadRecord(
                f"{self.path(name)} has half of a surrogate pair; give its bytes as {name}_base64"
            ) from None

    def is_null(self, name: str) -> bool:
        return name in self._members and self._members[name] is None

    def _describe_unknown(self, unknown: list[str], known: Set[str]) -> str:
        name = unknown[0]
        shown = quoted(self.path(name))
        others = f" (and {len(unknown) - 1} more)" if len(unknown) > 1 else ""
        similar = get_close_matches(name[:100].lower(), known, n=1)
        fix = f"rename it {quoted(similar[0])}" if similar else "remove it"
        return f"unknown field {shown}{others}; {fix}, or pass --ignore-field {shown}"


def _text(path: str, value: Json) -> str:
    if isinstance(value, Number):
        return value.decode()
    if not isinstance(value, str):
        raise BadRecord(f"{path} must be a string")
    if not value.isascii() and _SURROGATE.search(value):
        raise BadRecord(f"{path} has half of a surrogate pair; remove that \\u escape")
    return value
