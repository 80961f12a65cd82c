"""Blanks what varies between two failures of one cause, by its shape or by where it stands.

Changing what a rule leaves changes fingerprints. Some rules backtrack, so pass short text.
"""

import re
from collections.abc import Callable

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*"
# An apostrophe inside a word closes nothing: 'O'Neil'.
_QUOTED = r"""(?:'(?:[^'\n]|(?<=[\w\\])'(?=\w))*+'|(?<!\\)"(?:[^"\n]|(?<=\\)"(?=.*"))*+")"""
_RECORD = r"[{\[](?:[^][{}]|[{\[](?:[^][{}]|[{\[][^][{}]*+[]}])*+[]}])*+[]}]"
_TYPE_NAME = r"\w*Type|None|null|undefined|str|string|int|float|number|bool|bytes|list|dict|object"
# Alphabets with spaces between words. Chinese and Thai run straight on after a number.
_LETTER = r"A-Za-z\u00c0-\u052f"

# Code and settings are few and named by the program, so their names tell causes apart.
_PROGRAM_FILE = (
    r"(?:py|[cm]?js|ts|php|rb|java|class|jar|go|rs|cs|so|dll|exe|sh|sock"
    r"|ya?ml|toml|ini|conf|cfg|properties|env|pem|crt|key)\b"
)
_IS_PROGRAM_FILE = re.compile(rf"\.{_PROGRAM_FILE}")
_FILE_NAME = re.compile(r".+(?=\.(?!com|net|org|io|local|internal)(?:[a-z]\w{0,7}|[A-Z]{3,4})$)")
# In a URL or with no folder, only these: users.list and Calls.json are routes.
_EXTENSIONS = (
    ".csv|.tsv|.txt|.jsonl|.parquet|.avro|.pdf|.xls|.xlsx|.docx|.pptx|.eml|.zip|.gz"
    "|.png|.jpg|.jpeg|.gif|.webp|.svg|.tiff|.heic|.mp3|.mp4|.mov|.wav"
)
_DOCUMENT = rf"\.(?:{_EXTENSIONS.replace('.', '')})\b"
_DOCUMENT_NAME = re.compile(rf".+(?={_DOCUMENT}$)")
_COLLECTION = re.compile(
    r"(?i)(?!node_modules|.*-packages|secrets|services|settings|configs|actions|methods|commands)"
    r"[a-z_-]{2,}[^isu\W]s"
    r"|u|user|account|customer|tenant|org|profile|people|home|order|product"
)
_ROUTE = re.compile(
    r"v\d+|api|search|query|list|new|create|update|delete|batch|bulk|import|export|sync|send"
    r"|login|logout|token|verify|status|cancel|capture|refund|authori[sz]e|void|confirm|approve|submit"
)

# Neighbours that words seldom have: a capital after a small letter, or consonants that clash.
_ODD_PAIR = re.compile(
    r"""(?x)[a-z](?=[A-Z]) | [A-Z](?=[A-Z][a-z]) | [A-Za-z](?=\d) | \d(?=[A-Za-z])
    | (?i: (?!qu|ex|iz|ze|je|jo)(?:[jqxz](?=[a-z])|[a-z](?=[jqxz]))
         | (?![cgpstw]h|[bcdfgpt]r|[bcfgpr]l|[bcdgklmnprtw]s|[cflnprs]t|n[cdfgkv]|r[cdgkmnv]
             |s[cklp]|m[bp]|ck|ld|gn|wn|(?P<twice>.)(?P=twice))[^\W\d_aeiouy](?=[^\W\d_aeiouy]) )"""
)
_WORDS = re.compile(
    r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,5}(?![a-z])|A[nst]|[BMP]y|Db|I[dfns]|[NT]o|O[fnr]|Up"
    r"|[_-]|\d{1,3}(?![a-z]))++"
)
_ID_PREFIX = re.compile(r"[a-z]{4,}-|[a-z]{7,}_|")


def _path(match: re.Match[str]) -> str:
    """Keeps the route or folder. Blanks a file's name, and a member of a collection: users/ada."""
    host, path = match[1] or "", match[2]
    # httpx ends each status error with a link to the same page.
    if _IS_PROGRAM_FILE.search(path) or host == "https://developer.mozilla.org":
        return match[0]
    is_on_a_disk = match.string.endswith(":", 0, match.start()) or path.startswith("\\\\")
    if "/" not in path and not is_on_a_disk and not _DOCUMENT_NAME.match(path):
        return match[0]  # A PHP class, such as App\Jobs\SendInvoice.
    # Separators are at the odd places.
    parts = re.split(r"([/\\]+)", path)
    if name := (_DOCUMENT_NAME if host else _FILE_NAME).match(parts[-1]):
        parts[-1] = f"#{parts[-1][name.end() :]}"
    for place in range(2, len(parts), 2):
        part = parts[place]
        is_member = _COLLECTION.fullmatch(parts[place - 2]) and not _ROUTE.fullmatch(part)
        if part and part[0] != "#" and (is_member or part[0] in "~@" or "%" in part):
            parts[place] = "#"
    return host + "".join(parts)


