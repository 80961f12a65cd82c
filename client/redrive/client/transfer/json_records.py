"""Hands a file to the json module a record at a time, so that a bad one is refused alone."""

import re
from collections.abc import Iterator
from json import JSONDecodeError
from typing import TextIO

from redrive.client.transfer.exact_json import DECODER, Json, Place
from redrive.client.transfer.problems import NOT_TEXT, UNDECODED, BadRecord, BrokenFile

# Enough for the largest letter that the server exports, with every byte escaped.
MAX_RECORD_CHARACTERS = 25_000_000
# A parsed value takes many times its text. A 1 MiB payload or an exported history has fewer.
_MAX_VALUES = 1_000_000
_CHUNK_CHARACTERS = 256 * 1024

# Files joined with cat have a byte-order mark at each seam.
_NOT_BLANK = re.compile(r"[^ \t\r\n\ufeff]")
# Each value but the outermost follows one of these marks, outside a string.
_MOST_VALUES = re.compile(rf'(?:(?:[^"\[{{,]++|"(?:[^"\\]++|\\.)*+"?)*+[\[{{,]){{{_MAX_VALUES}}}+')
_MARK = re.compile(r'(?:[^"\\\[\]{}]++|\[\])*+(\\.|[^\\]|$)', re.DOTALL)
_SHAPELESS = re.compile("delimiter|property name|Unterminated")
_INDENTED = re.compile(r"\{\s*\n")


class JsonRecords:
    def __init__(self, head: str, stream: TextIO) -> None:
        """`head` has been read from the stream already."""
        self._text, self._stream = head, stream
        self._at, self._line = 0, 1

    def __iter__(self) -> Iterator[tuple[Place, Json]]:
        while self._find(_NOT_BLANK) == "[":
            yield from self._array()
        while self._find(_NOT_BLANK):
            place = self._line, 0
            try:
                yield place, self._value()
            except BadRecord as problem:
                # Going by lines, not brackets, keeps a damaged record from swallowing the next.
                indented = _INDENTED.match(self._text, self._at)
                self._find(re.compile(r"\n[^\s}]" if indented else r"[\r\n]"))
                yield place, problem

    def _array(self) -> Iterator[tuple[Place, Json]]:
        element, mark = 0, "["
        while mark != "]":
            self._at += 1
            if (first := self._find(_NOT_BLANK)) == "]":
                break
            line, element = self._line, element + 1
            if not first:
                raise BrokenFile(line, "the array has no closing ]; it may have been cut short")
            try:
                yield (line, element), self._value()
            except BadRecord as problem:
                if first not in "{[" or _SHAPELESS.search(str(problem)) or not self._pass_over():
                    ending = f"record {element} never ends, or was cut short ({problem})"
                    raise BrokenFile(line, ending) from None
                yield (line, element), problem
            if (mark := self._find(_NOT_BLANK)) not in (",", "]"):
                raise BrokenFile(self._line, f"a comma or ] must follow record {element}")
        self._at += 1

    def _value(self) -> Json:
        """Raises if the record's end is unknown, and then stays at its start."""
        while True:
            text, at = self._text, self._at
            if full := len(text) - at > _MAX_VALUES and _MOST_VALUES.match(text, at):
                text = text[: full.end()]
            try:
                value, end = DECODER.raw_decode(text, at)
            except RecursionError:
                raise BadRecord("the JSON is nested too deeply; give it as a string") from None
            except JSONDecodeError as error:
                is_cut = error.pos > len(text) - 10 or error.msg.startswith("Unterminated")
                if is_cut and (full or len(text) - at >= MAX_RECORD_CHARACTERS):
                    most = f"{_MAX_VALUES:,} values" if full else f"{len(text) - at:,} characters"
                    raise BadRecord(f"it has over {most}; a payload may have 1 MiB") from None
                if not (is_cut and self._read_more()):
                    raise BadRecord(self._describe(error)) from None
            else:
                self._move_to(end)
                is_text = text.isascii() or not UNDECODED.search(text, at, end)
                return value if is_text else BadRecord(NOT_TEXT, value)

    def _describe(self, error: JSONDecodeError) -> str:
        if UNDECODED.search(error.doc, self._at, error.pos + 1):
            return NOT_TEXT
        if error.doc[self._at] != "{":
            return "a record starts with {; remove comments, commas and other text between records"
        line = self._line + error.doc.count("\n", self._at, error.pos)
        problem = error.msg.replace("Invalid control character", "Unterminated string, or a tab,")
        place = f"character {error.pos - self._at + 1} of the record, on line {line}"
        return f"not valid JSON: {problem.removesuffix(' at')} at {place}"

    def _pass_over(self) -> bool:
        """Moves past an array's element that json cannot read, without holding it."""
        depth, in_string = 0, False
        while self._at < len(self._text) - 1 or self._read_more():
            if (mark := _MARK.match(self._text, self._at)) is None:  # It ends in half an escape.
                self._move_to(len(self._text) - 1)
                continue
            self._move_to(mark.end())
            in_string ^= mark[1] == '"'
            if not in_string:
                depth += (mark[1] in ("[", "{")) - (mark[1] in ("]", "}"))
                if not depth:
                    return True
        return False

    def _find(self, pattern: re.Pattern[str]) -> str:
        """Moves to the next match, of one or two characters. Returns "" at the end."""
        while not (found := pattern.search(self._text, self._at)):
            self._move_to(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._move_to(len(self._text))
                return ""
        self._move_to(found.start())
        return found[0]

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        # With more left over, each small record after a large one would have its values counted.
        size = min(max(held, _CHUNK_CHARACTERS), _MAX_VALUES, MAX_RECORD_CHARACTERS - held)
        more = self._stream.read(size)
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
