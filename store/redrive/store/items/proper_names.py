"""Blanks the names of people and places, and keeps those of products, classes and states."""

import re

from redrive.store.items.text_rules import Rule
from redrive.store.items.vocabulary import SYSTEM, is_known

_CAPITAL = "A-ZÀ-ÖØ-ÞĆČĐİŁŚŞŠŻŽ"
_SMALL = "a-zß-öø-ÿā-ž"
# Ida, O'Neil, McCoy and Smith-Jones, but not OrderLine or HTTP.
NAME = rf"[{_CAPITAL}](?:(?:'|a?c)[{_CAPITAL}])?[{_SMALL}]++(?:-[{_CAPITAL}][{_SMALL}]++)*+"
_PARTICLE = r"(?:(?:van|von|de[lnr]?|d[aiu]|bin|al|la) ){0,2}"
_MORE = rf"(?:(?:-| {_PARTICLE}){NAME}(?![\w(])){{0,5}}+(?![\w(/\\-]|[.\[{{]\w)"
# Capitalised words in a row, and those that follow them as a town follows a person.
_RUN = (
    rf"([{_CAPITAL}](?<![\w.$/\\#@-].)(?:(?:'|a?c)[{_CAPITAL}])?[{_SMALL}]++{_MORE})"
    rf"((?:, {NAME}{_MORE}| \({NAME}{_MORE}\)){{0,9}}+)"
)
_PLACE = "city|town|village|depot|warehouse|office|desk|station|airport|clinic"
_PERSON = "customer|user|patient|guest|member|employee|holder|recipient|owner|passenger|student"
# What one word must follow or come before, to be a name. After "to" or "in" it may be a product.
_BEFORE = re.compile(
    r"\b(?:near|outside|(?:lives|located|based|resident|born|[Nn]o \w+(?: \w+)? available) in"
    rf"|(?i:{_PLACE}|{_PERSON}|location|country|currency code)"
    r"(?:['\"]?:)?) ['\"]?$"
)
_AFTER = re.compile(rf"['\"]? (?:{_PLACE})\b")
# the Ghent customs office
_SOON_AFTER = re.compile(rf" (?!data|help|back)[a-z]++ (?:{_PLACE})\b")
# Where data goes to or comes from is a product, even if it has two words.
_OTHER_END = re.compile(r"\b(?:to|from|via|with|in|into|on|at) (?:the )?['\"]?$")
# What follows these is a reason, a status's phrase, or the program's own name for something.
_NO_NAME_AFTER = re.compile(
    r"(?i)(?:#|(?:error|exception|reason|failure|ed):"
    r"""|(?:column|field|sheet|header|property|reading|status|plan):?) ['"]?$"""
)
_SYSTEM = frozenset(SYSTEM.split()) | {"timed", "connecting", "calling", "cast", "unavailable"}
_SYSTEM |= {"upload", "download", "export", "import", "push", "publish", "fetch", "login"}
_NAME = re.compile(NAME)
_WORD = re.compile(r"[a-z]+")
_ENGLISH = ("the", "is", "has", "not", "for", "of", "to", "by", "at", "and")
_CLAUSE_END = re.compile(r"[:;.] |\n")


def _is_english(text: str) -> bool:
    """Other languages have capitalised words that are neither known nor names."""
    words = _WORD.findall(text.lower())
    return any(word in _ENGLISH or (len(word) > 2 and is_known(word)) for word in words)


def _is_about_a_system(before: str, after: str) -> bool:
    near = _WORD.findall(_CLAUSE_END.split(before)[-1].lower())[-4:]
    near += _WORD.findall(after.partition(":")[0])[:1] if after.startswith(" ") else []
    return any(word in _SYSTEM or word[:-1] in _SYSTEM for word in near)


def _is_name(words: list[str], before: str, after: str) -> bool:
    if len(words) == 1:
        is_a_site = _AFTER.match(after) or (before.endswith("the ") and _SOON_AFTER.match(after))
        is_placed = is_a_site or _BEFORE.search(before[-40:])
        return bool(is_placed) and not _is_about_a_system(before, after)
    if _OTHER_END.search(before) and _is_about_a_system(before, after):
        return False
    return not _NO_NAME_AFTER.search(before) and _is_english(f"{before} {after}")


def _name(match: re.Match[str]) -> str:
    words = match[1].split()
    # A known word before a name is its title or the sentence's start: Patient Ida Berg.
    title = f"{words.pop(0)} " if is_known(words[0]) else ""
    if not words or has_known_word(" ".join(words)):
        return match[0]
    text, start, end = match.string, *match.span(1)
    is_a_heading = title and len(words) == 1 and not text.startswith(" ", end)  # User Frozen
    before, after = text[max(0, start - 60) : start] + title, text[end : end + 20]
    if is_a_heading or not _is_name(words, before, after):
        return match[0]
    return f"{title}#{match[2] if has_known_word(match[2]) else ''}"


def has_known_word(text: str) -> bool:
    """Whether any of its capitalised words is no name."""
    return any(map(is_known, _NAME.findall(text)))


RULES: list[Rule] = [("", _RUN, _name)]
