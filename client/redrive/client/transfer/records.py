"""Finds the records in a file: JSON, or a table that the csv module reads."""

import csv
import io
import re
from collections.abc import Iterator, Set
from itertools import accumulate, chain
from typing import TextIO

from redrive.client.transfer.exact_json import Json, Place
from redrive.client.transfer.json_records import MAX_RECORD_CHARACTERS, JsonRecords
from redrive.client.transfer.problems import NOT_TEXT, UNDECODED, BadRecord, BrokenFile

_HEAD_CHARACTERS = 64 * 1024
_TITLE_LINES = 20
_JSON_START = re.compile(r"[\s\ufeff]*(\{|\[\s*[\[\]{]|$)")
_JSON_KEY = re.compile(r'"\s*:')


class Row(dict[str, Json]):
    """A record from a table, where an empty cell and an absent field look alike."""


def column_name(text: str) -> str:
    return "_".join(text.replace("\ufeff", "").lower().split())


def read_records(stream: TextIO, columns: Set[str]) -> Iterator[tuple[Place, Json]]:
    """A table's header is its first line with the most of `columns`. Raises BrokenFile."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    head = stream.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
    lines = [] if _JSON_START.match(head) else io.StringIO(head, newline="").readlines()
    quotes_above = [0, *accumulate(line.count('"') for line in lines[:_TITLE_LINES])]

    def rank(index: int, names: list[str]) -> tuple[bool, int]:
        """A line of JSON, or one inside a quoted cell, may hold these names as data."""
        known = 0 if _JSON_KEY.search(lines[index]) else len(columns & set(names))
        return known > 0 and quotes_above[index] % 2 == 0, known

    choices = [
        (rank(index, names), sum(map(bool, names)) > 1, -index, len(names), separator, names)
        for index, line in enumerate(lines[:_TITLE_LINES])
        for separator in ",;\t|"
        if (names := [*map(column_name, next(csv.reader([line], delimiter=separator)))])
    ]
    (_, known), _, index, _, separator, names = max(choices, default=((0, 0), 0, 0, 0, "", []))
    if lines and UNDECODED.search(lines[0][:2] + "".join(names)):
        raise BrokenFile(1, NOT_TEXT)
    may_be_json = len(lines) < 2 or any(line.lstrip().startswith(("{", "[")) for line in lines)
    if may_be_json and not known:
        yield from JsonRecords(head, stream)
        return
    if len(set(filter(None, names))) < sum(map(bool, names)):
        raise BrokenFile(1 - index, "two columns have the same name; rename one")
    rest = iter(lambda: stream.readline(MAX_RECORD_CHARACTERS), "")
    below = io.StringIO("".join(lines[1 - index :]) + next(rest, ""), newline="")
    is_padded = lines[-index].count(f"{separator} ") == len(names) - 1 > 0
    reader = csv.reader(
        chain(below, rest), delimiter=separator, skipinitialspace=is_padded, strict=True
    )
    line = 2 - index
    try:
        for row in reader:
            # Files joined with cat repeat their header.
            is_header = all(column_name(a[:99]) == b for a, b in zip(row, names, strict=False))
            if any(map(str.strip, row)) and not is_header:
                yield (line, 0), _record(names, row)
            line = 2 - index + reader.line_num
    except csv.Error as error:
        raise BrokenFile(line, f"not valid CSV ({error}); check this row's quotes") from None


def _record(names: list[str], row: list[str]) -> Json:
    if any(not cell.isascii() and UNDECODED.search(cell) for cell in row):
        return BadRecord(NOT_TEXT)
    if len(row) < len(names) or any(row[len(names) :]):
        size = "1 cell" if len(row) == 1 else f"{len(row)} cells"
        return BadRecord(f"the row has {size} and the header {len(names)}; check quotes")
    cells = enumerate(zip(names, row, strict=False), start=1)
    record = Row({name or f"column_{n}": cell or None for n, (name, cell) in cells if name or cell})
    for name in [name for name in record if name.startswith(("error.", "headers."))]:
        owner, _, part = name.partition(".")
        if isinstance(parts := record.setdefault(owner, {}), dict) and (cell := record.pop(name)):
            parts[part] = cell
    return record
