"""Finds the names that blanking would lose, although they tell causes apart."""

import re

from redrive.store.items.text_rules import Place, places

# Nouns that make a numbered word someone's or somewhere's.
_LABELLED = (
    "user username customer account tenant order invoice product sku coupon id seat row room gate"
    " bay bin shelf slot cell postcode"
)
_HOST = re.compile(
    rf"""(?x)\b(?:
      (?: ://(?:[^/\s@]++@)? | \bhost(?:\ ?name)?[=:\ ]{{1,2}}["']?
        | ENOTFOUND\  | EAI_AGAIN\  | \blookup\  | UnknownHostException:[ ]
        | (?i: (?:server|broker|replica)(?:\ at|\ on)? | connect(?:ing|ion)?\ to | resolve )
          \ ["']?(?!(?:host|server|broker|replica)\b|\w++://)
      ) ([a-zA-Z][\w.-]*+)
    | (?<![\w.@/-])([a-z][a-z\d-]*+(?:\.[a-z\d-]++)++)
        (?: (?=:\d) | (?<=\.com|\.net|\.org|\.svc) | (?<=\.io) | (?<=\.local) | (?<=\.internal)
          | (?<=\.example) )
    | (?<![\w.@/-])(?<![\da-f:]:)(?!(?:{"|".join(_LABELLED.split())})[_-])
        ([a-z][a-z_-]++\d{{1,3}}[a-z]?)(?=:\d{{2,5}}\b(?!:[\da-f:])))"""
)
_NUMBERED = re.compile(r"\d(?<=[A-Za-z-]\d)")
# db2 and us-east-1, but not the generated ip-10-0-3-17 or api-7d9f8c6b5.
_NUMBERED_LABEL = re.compile(r"(?<![\w-])[a-z][a-z_-]*\d{1,3}[a-z]?(?:-[a-z-]+\d?)?(?![^.])")
_LABEL_END = re.compile(r"\d(?<=[a-z_-]\d)\d{0,2}+[a-z]?(?!\w)")

# A digit inside the program's own name, or in that of a standard. UTF-8 goes without saying.
_WITH_DIGITS = re.compile(
    r"""(?x)(?<![\w-])(?=[A-Za-z_]++-?\d)(?!Uint\dArray)(?:
        (?:[a-z]++_)*+[a-z]++\d\d?(?:_[a-z]{2,}+)++ | (?:[A-Z]++_)*+[A-Z]++\d\d?(?:_[A-Z]{2,}+)++
      | (?:[A-Z]?[a-z]{2,}+)*[A-Z][a-z]*+\d{1,3}(?:[A-Z][a-z]{2,}+)++
      | (?P<signature>[EHPR]S\d{3}) | A\d{3}(?:GCM|KW) | TLSv\d(?:\.\d)? | AADSTS\d++
      | (?i: (?:sha|aes)-?\d{1,3}(?!:\w) | md\d | utf-?\d\d | iso-\d{4}-\d\d? | latin-?\d
           | (?:cp|windows-)\d{4} | (?:u?int|float)\d\d? )
    )(?!\w|-\w*\d)"""
)
# S3, Route53 and plan2, standing alone.
_NUMBERED_WORD = re.compile(
    r"""(?<![^\s(\['"=])(?=[A-Za-z]++\d)(?<!%\()(?![Bb]ase\d|(?i:utf))"""
    + "".join(rf"(?<!\b(?i:{noun}) )" for noun in _LABELLED.split())
    + r"""(?:[A-Z]{2,5}|[A-Za-z][a-z]*+)\d[\da-z]?(?=[\s,;)\]'"]|[.:!?]?(?!\S))"""
)
# A vendor's code, such as P2002.
_LETTERED_CODE = re.compile(
    r"""(?:(?i:error[ _]?code)["']?|["']code["'])[ :=]{1,3}["']?([A-Z]{1,6}-?\d{2,6})\b"""
)
# What listens at an address that has no name.
_SERVICE_PORT = re.compile(
    r"(?:\.\d{1,3}\.\d{1,3}\.\d{1,3}|localhost|::\d|:[\da-f]{0,4}\])"
    r"(?P<port>:\d{2,5})(?![\w.:]\w|\w)"
)
# The server behind such a port, unless it is this machine.
_SERVER = re.compile(r"(?<![\w.])(?P<server>\d{1,3}(?:\.\d{1,3}){3}:\d{2,5})(?![\w.:]\w|\w)")
_API_VERSION = re.compile(r"/(?P<version>v\d)/")
_DATABASE_USER = re.compile(r"""(?:authentication failed|Access denied) for user ["']([\w-]++)""")
# What came in place of JSON.
_NOT_JSON = re.compile(
    r"""token '(<)', "<|"(undefined|\[object Object\])" is not valid JSON"""
    r"""|[Tt]oken ["'](NaN|-?Infinity|None|True|False|undefined|<)["'](?: is invalid|: was exp)"""
    r"""|Token "(')" is invalid|token '([]'},])', """
    r"""|token '[NITFu]', .{0,18}?\b(NaN|Infinity|None|True|False|undefined)\b"""
)
# Where a date leaves its format tells which other format it has.
_DATE_INDEX = re.compile(r"could not be parsed at (?P<index>index \d\d?)")
# Higher ports are handed out at random.
_PORTS = r":(?!80$|443$)(?:\d{2,4}|11211|27017)"
# What a group of that name must hold.
_VALUES = {
    "signature": r"..(?:256|384|512)",
    "port": _PORTS,
    "server": rf"(?!127\.)[\d.]+{_PORTS}",
    "version": r"v[2-9]",
    "index": r"index [1-9]\d?",
}
_HINTED = [
    ("ode", _LETTERED_CODE),
    ("/v", _API_VERSION),
    (" for user ", _DATABASE_USER),
    *((hint, _NOT_JSON) for hint in ("valid JSON", "oken ")),
    ("parsed at", _DATE_INDEX),
    (":", _SERVICE_PORT),
    (":", _SERVER),
]


def name_places(text: str) -> list[Place]:
    patterns = {pattern for hint, pattern in _HINTED if hint in text}
    if _NUMBERED.search(text):
        patterns.add(_WITH_DIGITS)
    return [place for pattern in patterns for place in places(pattern, text, _VALUES)]


def word_places(text: str) -> list[Place]:
    return places(_NUMBERED_WORD, text, _VALUES) if _LABEL_END.search(text.lower()) else []


def host_places(text: str) -> list[Place]:
    return [
        Place(slice(*label.span()))
        for host, _ in (places(_HOST, text, _VALUES) if _LABEL_END.search(text) else ())
        for label in _NUMBERED_LABEL.finditer(text, host.start, host.stop)
    ]
