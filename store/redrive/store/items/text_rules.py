"""Ordered substitutions, each tried only on text that it could match.

Patterns are given text in which every digit is 0, so they write any digit as \\d.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

# Hints between bars, a pattern and its replacement. A rule runs only if the text, in small
# letters, holds one of its hints.
Rule = tuple[str, str, str | Callable[[re.Match[str]], str]]

# An apostrophe inside a word closes nothing: 'O'Neil'.
QUOTED = r"""(?:'(?:[^'\n]|(?<=[\w\\])'(?=\w))*+'|(?<!\\)"(?:[^"\n]|(?<=\\)"(?=.*"))*+")"""


class Place(NamedTuple):
    """A part of a text to keep. With a pattern of values, only if its real digits fit that."""

    span: slice
    values: str = ""


def places(pattern: re.Pattern[str], text: str, values: dict[str, str]) -> list[Place]:
    """Where the group of each match is. A named group may hold only the values of that name."""
    return [
        Place(slice(*match.span(match.lastindex or 0)), values.get(match.lastgroup or "", ""))
        for match in pattern.finditer(text)
    ]


def compiled(rules: list[Rule]) -> Callable[[str], str]:
    ready = [(hints.split("|"), re.compile(pattern).sub, new) for hints, pattern, new in rules]

    def apply(text: str) -> str:
        small = text.lower()
        for hints, substitute, replacement in ready:
            for hint in hints:
                if hint in small:
                    text = substitute(replacement, text)
                    break
        return text

    return apply
