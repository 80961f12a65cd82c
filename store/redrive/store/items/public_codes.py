"""Finds the codes that viewers see and that are kept for good, so only what cannot be data."""

import re
from http import HTTPStatus

_FAILURES = [status for status in HTTPStatus if status >= HTTPStatus.MULTIPLE_CHOICES]
_STATUS = "|".join(str(status.value) for status in _FAILURES)
_WITH_PHRASE = "|".join(re.escape(f"{status.value} {status.phrase}") for status in _FAILURES)
_GAP = r"""["']?[\s:=(\["']{1,4}"""
_END = r"(?!\w|[.,-]\d|\ ?(?:ms|s|bytes|rows|items)\b)"
# Each has one group, and takes only the values that its kind of code can have.
_KINDS = (
    rf"""(?i: \b(?:http(?:/[\d.]++|[ _]?(?:error|code|status))?|status|smtp)
            | (?:status|response)[ _]?code | ^error
            | (?:\b(?:server|upstream|api|gateway|service|endpoint|proxy|provider)|://\S{{1,200}})
              \ (?:returned|answered|responded|replied)(?:\ with)?
         ){_GAP}({_STATUS}){_END}""",
    rf"""(?<![\w.:/-])(?={_WITH_PHRASE}|\d{{3}}\ (?:(?:Client|Server)\ Error|error\ responses))
         ({_STATUS})\b""",
    rf"(?i:\berrno){_GAP}(-?\d{{1,3}}|-[34]\d{{3}}|1\d{{4}}(?=\])){_END}",
    r"\[WinError\ (\d{1,5})\]",
    rf"(?i:\bsqlstate){_GAP}(\d[\dA-Z]{{4}})\b",
    rf"(?i:\bexit(?:ed\ with)?\ (?:code|status)){_GAP}(-?(?:1?\d?\d|2[0-4]\d|25[0-5])){_END}",
    rf"(?i:\b(?:killed|terminated|died|exited)\ (?:by|with|on)\ signal)\ ([1-5]?\d|6[0-4]){_END}",
    r"(?:^|(?<=\n)|(?<=[:)]\ ))(ORA-\d{5}|PLS-0[01]\d{3}):\ ",
)
_CODES = re.compile("|".join(_KINDS), re.VERBOSE)


def public_codes(text: str) -> set[str]:
    return {match[match.lastindex or 0] for match in _CODES.finditer(text)}
