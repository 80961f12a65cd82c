"""Whether a payload holds a text, or as JSON has these values at these paths. Pure, with no SQL."""

import json
import re
from collections.abc import Mapping, Sequence

_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
_ESCAPES = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')
_LITERALS = {True: "true", False: "false", None: "null"}


class _Number(str):
    """As it was written, since a float would round a long id."""


# Not strict, because producers do put raw line breaks in strings.
_DECODER = json.JSONDecoder(
    parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False
)


def has_text(payload: bytes, text: str) -> bool:
    """Each language's JSON escapes other characters, so the payload's escapes are undone."""
    wanted = text.encode()
    return wanted in payload or wanted in _ESCAPES.sub(_unescaped, payload)


def _unescaped(escapes: re.Match[bytes]) -> bytes:
    text: str = json.loads(b'"%b"' % escapes[0])
    return text.encode(errors="replace")


def has_fields(payload: bytes, wanted: Mapping[str, str]) -> bool:
    try:
        document = _DECODER.decode(payload.decode("utf-8-sig"))
        return all(_has(document, path.split("."), value) for path, value in wanted.items())
    except (ValueError, RecursionError):
        return False


def sure_to_appear(value: str) -> str:
    """Text that a matching payload holds, unless it has an escape."""
    return value.rstrip("0").removesuffix(".") if _DECIMAL.fullmatch(value) else value


def _has(node: object, path: Sequence[str], value: str) -> bool:
    if isinstance(node, list):
        if path and path[0].isascii() and path[0].isdigit():
            return int(path[0]) < len(node) and _has(node[int(path[0])], path[1:], value)
        return any(_has(element, path, value) for element in node)
    if isinstance(node, dict):
        # A key may itself hold dots.
        keys = ((".".join(path[:end]), path[end:]) for end in range(1, len(path) + 1))
        return any(_has(node[key], rest, value) for key, rest in keys if key in node)
    if path:
        return False
    if isinstance(node, _Number):
        return sure_to_appear(node) == sure_to_appear(value)
    return node == value if isinstance(node, str) else _LITERALS[node] == value  # type: ignore[index]
