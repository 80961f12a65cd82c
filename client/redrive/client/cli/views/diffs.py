"""What a repair does to one payload."""

import difflib
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.text import safe

_LINES_SHOWN = 12
_LINES_COMPARED = 500  # difflib takes quadratic time.
_WIDTH = 72


class _Number(str):
    """As it was written, so that a command that rounds it is seen to."""


def diff(id: str, before: bytes, after: bytes) -> RenderableType:
    old, new = _without_shared_ends(*_as_lines(before, after))
    matcher = difflib.SequenceMatcher(None, old[:_LINES_COMPARED], new[:_LINES_COMPARED])
    lines: list[Text] = []
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if change != "equal":
            # Each side is cut, so that a long removal cannot hide what replaces it.
            lines += _side("-", "red", old[old_start:old_end])
            lines += _side("+", "green", new[new_start:new_end])
    if len(lines) > 2 * _LINES_SHOWN or max(len(old), len(new)) > _LINES_COMPARED:
        lines[2 * _LINES_SHOWN :] = [Text("  and more", "dim")]
    title = Text(f"{safe(id)}: {len(before):,} to {len(after):,} bytes", "bold")
    return Group(title, *lines or [Text("  Only the JSON's layout changes.", "dim")])


def _side(sign: str, style: str, lines: list[str]) -> Iterator[Text]:
    yield from (Text(f"{sign} {safe(line)}", style) for line in lines[: _LINES_SHOWN // 2])
    if (more := len(lines) - _LINES_SHOWN // 2) > 0:
        yield Text(f"{sign} and {more:,} more", "dim")


def _without_shared_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for _ in ("start", "end"):
        shared = sum(takewhile(bool, map(str.__eq__, old, new)))
        old, new = old[shared:][::-1], new[shared:][::-1]
    return old, new


def _as_lines(*payloads: bytes) -> list[list[str]]:
    """All in one form: JSON fields if they can be, else text, else hex."""
    with suppress(ValueError, RecursionError):
        return [_folded(list(_fields("", _parse(each)))) for each in payloads]
    with suppress(UnicodeDecodeError):
        return [_folded(each.decode().splitlines(keepends=True)) for each in payloads]
    return [[each[at : at + 16].hex(" ") for at in range(0, len(each), 16)] for each in payloads]


def _parse(payload: bytes) -> object:
    return json.loads(payload.decode(), parse_int=_Number, parse_float=_Number)


def _fields(path: str, value: object) -> Iterator[str]:
    if value and isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(f"{path}.{key}" if path else str(key), each)
    else:
        text = value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
        yield f"{path}: {text}" if path else text


def _folded(lines: list[str]) -> list[str]:
    return [line[at : at + _WIDTH] for line in lines for at in range(0, len(line), _WIDTH)]
