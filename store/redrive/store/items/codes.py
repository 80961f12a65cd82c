"""Finds the statuses and codes that blanking would lose, although they tell causes apart."""

import re
from http import HTTPStatus

from redrive.store.items.text_rules import Place, places

_FAILURE_STATUSES = {status for status in HTTPStatus if status >= HTTPStatus.MULTIPLE_CHOICES}
# What a group of that name must hold.
_VALUES = {
    "status": r"[1-5]\d\d",
    "bare_status": r"40\d|41[0-8]|42[2-9]|50[0-4]",
    "failure": r"[45]\d\d",
}

# What names a cause although it holds digits, where every other number is a detail.
_CODES = re.compile(
    r"""(?:\b(?=[acefghnoprswACEHOPRSW\d:])|^)(?:
      (?i:\b(?:http(?:/[\d.]+)?|status(?:[ _]?code)?|code|error|returned|responded(?:\ with)?
               |response|answered|smtp))
          ["']?[\s:=(\["']{1,4}(?P<status>\d{3})(?![\w.-]\w|\d|\ ?(?:ms|s|bytes|rows|items)\b)
    | (?:^\[?|\b(?:got|received|failed\ with)\ |://\S{1,200}:\ )
          (?P<bare_status>\d{3})(?=[],:;]|\.?$|\ from\b)
    | (?<![\w.:/-])(?P<failure>\d{3})(?=\ (?:Client|Server|Bad|Unauthorized|Payment|Forbidden
          |Not\ Found|Method|Not\ Acceptable|Request|Conflict|Gone|Precondition|Payload|Content
          |Unsupported|Unprocessable|Too\ Many|Internal|Not\ Implemented|Service|Gateway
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
# Codes that are a customer's own.
_DATA_CODES = "zip post postal area country promo coupon voucher product bar verification uni"
_NOT_DATA = "".join(rf"(?<!{noun}.code)(?<!{noun}code)" for noun in _DATA_CODES.split())
# A small number after any word that announces a code, unless it counts something. Private too.
_SMALL_CODES = re.compile(
    rf"""(?ix)(?=[cefhrs])(?:
        code{_NOT_DATA} | status | \b(?:rc|state|reason|result|hresult|fault)
      | \breturned(?!\ \d++\ [a-z])
      # Not KeyError: 17, or the count in "Error: 3 rows failed".
      | (?<![a-z])err(?:or|no)?(?!:\ \d++\ [a-z])(?:[ _]?(?:number|num|no\.?))? | error(?=\ )
    )["']?[\s:=(\[\#"']{{1,4}}(-?\d{{1,5}}|0x[\da-f]{{1,8}})
    (?![\w%-]|[.:,/]\d|\ (?:of|m?s|seconds|times|bytes|rows|items)\b)"""
)
# A mail server's reason, after its status: 550 5.1.1.
_MAIL_CODES = re.compile(r"\b\d{3}[ -](\d\.\d\.\d{1,3})(?!\.?\w)")


def code_places(text: str) -> list[Place]:
    patterns = (_CODES, _PRIVATE_CODES, _SMALL_CODES, _MAIL_CODES)
    return [place for pattern in patterns for place in places(pattern, text, _VALUES)]


def public_codes(text: str) -> set[str]:
    """HTTP statuses, errnos and the like. Not the names and bare numbers that could be data."""
    return {code for match in _CODES.finditer(text) if (code := _safe_code(match))}


def _safe_code(match: re.Match[str]) -> str | None:
    if kind := match.lastgroup:
        status = match[kind]
        # "code 417" may be a card's.
        is_status = re.fullmatch(_VALUES[kind], status) and not match[0].lower().startswith("code")
        return status if is_status and int(status) in _FAILURE_STATUSES else None
    # "error code 4821" may be one that a user typed.
    return match[5] or (None if re.match("(?i)error", match[0]) else match[4])
