"""Blanks what varies between two failures of one cause, by its shape or by the noun beside it.

Changing what a rule leaves changes fingerprints. Some rules backtrack, so pass short text.
"""

import re

from redrive.store.items import paths, proper_names
from redrive.store.items.text_rules import QUOTED, Rule, compiled

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_HEX = "[0-9a-fA-F]"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*"
# Alphabets with spaces between words. Chinese and Thai run straight on after a number.
_LETTER = r"A-Za-z\u00c0-\u052f"

# Nouns that a name follows, where others are followed by a value.
_NAMING = ("field", "column", "key", "parameter", "argument", "property", "attribute", "option")
_NOT_AFTER_NAMING = "".join(rf"(?<!{noun} .)(?<!{noun.title()} .)" for noun in _NAMING)
# Their values are words.
_WORD_NOUN = (
    r"(?:time-?)?zone|locale|encoding|(?:bucket|file|user|header) ?name|unit|language|charset"
    r"|(?:currency|country)(?= ?:| code)|calendar|colou?r|signal|url type|json path"
)
# After these, a bare word may be the field that holds the value.
_FIELD_NOUN = (
    r"string|value|literal|id|uuid|url|uri|date|timestamp|number|email|address|amount(?= ?:| code)"
    r"|port|phone|integer|decimal|boolean|digit|interval|duration|datetime|sequence|iban"
    r"|post(?:al )?code|zip code"
)
_FIELD = r"[a-z_](?:[a-z_. ]|-(?=[a-z])|\[\d++\])*+\d?"
_VALUE_NOUN = f"{_WORD_NOUN}|{_FIELD_NOUN}"
_OWNER = (
    r"user(?:name)?|customer|account|tenant|order|token|id"
    r"|product|sku|coupon|voucher|invoice|shipment|cart|contact|employee|recipient|city|slug"
    r"|receipt handle"
)
# Text that says why, and so is no value.
_REASON = (
    r"(?:required|missing|empty|null|none|undefined|expired|negative|duplicate"
    r"|(?:blocked|disabled|revoked|taken|reserved)\b)"
)
_NO_QUOTED_REASON = rf"(?!.(?:{_REASON}['\"]|[^'\"]*\b(?:must|should|cannot|too|not) ))"
_PROPER_NAME = r"(?-i:[A-ZÀ-Þ][\w'-]+(?: [A-ZÀ-Þ][\w'-]+)+)"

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
_RARITY = {
    letter: rarity
    for letters, rarity in (("jqz", 3), ("kvwx", 2), ("bfhy", 1), ("aeinorst", -1))
    for letter in letters
}
_ID_PREFIX = re.compile(r"[a-z]{4,}-|[a-z]{7,}_|")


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
    if letters < 8 or odd < letters * 0.28:
        return word
    if not is_one_case and _WORDS.fullmatch(rest) and odd < letters * 0.55:
        # Shaped like words, so its letters must be rare ones too.
        rarity = sum(_RARITY.get(letter, 0) for letter in rest.lower())
        if odd + rarity < letters * 0.6:
            return word
    return f"{prefix}#"


