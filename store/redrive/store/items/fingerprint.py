"""Sorts errors by cause: what varies between two failures of one cause is blanked, then hashed."""

import functools
import hashlib
import re
from http import HTTPStatus

from redrive.store.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES, MAX_TRACE_BYTES, clip
from redrive.store.values import Error

_READ = 400
_BLANK = "#"
_FAILURE_STATUSES = {status for status in HTTPStatus if status >= HTTPStatus.MULTIPLE_CHOICES}

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*"
_QUOTED = r"""(?:'[^'\n]*'|"[^"\n]*")"""

# A line of a Java or Node stack, or one of Python's with the source beneath it.
_FRAME = re.compile(r'\n[ \t]+(?:at .*|\.\.\. \d+ more.*|File ".*(?:\n {4}.*)*)')

# What names a cause although it holds digits, where every other number is a detail.
_CODES = re.compile(
    r"""
      (?i:\b(?:http(?:/[\d.]+)?|status(?:[ _]?code)?|code|error|returned|responded(?:\ with)?
               |response|answered|smtp))
          ["']?[\s:=(\["']{1,4}([1-5]\d\d)(?![\w.-]\w|\d|\ ?(?:ms|s|bytes|rows|items)\b)
    | (?:^\[?|\b(?:got|received|failed\ with)\ |://\S{1,200}:\ )
          (40\d|41[0-8]|42[2-9]|50[0-4])(?=[],:;]|\.?$|\ from\b)
    | (?<![\w.:/-])([45]\d\d)(?=\ (?:Client|Server|Bad|Unauthorized|Payment|Forbidden|Not\ Found
          |Method|Not\ Acceptable|Request|Conflict|Gone|Precondition|Payload|Content|Unsupported
          |Unprocessable|Too\ Many|Internal|Not\ Implemented|Service|Gateway)\b)
    | (?i:\b(?:errno|sqlstate|winerror|error[ _]?code|exit(?:ed\ with)?\ (?:code|status)|signal))
          [\s:=(\[]{1,3}(-?\d[\dA-Z]{0,4})\b
    | \b((?:ORA|PLS)-\d{5})\b
    | (?i:\berror)\ (\d{4,5})\b
    | (?:^|named\ |column\ |attribute\ )["']([a-z_]{3,}\d{1,3})["']
    | ^\(?(?:Error\ )?(\d{4})(?=,\ ["']|\ \(\w{5}\):)
    """,
    re.VERBOSE,
)

_DETAILS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # SQLAlchemy's and PostgreSQL's echo of the data.
        (r"(?s)\[parameters: .*|Failing row contains .*", ""),
        (r"\)=\(.*?\)(?= |$)", f")=({_BLANK})"),
        # A URL's credentials and query.
        (r"(?<=://)[^/\s@]+@|(?<=[\w/])\?\w[^\s\"')]*", ""),
        (r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", _BLANK),
        # Hexadecimal ids and UUIDs, whose first part may happen to hold no digit.
        (r"(?i)\b(?:[0-9a-f]+-)*[0-9a-f]{8,}(?:-\w+)*\b", _BLANK),
        # IPv6 addresses, and clock times.
        (r"(?i)(?<![\w:])\[?(?:[0-9a-f]{0,4}:){2,8}[0-9a-f]{0,4}(?!\w)\]?", _BLANK),
        (rf"\b{_WEEKDAY},? (?=\d|{_MONTH})", ""),
        (rf"\b{_MONTH}\.? +(?=\d)", ""),
        (r"/tmp/[\w./-]+", "/tmp/"),
        # Java's identity hashes.
        (r"@[0-9a-f]{4,8}\b", ""),
        # A quoted value that would not parse, or that names whose record it was. Other quoted
        # words, such as a missing key or column, tell causes apart.
        (
            r"(?i)(?<![a-z])(base \d+:|to float:|input string:|from string|parsing(?: time)?"
            r"|for type \w+:|time data|isoformat string:|text|value|duplicate entry|user(?:name)?"
            rf"|customer|account|tenant|order|token|id)[ :=]{{1,2}}{_QUOTED}",
            rf"\1 {_BLANK}",
        ),
        (rf"{_QUOTED}(?:\.\.\.)?(?= is not (?:a )?valid)", _BLANK),
        (r"(?<=dup key: )\{.*\}", _BLANK),
        # A quoted file's own name, but not its folder or its extension.
        (r"""(?<=/)[\w -]+(?=\.\w{1,5}['"])""", _BLANK),
        (r"(?i)\b((?:request|trace|correlation|message)[ _-]?id)[\"']?[ :=]+\S+", rf"\1 {_BLANK}"),
        # Prefixed ids such as cus_NffrFeUfNVHib, which need not hold a digit.
        (r"\b[a-z]{2,6}_(?=(?:[a-z\d]*[A-Z]){3})[A-Za-z\d]{10,}\b", _BLANK),
        # From the first part of a word that holds a digit, to the word's end: api-7d9f-xkqzp.
        (r"(?<![A-Za-z\d])[A-Za-z]*\d[\wµ-]*", _BLANK),
        (r"(?<!\w)[-+$€£](?=#)", ""),
        (r"# ?(?:[mµun]?s|sec|(?:milli)?seconds?|minutes?|hours?|[KMG]i?B|bytes?|[AP]M)\b", _BLANK),
        (r"""['"]#['"]""", _BLANK),
        # Dates, addresses and lists, whatever their length.
        (r"#(?:[\s,.:/+-]*#)+", _BLANK),
        (r"(# [a-z]+?)(?:s|\(s\))(?!\w)", r"\1"),
        (r"\s+", " "),
    )
]


def fingerprint(error: Error) -> str:
    text = clip(error.message, MAX_MESSAGE_BYTES) or clip(error.trace, MAX_TRACE_BYTES)
    return _fingerprint(error.type[:MAX_NAME_BYTES], _ends(_FRAME.sub("", text), _READ))


@functools.lru_cache(maxsize=1024)
def _fingerprint(type: str, message: str) -> str:
    return hashlib.sha256(repr((type, *cause_in(message))).encode()).hexdigest()[:12]


def cause_in(message: str) -> tuple[str, ...]:
    """The message with its details blanked, followed by the codes and names it holds."""
    codes = sorted({"".join(match.groups("")) for match in _CODES.finditer(message)})
    for detail, replacement in _DETAILS:
        message = detail.sub(replacement, message)
    # Cut again, and shorter: details of different lengths shift where the first cut fell.
    return (_ends(message.strip(), _READ // 2), *codes)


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
    return match[4] or match[5]


def public_name(error: Error, cause: str) -> str:
    """Names an error in what viewers read and what is kept for good."""
    name = Error(" ".join([error.type or "an error", *codes_in(error.message)])).headline
    return f"{name} (cause {cause})"
