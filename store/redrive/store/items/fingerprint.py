"""Sorts errors by cause: what varies between two failures of one cause is blanked, then hashed."""

import functools
import hashlib
import itertools
import re
from http import HTTPStatus

from redrive.store.items.blanking import blank
from redrive.store.items.echoes import blank_echoes, without_rows
from redrive.store.items.names import names_in, numbered_hosts_in
from redrive.store.items.text_rules import QUOTED
from redrive.store.items.traces import hidden_cause, without_frames
from redrive.store.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES, MAX_TRACE_BYTES, clip
from redrive.store.values import Error

_READ = 400
# Java's errors whose whole message is the input.
_ONLY_ECHO = ("CharsetNameException", "UnsupportedCharsetException", "UnsupportedEncodingException")
_FAILURE_STATUSES = {status for status in HTTPStatus if status >= HTTPStatus.MULTIPLE_CHOICES}

# What names a cause although it holds digits, where every other number is a detail.
_CODES = re.compile(
    r"""(?:\b(?=[acefghnoprswACEHOPRSW45:])|^)(?:
      (?i:\b(?:http(?:/[\d.]+)?|status(?:[ _]?code)?|code|error|returned|responded(?:\ with)?
               |response|answered|smtp))
          ["']?[\s:=(\["']{1,4}([1-5]\d\d)(?![\w.-]\w|\d|\ ?(?:ms|s|bytes|rows|items)\b)
    | (?:^\[?|\b(?:got|received|failed\ with)\ |://\S{1,200}:\ )
          (40\d|41[0-8]|42[2-9]|50[0-4])(?=[],:;]|\.?$|\ from\b)
    | (?<![\w.:/-])([45]\d\d)(?=\ (?:Client|Server|Bad|Unauthorized|Payment|Forbidden|Not\ Found
          |Method|Not\ Acceptable|Request|Conflict|Gone|Precondition|Payload|Content|Unsupported
          |Unprocessable|Too\ Many|Internal|Not\ Implemented|Service|Gateway
          |error\ responses)\b)
    | (?i:\b(?:errno|sqlstate|winerror|error[ _]?code|exit(?:ed\ with)?\ (?:code|status)|signal))
          [\s:=(\[]{1,3}(-?\d[\dA-Z]{0,4})\b
    | \b((?:ORA|PLS)-\d{5})\b
    | (?i:\berror)\ (\d{4,5})\b
    | (?:^|named\ |column\ |attribute\ )["']([a-z_]{3,}\d{1,3})["']
    | ^\(?(?:Error\ )?(\d{4})(?=,\ ["']|\ \(\w{5}\):)
    )""",
    re.VERBOSE,
)

# More of the same, which only the hash takes: these may be data, so viewers never see them.
_PRIVATE_CODES = re.compile(
    r"""(?ix)\b(?=[cefprstw])(?:
        (?: (?:exit|return|err(?:or)?|status|result|reason)[ _-]?code | exit[ _-]?(?:status|value)
          | exit(?:ed(?:\ with)?)? | with\ (?:code|status) | (?:rc|code|status)(?==)
          | (?<=[("'])code )
        ["']?[\s:=(\[]{1,3}(-?\d{1,6}|0x[\da-f]{1,8})(?![\w-]|[.:]\d|\ ?(?:ms|s|errors?)\b)
      | (?:constraint|relation|table|field|property|reading)
        \ ["']([a-z_]+[a-z]\d\d?(?:_[a-z_]+)?)["']
    )"""
)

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
# Not a port or a character set's number, whose value decides whether it is kept.
_LONG_NUMBER = re.compile(r"\d(?<![\w:]\d)\d{3,}+\b(?<!-8859|-125\d)", re.ASCII)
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
    # Errors that differ only in their long numbers share the work, unless a digit is kept.
    seen: dict[str, int] = {}

    def stand_in(number: re.Match[str]) -> str:
        """Starts with a 7. Unequal numbers stay unequal, since some rules look for repeats."""
        return f"{seen.setdefault(number[0], len(seen)):03}".rjust(len(number[0]), "7")

    alike = _apply_rules(_LONG_NUMBER.sub(stand_in, text))
    return _apply_rules(text) if "7" in "".join(alike) else alike


@functools.lru_cache(maxsize=1024)
def _apply_rules(text: str) -> tuple[str, ...]:
    kept = {"".join(found) for codes in (_CODES, _PRIVATE_CODES) for found in codes.findall(text)}
    kept |= numbered_hosts_in(text)
    text = blank_echoes(text)
    kept |= names_in(text)
    # Cut again, and shorter: details of different lengths shift where the first cut fell.
    return (_ends(blank(text), _READ // 2), *sorted(kept))


def _ends(text: str, length: int) -> str:
    """A cause is named at the start or at the end; the middle is the data it happened to."""
    return text if len(text) <= 2 * length else f"{text[:length]} {text[-length:]}"


def codes_in(message: str) -> list[str]:
    """HTTP statuses, errnos and the like. Not the names and bare numbers that could be data."""
    found = _CODES.finditer(_ends(message, _READ))
    return sorted({code for match in found if (code := _safe_code(match))})


def _safe_code(match: re.Match[str]) -> str | None:
    if status := match[1] or match[2] or match[3]:
        # "code 417" may be a card's.
        is_bare = match[1] and match[0].lower().startswith("code")
        return status if int(status) in _FAILURE_STATUSES and not is_bare else None
    # "error code 4821" may be one that a user typed.
    return match[5] or (None if re.match("(?i)error", match[0]) else match[4])


def public_name(error: Error, cause: str) -> str:
    """Names an error in what viewers read and what is kept for good."""
    name = Error(" ".join([error.type or "an error", *codes_in(error.message)])).headline
    return f"{name} (cause {cause})"