_VALUE_RULES: list[Rule] = [
    # Node's excerpt of bad JSON. Not among the echoes, since names are read from it first.
    ("valid json", r"(?s)(?<=Unexpected token )'.', .{1,60}(?= is not valid JSON)", "#"),
    # A URL's credentials, query, parameters and fragment.
    ("@|?", r"(?<=://)[^/\s@]+@|(?<=[\w/=-])\?\w(?:[^\s\"')]|'(?=\w)|\)(?=[&%]))*", ""),
    ("://", r"(://[^\s/]++/[^\s\"'#;]*+)(?:;\w+=|#[a-z])[^\s\"')]*", r"\1"),
    ("@", r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "#"),
    # Hexadecimal ids and UUIDs, whose first part may happen to hold no digit.
    ("", rf"{_HEX}(?<!\w.)(?:{_HEX}*+-(?:{_HEX}++-){{0,16}}{_HEX})?{_HEX}{{7,}}(?:-\w+)*\b", "#"),
    # IPv6 addresses, and clock times.
    (":", rf"(?=[\[:0-9a-fA-F])(?<![\w:])\[?(?:{_HEX}{{0,4}}+:){{2,8}}{_HEX}{{0,4}}(?!\w)\]?", "#"),
    ("mon|tue|wed|thu|fri|sat|sun", rf"\b{_WEEKDAY},? (?=\d|{_MONTH})", ""),
    ("", rf"(?=[JFMASOND])\b{_MONTH}\.? +(?=\d)", ""),
    # Base64, before its slashes are taken for a path's.
    ("=|+", r"(?<![\w+/.:-])(?=[\w/]*+[+=])[A-Za-z\d+/]{20,}+={0,2}(?![\w=])", _random_id),
    *paths.RULES,
    # Prefixed ids such as cus_NffrFeUfNVHib, which need not hold a digit.
    ("_", r"\b[a-z]{2,6}_(?=(?:[a-z\d]*[A-Z]){3})[A-Za-z\d]{10,}\b(?!-)", "#"),
    # Other long words, but for those made of short ones, which are passed over for speed.
    (
        "",
        r"(?a)(?<![\w-])(?=[\w-]{12})(?!(?:[A-Z]?[a-z]{2,12}+[_-]?)++(?![\w-])(?<![a-z]{13}))[\w-]+",
        _random_id,
    ),
    # Java's identity hashes, when too short to have been taken for ids.
    ("@", r"@[0-9a-f]{4,7}\b", "@#"),
    # A quoted value that would not parse, or that names whose record it was. Other quoted
    # words, such as a missing key or column, tell causes apart.
    (
        "'|\"",
        rf"""(?i)(?<![a-z])(?=[a-fioprstuv][a-z]++[^'"]{{0,24}}+(?<=[ :=b])['"])(base \d+:"""
        r"|to float:|input string:|from string|parsing(?: time)?|for type \w+:|time data"
        r"|isoformat string:|text|(?<!missing )value|duplicate entry|(?:date)?time string"
        rf"|date string|{_OWNER})[ :=]{{1,2}}b?{QUOTED}",
        r"\1 #",
    ),
    # An invalid value. If it is not quoted, one word or a name: more are likely to be the reason.
    (
        "invalid|unknown|unsupported|illegal|malformed|unrecogni|bad |incorrect|nonnumeric",
        r"(?im)\b((?:invalid|unknown|unsupported|illegal|malformed|unrecogni[sz]ed|incorrect"
        rf"|nonnumeric|bad(?! request| gateway)) (?:(?!for |from |at |in )[\w-]+ ){{0,2}}"
        rf"(?:{_WORD_NOUN}|(?:{_FIELD_NOUN})(?![ a-z]*+: {_FIELD}(?:$|;)))"
        r"(?: code| format| specified)?(?: ?:)? )"
        rf"(?!{_REASON})(?:b?{_NO_QUOTED_REASON}{QUOTED}|(?<=: )(?:[^\s;]+|{_PROPER_NAME})(?=$|;))",
        r"\1#",
    ),
    # The same, after what it was meant for: invalid value for parameter "a": "b".
    (
        "invalid ",
        rf"(?i)\b((?:invalid (?:{_VALUE_NOUN})(?: argument)? for (?:\w+ )?(?:{QUOTED}:|[\w.]+\(\)"
        rf"|(?-i:[A-Z])\w+:)|in header name:) ){_NO_QUOTED_REASON}{QUOTED}",
        r"\1#",
    ),
    (
        " is not | does not appear| is too | is out of| not recognized",
        rf"(?=['\"])(?=.{_NOT_AFTER_NAMING}){QUOTED}(?:\.\.\.)?"
        r"(?= (?:is not (?:(?:a )?valid|in list|one of|of type|among|an existing enum)"
        r"|does not appear to be|is too (?:long|short)|is out of range for|not recognized for))",
        "#",
    ),
    ("time zone ", rf"(?<=time zone ){QUOTED}(?= not recognized)", "#"),
    ("dup key: ", r"(?<=dup key: )\{.*\}", "#"),
    (
        "request|trace|correlation|message",
        r"(?i)\b((?:request|trace|correlation|message)[ _-]?id)[\"']?[ :=]+\S+",
        r"\1 #",
    ),
]
_WORD_RULES: list[Rule] = [
    # From the first part of a word that holds a digit, to the word's end: api-7d9f-xkqzp.
    ("", rf"(?<![{_LETTER}\d])[{_LETTER}]*+\d[{_LETTER}\d_µ-]*", "#"),
    *proper_names.RULES,
    ("", r"[-+$€£](?<![^\W_].)(?=#)", ""),
    ("", r"# ?(?:[mµun]?s|sec|(?:milli)?seconds?|minutes?|hours?|[KMG]i?B|bytes?|[AP]M)\b", "#"),
    ("", r"""['"]#['"]""", "#"),
    # Dates, addresses and lists, whatever their length.
    ("", r"#(?:[\s,.:/+-]*#)+", "#"),
    # Lists of ids that have kept their prefix: ord_#, ord_#.
    (
        "",
        r"""(?<![^\s\[({=:])((?=[\w'"./-]++#)[\w'"./#-]++)"""
        r"""(?:(?:,? and |, ?| )\1(?![\w'"/#-]|\.\w))++""",
        r"\1",
    ),
    ("", r"(# [a-z]+?)(?:s|\(s\))(?!\w)", r"\1"),
]
blank_values = compiled(_VALUE_RULES)
_apply_to_words = compiled(_WORD_RULES)


def blank_words(text: str) -> str:
    """Numbers and proper names, in text whose values are blanked."""
    return " ".join(_apply_to_words(text).split())
