"""Sorts errors by cause: what varies between two failures of one cause is blanked, then hashed."""

import functools
import hashlib
import itertools
import re
from collections.abc import Callable

from redrive.store.items.blanking import blank_values, blank_words
from redrive.store.items.codes import code_places
from redrive.store.items.dictionary_keys import without_keys
from redrive.store.items.echoes import blank_echoes, without_rows
from redrive.store.items.names import host_places, name_places, word_places
from redrive.store.items.public_codes import public_codes
from redrive.store.items.text_rules import QUOTED, Place
from redrive.store.items.traces import hidden_cause, without_frames
from redrive.store.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES, MAX_TRACE_BYTES, clip
from redrive.store.values import Error

_READ = 400
# Java's errors whose whole message is the input.
_ONLY_ECHO = ("CharsetNameException", "UnsupportedCharsetException", "UnsupportedEncodingException")
# One of pydantic's complaints: the field, what is wrong and of what kind, the echoed input,
# and what follows the echo.
_COMPLAINT = re.compile(
    r"(?m)^((?!\d+ validation error)\S.*+\n)?  (\S(?:(?! \[type=).)*+)"
    r" \[type=([\w.]++), input_value=(.+?)"
    r"((?:, input_type=\w++\]|$)(?:\n    For further information visit \S++)?)"
)
# These go on to tell where the parser stopped in the input.
_PARSERS = ("uuid_parsing", "date_from_", "date_parsing", "datetime_", "time_", "url_parsing")
_OWN_WORDING = ("Input ", "String should", "Field required", "Extra inputs", "Invalid JSON")
# A string, and the colon that makes it a key.
_STRING = re.compile(rf"({QUOTED})(:)?")
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_NUMBERED_FIELD = re.compile(r"(?<![^.])[A-Za-z_]{3,}\d\d?(?![^.\n])")


def fingerprint(error: Error) -> str:
    message, trace = clip(error.message, MAX_MESSAGE_BYTES), clip(error.trace, MAX_TRACE_BYTES)
    cause = ("#",) if error.type.endswith(_ONLY_ECHO) else _cause_in(message or trace)
    if message and (root := hidden_cause(message, trace)):
        cause += _cause_in(root)
    return hashlib.sha256(repr((error.type[:MAX_NAME_BYTES], *cause)).encode()).hexdigest()[:12]


def _cause_in(text: str) -> tuple[str, ...]:
    text = without_frames(text)
    if ", input_value=" not in text:
        return _blanked(_ends(without_rows(text), _READ))
    rest = _COMPLAINT.sub("", text).replace("validation errors", "validation error")
    # Each counts once, however many list entries share it, and none is lost to the cut.
    complaints = sorted({_complaint(*found) for found in _COMPLAINT.findall(text)}) or [("",)]
    first, *others = itertools.chain(*complaints)
    heading, *codes = _blanked(_ends(without_rows(rest), _READ))
    return (f"{heading} {first}".strip(), *codes, *others)


def _complaint(field: str, what: str, kind: str, echo: str, end: str) -> tuple[str, ...]:
    if kind.startswith(_PARSERS):
        what = what.partition(",")[0]
    if not what.startswith(_OWN_WORDING):
        what = _without_input(what, echo)
    if field.endswith(".[key]\n"):
        field = _without_input(field, echo)
    field = without_keys(field, is_missing=kind == "missing")
    # Quoted or bare as it came, which leaves what earlier releases left.
    value = "''" if echo[0] in "'\"" else "0"
    text = f"{field} {what} [type={kind}, input_value={value}{end}"
    return (*_blanked(_ends(text, _READ)), *_NUMBERED_FIELD.findall(field))


def _without_input(text: str, echo: str) -> str:
    """Blanks the strings of the input where a validator has worked them into its message."""
    for quoted in (found[1] for found in _STRING.finditer(echo[:_READ]) if not found[2]):
        # pydantic cuts the middle out of long input.
        head, cut, tail = quoted[1:-1].strip().lower().partition("...")
        if len(head) < 2 or (start := text.lower().find(head)) < 0:
            continue
        stop = text.lower().find(tail, start + len(head)) if cut else start + len(head)
        end = stop + len(tail)
        if stop >= 0 and not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            text = f"{text[:start]}#{text[end:]}"
    return text


def _blanked(text: str) -> tuple[str, ...]:
    """The text with its details blanked, followed by the codes and numbered names it holds."""
    # The rules see every digit as 0, so errors that differ only in digits share their work.
    blanked, places = _apply_rules(text.encode().translate(_ZEROS).decode())
    kept = {text[span] for span, values in places if not values or re.fullmatch(values, text[span])}
    return (blanked, *sorted(kept))


@functools.lru_cache(maxsize=1024)
def _apply_rules(text: str) -> tuple[str, tuple[Place, ...]]:
    """The blanked text, and where the original holds something to keep."""
    no_echoes = blank_echoes(text)
    no_values = blank_values(no_echoes)
    places = code_places(text) + host_places(text) + _still_in(no_echoes, text, name_places)
    places += _still_in(no_values, text, word_places)
    # Cut again, and shorter: details of different lengths shift where the first cut fell.
    return _ends(blank_words(no_values), _READ // 2), tuple(places)


def _still_in(rest: str, text: str, find: Callable[[str], list[Place]]) -> list[Place]:
    """The places in the text of what is found in the rest that blanking has left of it."""
    left = {rest[place.span] for place in find(rest)}
    return [place for place in find(text) if text[place.span] in left] if left else []


def _ends(text: str, length: int) -> str:
    """A cause is named at the start or at the end; the middle is the data it happened to."""
    return text if len(text) <= 2 * length else f"{text[:length]} {text[-length:]}"


def codes_in(message: str) -> list[str]:
    return sorted(public_codes(_ends(message, _READ)))


def public_name(error: Error, cause: str) -> str:
    """Names an error in what viewers read and what is kept for good."""
    name = Error(" ".join([error.type or "an error", *codes_in(error.message)])).headline
    return f"{name} (cause {cause})"
