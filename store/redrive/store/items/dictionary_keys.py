"""Blanks a dictionary's keys in the path to a field, where they cannot be a model's own fields."""

import re

from redrive.store.items.proper_names import NAME, has_known_word
from redrive.store.items.vocabulary import is_system_part

_LOOKUP = re.compile(r"\w+_(?:by|per)_[a-z]+")
_PLURAL = re.compile(r"(?!details|extras|claims)[a-z_]{2,}[^isu\W]s")
# A language, a country, a currency or a name.
_KEY = re.compile(
    rf"(?!id|ip|to|cc|at|by|on|no|tz|ts|db|os)[a-z]{{2}}(?:[-_][A-Z]\w{{1,3}})?|[A-Z]{{2,3}}"
    rf"|{NAME}(?: {NAME})*+"
)


def without_keys(path: str, is_missing: bool) -> str:
    parts = path.removesuffix("\n").split(".")
    # What is missing was named by the model.
    for place in range(1, len(parts) - is_missing):
        if _is_key(parts[place], parent=parts[place - 1]):
            parts[place] = "#"
    return ".".join(parts) + "\n" * path.endswith("\n")


def _is_key(part: str, parent: str) -> bool:
    if _PLURAL.fullmatch(parent) and _KEY.fullmatch(part):
        return not (is_system_part(parent) or has_known_word(part))
    return bool(_LOOKUP.fullmatch(parent)) and part != "[key]"