def _random_id(match: re.Match[str]) -> str:
    """Tells GkjLqQWDUiYHqVLS from getUserByIdOrNull by how hard it is to say."""
    word = match[0]
    is_one_case = word.islower() or word.isupper()
    if is_one_case and not (len(word) >= 16 and word.isalpha()):
        return word
    prefix = next(_ID_PREFIX.finditer(word))[0]
    rest = word[len(prefix) :]
    letters = sum(map(str.isalpha, rest))
    odd = sum(1 for _ in _ODD_PAIR.finditer(rest))
    share = 0.55 if not is_one_case and _WORDS.fullmatch(rest) else 0.28
    return f"{prefix}#" if letters >= 8 and odd >= letters * share else word


def _sql(match: re.Match[str]) -> str:
    """The statement without its literals, and whatever the length of its lists."""
    statement = re.sub(r"'(?:[^']|'')*+'", "#", match[0])
    statement = re.sub(r"\bIN \((?!SELECT)(?:[^()]|\(\w+\))*+\)", "IN (#)", statement)
    return re.sub(
        r"(?<=VALUES )(\((?:[^()]|\(\w+\))*+\))(?:, \((?:[^()]|\(\w+\))*+\))+", r"\1", statement
    )


# In order. A rule runs only if the text, in small letters, holds one of its hints.
_Rule = tuple[str, str, str | Callable[[re.Match[str]], str]]
_ECHOES: list[_Rule] = [
    # SQLAlchemy's and PostgreSQL's echo of the data.
    ("[parameters: |failing row", r"(?s)\[parameters: .*|Failing row contains .*", ""),
    (")=(", r"\)=\(.*?\)(?= |$)", ")=(#)"),
    ("\nline ", r"\nLINE \d+: (?=.*(?:'|\.\.\.)).*\n *\^", ""),
    ("[sql: ", r"(?s)\[SQL: .*", _sql),
    # A value after a word that announces one.
    (", type: ", r"(?<=value: ).*(?=, type: )", "#"),
    (
        "{|[",
        rf"""\b(value: |(?:value|input|payload|record|row)(?:=|["']: ?))"""
        rf"""(?!.{{0,20}}["'](?:code|error)["']){_RECORD}""",
        r"\1#",
    ),
    ("input'|input\"", rf"""(input["']: ?){_QUOTED}""", r"\1#"),
    ("received ", rf"(?<=\. Received )(type string \()?{_QUOTED}", r"\1#"),
    ("for type |for enum ", rf"(for (?:type|enum) [\w. ]+:) {_QUOTED}", r"\1 #"),
    ("character", rf"\b([Cc]haracter:?) (?:{_QUOTED}|\S(?= is ))", r"\1 #"),
    ("bigint", r"(?<=Cannot convert )(?!undefined|null|object).+(?= to a BigInt)", "#"),
    ("'in' operator", r"(to search for '[^']*' in )(?!undefined|null)[^\n;]*", r"\1#"),
    ("regular expression: /", r"(?<=regular expression: )/.*/\w*(?=: )", "#"),
    ("enum constant ", r"(No enum constant (?:[\w$]+\.)+)[^\n;]*", r"\1#"),
    (" at index ", r"(character in [\w ]+ at index \d+: (?:\w+://[^/\s]*)?)[^\n;]*", r"\1#"),
    ("invalid start byte", r"(?<=: invalid )start(?= byte)", "continuation"),
    ("json data, ", r"(JSON data, line \d+: ).*", r"\1#"),
    (" near index ", r"( near index \d+)\n.*(?:\n *\^)?", r"\1"),
    ("attempted merging", r"(?<=Duplicate key ).* \(attempted merging values .*\)", "#"),
    ("you meant ", r"(?<=Perhaps you meant )\w+://.*", "#"),
    ("+ actual", r"(?m)(?<=^\+ )(?!actual).*", "#"),
    (
        "got|but |on string|input tag|pars",
        # Not what may be a field, a state or a code: a word, or after "got" one_like_this.
        r"\b((?:got(?!:? .[a-z]+(?:_[a-z]+)+['\"])|on string|Input tag|Unparse?able \w+"
        r"|(?:but (?:was|found)|(?:[Cc]annot|not|to) parse)(?!:? .[a-z_]+['\"])):? )"
        rf"(?!.(?:{_TYPE_NAME})\b){_QUOTED}",
        r"\1#",
    ),
    ("id=|with id ", r"((?:\b|_)(?:id|ID|uuid)=|[a-z]Id=|\bwith (?:id|ID) )[\w-]+", r"\1#"),
]
_DETAILS: list[_Rule] = [
    # A URL's credentials and query.
    ("@|?", r"(?<=://)[^/\s@]+@|(?<=[\w/])\?\w[^\s\"')]*", ""),
    ("@", r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "#"),
    # Hexadecimal ids and UUIDs, whose first part may happen to hold no digit.
    ("", r"\b(?:[0-9a-fA-F]++-)*[0-9a-fA-F]{8,}(?:-\w+)*\b", "#"),
    # IPv6 addresses, and clock times.
    (":", r"(?i)(?<![\w:])(?=\[?\w{0,4}+:)\[?(?:[0-9a-f]{0,4}:){2,8}[0-9a-f]{0,4}(?!\w)\]?", "#"),
    ("mon|tue|wed|thu|fri|sat|sun", rf"\b{_WEEKDAY},? (?=\d|{_MONTH})", ""),
    ("", rf"(?=[JFMASOND])\b{_MONTH}\.? +(?=\d)", ""),
    # Base64, before its slashes are taken for a path's.
    ("=|+", r"(?<![\w+/.:-])(?=[\w/]*+[+=])[A-Za-z\d+/]{20,}+={0,2}(?![\w=])", _random_id),
    ("/tmp/", r"/tmp/[\w./-]+", "/tmp/"),
    # A file's own name, but not its folder or its extension.
    ("/", rf"""(?<=/)(?<!://)[\w -]++(?=\.(?!{_PROGRAM_FILE})\w{{1,5}}['"])""", "#"),
    (
        "/|\\",
        r"(?<![\w.~%@+#/\\-])(?!//)(\w++://[^/\s]*+)?+"
        r"([\w.~%@+#-]*+(?:[/\\]++(?:[\w.~%@+#=-]|'(?=\w))*[\w#=-])++)",
        _path,
    ),
    (_EXTENSIONS, rf"(?<![\w./-])[\w.-]+(?={_DOCUMENT}(?![.(]\w| is not a function))", "#"),
    # Prefixed ids such as cus_NffrFeUfNVHib, which need not hold a digit.
    ("_", r"\b[a-z]{2,6}_(?=(?:[a-z\d]*[A-Z]){3})[A-Za-z\d]{10,}\b(?!-)", "#"),
    # Other long words, but for those made of short ones, which are passed over for speed.
    (
        "",
        r"(?a)(?<![\w-])(?!(?:[A-Z]?[a-z]{2,12}+[_-]?)++(?![\w-])(?<![a-z]{13}))[\w-]{12,}",
        _random_id,
    ),
    # Java's identity hashes.
    ("@", r"@[0-9a-f]{4,8}\b", ""),
    # A quoted value that would not parse, or that names whose record it was. Other quoted
    # words, such as a missing key or column, tell causes apart.
    (
        "'|\"",
        r"(?i)(?=[abcdfioptuv])(?<![a-z])(base \d+:|to float:|input string:|from string"
        r"|parsing(?: time)?|for type \w+:|time data|isoformat string:|text|value|duplicate entry"
        rf"|user(?:name)?|customer|account|tenant|order|token|id)[ :=]{{1,2}}b?{_QUOTED}",
        r"\1 #",
    ),
    # An invalid value. If it is not quoted, one word only: more are likely to be the reason.
    (
        "invalid|unknown|unsupported|illegal|malformed|unrecogni",
        r"(?im)\b((?:invalid|unknown|unsupported|illegal|malformed|unrecogni[sz]ed)"
        r" (?:[\w-]+ ){0,2}(?:string|value|literal|id|uuid|url|uri|date|timestamp|number|email"
        r"|address|(?:time-?)?zone|locale|encoding|(?:bucket|file|user) ?name"
        r"|(?:amount|currency|country)(?= ?:| code))(?: code| format| specified)?(?: ?:)? )"
        r"(?!required|missing|empty|null|none|undefined|expired|negative|duplicate)"
        rf"(?:{_QUOTED}|(?<=: )[^\s;]+(?=$|;))",
        r"\1#",
    ),
    (
        " is not | does not appear| is too ",
        rf"{_QUOTED}(?:\.\.\.)?(?= (?:is not (?:(?:a )?valid|in list|one of|of type)"
        r"|does not appear to be|is too (?:long|short)))",
        "#",
    ),
    ("dup key: ", r"(?<=dup key: )\{.*\}", "#"),
    (
        "request|trace|correlation|message",
        r"(?i)\b((?:request|trace|correlation|message)[ _-]?id)[\"']?[ :=]+\S+",
        r"\1 #",
    ),
    # From the first part of a word that holds a digit, to the word's end: api-7d9f-xkqzp.
    ("", rf"(?<![{_LETTER}\d])[{_LETTER}]*+\d[{_LETTER}\d_µ-]*", "#"),
    ("", r"[-+$€£](?<![^\W_].)(?=#)", ""),
    ("", r"# ?(?:[mµun]?s|sec|(?:milli)?seconds?|minutes?|hours?|[KMG]i?B|bytes?|[AP]M)\b", "#"),
    ("", r"""['"]#['"]""", "#"),
    # Dates, addresses and lists, whatever their length.
    ("", r"#(?:[\s,.:/+-]*#)+", "#"),
    ("", r"(# [a-z]+?)(?:s|\(s\))(?!\w)", r"\1"),
]
_RULES = [
    (hints.split("|"), re.compile(pattern).sub, replacement)
    for hints, pattern, replacement in _ECHOES + _DETAILS
]


def blank(text: str) -> str:
    small = text.lower()
    for hints, substitute, replacement in _RULES:
        for hint in hints:
            if hint in small:
                text = substitute(replacement, text)
                break
    return " ".join(text.split())
