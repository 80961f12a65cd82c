"""Finds the statuses and codes that blanking would lose, although they tell causes apart."""

import re

from redrive.store.items.text_rules import Place, places

# What a group of that name must hold.
_VALUES = {
    "status": r"[1-5]\d\d",
    "bare_status": r"40\d|41[0-8]|42[2-9]|50[0-4]",
    "failure": r"[45]\d\d",
    "signal": r"[1-5]?\d|6[0-4]",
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
    | (?i:\b(?:errno|sqlstate|winerror|error[ _]?code|exit(?:ed\ with)?\ (?:code|status)))
          [\s:=(\[]{1,3}(-?\d[\dA-Z]{0,4})\b
    | (?i:\bsignal)[\s:=(\[]{1,3}(?P<signal>\d\d?)\b
    | \b((?:ORA|PLS)-\d{5})\b
    | (?i:\berror)\ (\d{4,5})\b
    | (?:^|named\ |column\ |attribute\ )["']([a-z_]{3,}\d{1,3})["']
    | ^\(?(?:Error\ )?(\d{4})(?=,\ ["']|\ \(\w{5}\):)
    )""",
    re.VERBOSE,
)

# Longer codes, and the numbered names of a schema.
_MORE_CODES = re.compile(
    r"""(?ix)\b(?=[cefprstw])(?:
        (?: (?:exit|return|err(?:or)?|status|result|reason)[ _-]?code | exit[ _-]?(?:status|value)
          | exit(?:ed(?:\ with)?)? | with\ (?:code|status) | (?:rc|code|status)(?==)
          | (?<=[("'])code )
        ["']?[\s:=(\[]{1,3}(-?\d{1,6}|0x[\da-f]{1,8})(?![\w-]|[.:]\d|\ ?(?:ms|s|errors?)\b)
      | (?:constraint|relation|table|field|property|reading)
        \ ["']([a-z_]+[a-z]\d\d?(?:_[a-z_]+)?)["']
    )"""
)
# A small number after any word that announces a code, unless it counts something.
_SMALL_CODES = re.compile(
    r"""(?ix)(?=[cefhrs])(?:
        code | status | \b(?:rc|state|reason|result|hresult|fault)
      | \breturned(?!\ \d++\ [a-z])
      # Not KeyError: 17, or the count in "Error: 3 rows failed".
      | (?<![a-z])err(?:or|no)?(?!:\ \d++\ [a-z])(?:[ _]?(?:number|num|no\.?))? | error(?=\ )
    )["']?[\s:=(\[\#"']{1,4}(-?\d{1,5}|0x[\da-f]{1,8})
    (?![\w%-]|[.:,/]\d|\ (?:of|m?s|seconds|times|bytes|rows|items)\b)"""
)
# A mail server's reason, after its status: 550 5.1.1.
_MAIL_CODES = re.compile(r"\b\d{3}[ -](\d\.\d\.\d{1,3})(?!\.?\w)")

# These also announce a PIN or a test's result, which a viewer could guess from its hash.
_DOUBTFUL = re.compile(
    r"""(?i)(?:code|\b(?:state|result|reason)|\b(?P<verb>returned|answered))["']?[\s:=(\[#"']{1,4}\Z"""
)
_MARKS = (
    "error err errno exception exit status response reply return result reason failure fault"
    " decline reject rejection close rpc grpc http sql smtp ftp ldap amqp ssl tls os"
    " server upstream api driver call function command process"
    " failed exited closed declined rejected refused aborted terminated returned responded"
)
# So they count only at a clause's start, after another pair or behind a listed word.
_MARKED = re.compile(
    rf"""(?x)(?: (?:^|[\n:;,(\[{{]|[.)]\ |\ -\ |=\S*+\ )\s*+\\?["']?
      | (?:(?<![A-Za-z])|(?=[A-Z]))(?i:{"|".join(_MARKS.split())})(?:[ _.-]|\ with\ (?:the\ )?)?
    )\Z"""
)
# Whoever "returned 503" is likely to be a service.
_STATUSES = r"20[0-6]|30[0-8]|4[0-2]\d|431|451|499|5[0-2]\d"


def code_places(text: str) -> list[Place]:
    patterns = (_CODES, _MORE_CODES, _SMALL_CODES, _MAIL_CODES)
    found = (place for pattern in patterns for place in places(pattern, text, _VALUES))
    return [kept for place in found if (kept := _if_a_code(place, text))]


def _if_a_code(place: Place, text: str) -> Place | None:
    start = place.span.start
    word = _DOUBTFUL.search(text, max(0, start - 16), start)
    if not word or _MARKED.search(text, max(0, word.start() - 60), word.start()):
        return place
    return Place(place.span, _STATUSES) if word["verb"] else None
