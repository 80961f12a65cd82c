"""Ordered substitutions, each tried only on text that it could match."""

import re
from collections.abc import Callable

# Hints between bars, a pattern and its replacement. A rule runs only if the text, in small
# letters, holds one of its hints.
Rule = tuple[str, str, str | Callable[[re.Match[str]], str]]

# An apostrophe inside a word closes nothing: 'O'Neil'.
QUOTED = r"""(?:'(?:[^'\n]|(?<=[\w\\])'(?=\w))*+'|(?<!\\)"(?:[^"\n]|(?<=\\)"(?=.*"))*+")"""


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
