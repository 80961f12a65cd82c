"""Cuts JSON Lines or a JSON array into records, holding one at a time.

Only boundaries are found here. Parsing each record apart is what lets a bad one be refused alone.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from redrive.client.transfer.problems import BrokenFile

# Enough for the largest letter that the server exports, with every byte escaped.
MAX_RECORD_CHARACTERS = 25_000_000
# A parsed value takes many times its text. A 1 MiB payload or an exported history has fewer.
MAX_RECORD_VALUES = 1_000_000
TOO_MANY_VALUES = f"has over {MAX_RECORD_VALUES:,} values; a payload may have 1 MiB"
_CHUNK_CHARACTERS = 256 * 1024
_DEEPEST_NESTING = 10_000

# Files joined with cat have a byte-order mark at each seam.
_BLANKS = re.compile(r"[ \t\n\ufeff]*")
_REST_OF_LINE = re.compile(r"[^\n]*")
_LINE_BREAKS = re.compile(r"\n*")
_STRING_BODY = re.compile(r'(?:[^"\\\n]++|\\.)*+')
_FLAT = rf'(?:[^"\[\]{{}}]++|"{_STRING_BODY.pattern}")*+'
# Passes over the innermost lists and objects too, as a step for each would be slow.
_UP_TO_BRACKET = re.compile(rf"{_FLAT}(?:(?:\[{_FLAT}\]|\{{{_FLAT}\}}){_FLAT})*+")
# Each value but the outermost follows one of these marks, outside a string.
_TOO_MANY_MARKS = re.compile(
    rf'(?:(?:[^"\[{{,]++|"{_STRING_BODY.pattern}"?)*+[\[{{,]){{{MAX_RECORD_VALUES}}}+'
)
_UP_TO_BRACKET_OR_COMMA = re.compile(r'[^"\[\]{},]*')
_CLOSERS = {"{": "}", "[": "]"}


class RecordText(NamedTuple):
    line: int
    """Where the record starts, from 1."""
    element: int | None
    """Its place in an array, from 1, since a whole array may be on one line."""
    text: str | None
    """None when it is over the size limit."""


def split_records(stream: TextIO) -> Iterator[RecordText]:
    """The stream must translate line endings. Raises BrokenFile for an array that breaks off."""
    cursor = _Cursor(stream)
    while cursor.start_record() == "[":
        yield from _array_elements(cursor)
    while cursor.start_record():
        yield _line(cursor)


def has_too_many_values(text: str) -> bool:
    return len(text) > MAX_RECORD_VALUES and _TOO_MANY_MARKS.match(text) is not None


class _Cursor:
    """Moves through a stream, keeping the text since the start of the current record."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._chunk = ""
        self._at = 0
        self._kept: list[str] = []
        self.size = 0
        self.line = 1

    def peek(self) -> str:
        """The next character, or "" at the end."""
        if self._at == len(self._chunk):
            self._chunk, self._at = self._stream.read(_CHUNK_CHARACTERS), 0
        return self._chunk[self._at : self._at + 1]

    def step(self) -> str:
        character = self.peek()
        self._keep(character)
        return character

    def run(self, pattern: re.Pattern[str]) -> str:
        """Moves over all that the pattern matches, and returns the character after it."""
        while self.peek():
            match = pattern.match(self._chunk, self._at)
            assert match is not None  # Every pattern here matches the empty string.
            self._keep(match[0])
            if self._at < len(self._chunk):
                break
        return self.peek()

    def start_record(self) -> str:
        """Moves over blanks, forgets what came before, and returns the next character."""
        following = self.run(_BLANKS)
        self._kept, self.size = [], 0
        return following

    def record(self) -> str | None:
        return "".join(self._kept) if self.size <= MAX_RECORD_CHARACTERS else None

    def _keep(self, text: str) -> None:
        self._at += len(text)
        self.line += text.count("\n")
        self.size += len(text)
        if self.size <= MAX_RECORD_CHARACTERS:
            self._kept.append(text)
        else:
            self._kept.clear()


def _line(cursor: _Cursor) -> RecordText:
    line = cursor.line
    cursor.run(_REST_OF_LINE)
    if (cursor.record() or "").rstrip() == "{":
        # An indented object, as jq prints it. Going by indentation rather than by brackets
        # keeps a damaged one from swallowing the next.
        while (following := cursor.run(_LINE_BREAKS)) in (" ", "\t", "}"):
            cursor.run(_REST_OF_LINE)
            if following == "}":
                break
    return RecordText(line, None, cursor.record())


def _array_elements(cursor: _Cursor) -> Iterator[RecordText]:
    cursor.step()
    element = 0
    while (first := cursor.start_record()) != "]":
        line, element = cursor.line, element + 1
        if not first:
            raise BrokenFile(line, "the array has no closing ]; the file may have been cut short")
        if problem := _pass_value(cursor):
            raise BrokenFile(line, f"record {element} {problem}")
        yield RecordText(line, element, cursor.record())
        separator = cursor.start_record()
        if separator == ",":
            cursor.step()
        elif separator not in ("]", ""):
            raise BrokenFile(cursor.line, f"a comma or ] must follow record {element}")
    cursor.step()


def _pass_value(cursor: _Cursor) -> str | None:
    """Moves to the end of one array element, or says why it has none."""
    closers: list[str] = []
    opened = 0
    while character := cursor.run(_UP_TO_BRACKET if closers else _UP_TO_BRACKET_OR_COMMA):
        if not closers and character in ",]":
            return None
        cursor.step()
        if character == '"':
            # An escape ends the run only where a chunk ends in the middle of it.
            while (end := cursor.run(_STRING_BODY)) == "\\":
                cursor.step()
                cursor.step()
            if end == "\n":
                return f"has a string with no closing quote, on line {cursor.line}"
            cursor.step()
        elif character in _CLOSERS:
            closers.append(_CLOSERS[character])
            if len(closers) > _DEEPEST_NESTING:
                return "is nested too deeply"
            # Each of these holds at least one more value.
            if (opened := opened + 1) > MAX_RECORD_VALUES // 2:
                return TOO_MANY_VALUES
        elif not closers or closers.pop() != character:
            return f"has brackets that do not match, as seen on line {cursor.line}"
        elif not closers:
            return None
    return "never ends; the file may have been cut short"
