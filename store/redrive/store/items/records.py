"""Blanks the records, pairs and lists in a message, and keeps what in them says why it failed."""

import re

from redrive.store.items.proper_names import NAME, has_known_word
from redrive.store.items.text_rules import QUOTED, Rule
from redrive.store.items.vocabulary import is_known

_RECORD = r"[{\[](?:[^][{}]|[{\[](?:[^][{}]|[{\[][^][{}]*+[]}])*+[]}])*+[]}]"
_FIELDS = rf"(?:{_RECORD}|\((?:[^()]|\([^()]*+\))*+\))"
_KEY = r"""(?<![\w-])(?:{})["']?(?:=|: ?)"""
_HAS_ID = re.compile(_KEY.format("_?id"))
_NAMED = re.compile(_KEY.format("name|city|town") + rf"""["']({NAME}(?: {NAME})*+)["']""")
# The keys of a reply or a connection, which say what went wrong or where.
_CAUSE_KEY = (
    r"\w*(?:err(?:ors?)?|code|message|msg|reason|details?|status|state|type|title|description"
    r"|cause|exception|result|outcome|failure|fault|decline|verdict|problem|host|ur[li])"
)
_COMPLAINT = r"\b(?:required|missing|invalid|must|blank|taken)\b"
_HAS_CAUSE = re.compile(rf"(?i){_KEY.format(_CAUSE_KEY)}|{_COMPLAINT}")
# Inside an object's repr, all other keys hold data.
_TELLING_KEY = re.compile(
    rf"(?i){_CAUSE_KEY}|\w*(?:field|path|property|column|key|table|constraint|class|kind|method"
    r"|op|operation|action|step|service|provider|queue|topic|endpoint|address|server|db|database"
    r"|loc|attr|attribute|param|parameter|rule|check|event|model|scope|role|plan|region)"
)
# Anywhere else, only these do.
_DATA_KEY = (
    r"(?:(?:first|last|full|sur|user|file|customer|display|nick)_?name|name(?==)|e?mail|phone|iban"
    r"|city|town|street|customer|user|holder|owner|recipient|tenant|account|order|sku|slug|ref"
    r"|reference|note|memo|comment|subject|text|q)"
)
# Without quotes, a value runs to the next pair, or else is a word or capitalised words.
_VALUE = (
    rf"(?:{QUOTED}|(?:[\w'@.+-]++ ){{0,12}}?[\w'@.+-]++(?=,? \w++=|[])}}])"
    r"|[\w'@.+-]++(?: [A-ZÀ-Þ][\w'-]++)*+)(?![(\[{/])"
)
_PAIR = re.compile(rf"\b(\w++)=(?!null\b|None\b){_VALUE}")
_SAYS_WHY = re.compile(rf"(?i){_COMPLAINT}|\b(?:not|too|cannot|should|null|none|undefined)\b")
# Under any key but a datum's, a constant may say why: THROTTLED and stolen_card.
_CONSTANT = re.compile(
    rf"""(?<![\w-])(?!(?i:{_DATA_KEY}|name|\w*id)\b)\w++["']?(?:=|: ?)["']?"""
    r"""([A-Z]{4,}+(?:_[A-Z]++)*+|[A-Z]++(?:_[A-Z]++)++|[a-z]++(?:_[a-z]++)++)(?=["',)\]}]|$)"""
)
# A name as programs write one, and the things that have such names.
_OWN_NAME = re.compile(r"""\bname=["']?((?:[A-Z][a-z]++(?=[A-Z])|[a-z])[A-Za-z_.-]*+)(?![\w@])""")
_WORK = re.compile(r"(?i)(?:task|job|step|handler|worker|workflow|event|activity|queue)\b")


def _own_name(text: str, start: int, end: int) -> str:
    """send_mail in name=send_mail, and any such word soon after "task" or the like."""
    if not (name := _OWN_NAME.search(text, start, end)):
        return ""
    words = re.findall("[A-Za-z][a-z]*", name[1])
    is_work = _WORK.search(text, max(0, name.start() - 40), name.start())
    return name[1] if is_work or (len(words) > 1 and any(map(is_known, words))) else ""


def _is_identified(record: str) -> bool:
    """By an id, or in a dictionary by a person's or a place's name."""
    named = record.startswith("{") and _NAMED.search(record)
    return bool(_HAS_ID.search(record) or (named and not has_known_word(named[1])))


def _record(match: re.Match[str]) -> str:
    """Blanks a record that is identified or is what a function got, or else an object's data."""
    text, verb = match[0], match[1]
    is_data = text.startswith(("{", "["), len(verb) + 1) if verb else _is_identified(text)
    if is_data and not _HAS_CAUSE.search(text):
        head = next(re.finditer(r"[\w ]*", text))[0]
        kept = [*_CONSTANT.findall(text), _own_name(match.string, *match.span())]
        return " ".join([f"{head}#", *filter(None, dict.fromkeys(kept))])
    return _PAIR.sub(_field, text) if match[2] else text


def _field(match: re.Match[str]) -> str:
    is_telling = _TELLING_KEY.fullmatch(match[1]) or _CONSTANT.match(match[0])
    return match[0] if is_telling else _data(match)


def _data(match: re.Match[str]) -> str:
    is_kept = _SAYS_WHY.search(match[0], len(match[1])) or _own_name(match.string, *match.span())
    return match[0] if is_kept else f"{match[1]}=#"


RULES: list[Rule] = [
    (
        "{|[",
        rf"""\b(value: |(?:value|input|payload|record|row)(?:=|["']: ?))"""
        rf"""(?!.{{0,20}}["'](?:code|error)["']){_RECORD}""",
        r"\1#",
    ),
    (
        "{|=|got [|received [",
        r"(?=[grA-Z{])(?:\b(got|[Rr]eceived) |\b([A-Z]\w++)(?=[(\[{]\w++=)|(?=\{))" + _FIELDS,
        _record,
    ),
    ("=", rf"(?i)(?<![\w?&-])(?=\w++=)({_DATA_KEY})={_VALUE}", _data),
    # DynamoDB gives a reason for each item of a transaction, and None for those that were fine.
    ("specific reasons [", r"(?<=[\[ ])None, |, None(?=(?:, None){0,99}+\])", ""),
    # An item counts once, however often it is repeated.
    ("]", r"([\[ ])([^\s,?\[\]]{1,60}+)(?:, \2(?=[],]))++", r"\1\2"),
]
