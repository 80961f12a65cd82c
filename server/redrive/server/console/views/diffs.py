"""What an edit changes."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

import htpy as h
from htpy import Node

from redrive.server.console.views.parts import notice
from redrive.server.console.views.payloads import MOST_CHARACTERS, as_json, as_text, is_json
from redrive.text import counted, safe

_CONTEXT = 3
# Matching lines takes time that grows with the square of their number.
_MOST_LINES_MATCHED = 300
_MOST_LINES_SHOWN = 200
_MOST_AROUND = 200
_LONGEST_CHANGE = 2_000


def diff(old: bytes, new: bytes) -> Node:
    texts = [as_text(old), as_text(new)]
    # Indenting makes one long line readable, but would hide a change to the line ends.
    if all(b"\n" not in each and len(each) <= MOST_CHARACTERS for each in (old, new)):
        indented = [as_json(old), as_json(new)]
        if None not in indented and indented[0] != indented[1]:
            texts = indented
    if None in texts:
        texts = [each.hex("\n", -16) for each in (old, new)]
    before, after = ((text or "").split("\n") for text in texts)
    return [
        is_json(old) and not is_json(new) and notice("The payload was JSON, and this is not."),
        h.div(".card.code")[
            h.pre(".diff", tabindex=0, role="group", aria_label="Changes")[_lines(before, after)]
        ],
    ]


def _lines(before: list[str], after: list[str]) -> Iterator[Node]:
    start, end = _shared_ends(before, after)
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    steps = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MOST_LINES_MATCHED:
        steps = [*SequenceMatcher(None, old, new, autojunk=False).get_opcodes()]
    yield from map(_unchanged, before[max(start - _CONTEXT, 0) : start])
    for step, old_start, old_end, new_start, new_end in steps:
        gone, come = old[old_start:old_end], new[new_start:new_end]
        if step == "equal":
            yield from map(_unchanged, gone)
            continue
        for tag, sign, lines, others in ((h.del_, "-", gone, come), (h.ins, "+", come, gone)):
            for index, line in enumerate(lines[:_MOST_LINES_SHOWN]):
                yield tag[f"{sign} ", _marked(line, others[index] if index < len(others) else "")]
            if more := len(lines[_MOST_LINES_SHOWN:]):
                yield tag[f"{sign} and {counted(more, 'more line')}"]
    yield from map(_unchanged, before[len(before) - end :][:_CONTEXT])


def _unchanged(line: str) -> Node:
    return h.span[f"  {_cut(line, _MOST_AROUND)}"]


def _marked(line: str, other: str) -> Node:
    start, from_end = _shared_ends(line, other)
    end = len(line) - from_end
    lead = line[max(start - _MOST_AROUND, 0) : start]
    return [
        "…" * (len(lead) < start) + safe(lead),
        end > start and h.mark[_cut(line[start:end], _LONGEST_CHANGE)],
        _cut(line[end:], _MOST_AROUND),
    ]


def _shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How much they have in common at the start, and then at the end."""
    start = sum(takewhile(bool, map(eq, one, other)))
    return start, sum(takewhile(bool, map(eq, one[start:][::-1], other[start:][::-1])))


def _cut(text: str, most: int) -> str:
    return safe(text[:most]) + "…" * (len(text) > most)
