"""The grammar of spans, such as 50ms or 1h30m, that the server and the client share."""

import re

_MICROSECONDS_IN = {
    name: milliseconds * 1_000
    for names, milliseconds in (
        ("ms", 1),
        ("s sec secs second seconds", 1_000),
        ("m min mins minute minutes", 60_000),
        ("h hr hrs hour hours", 3_600_000),
        ("d day days", 86_400_000),
        ("w week weeks", 604_800_000),
    )
    for name in names.split()
}
_TERM = r"([0-9]{1,12}(?:\.[0-9]+)?|an?(?= )) *([a-z]+) *"


def microseconds_in(text: str) -> int | None:
    """None if the text is not a span. Each caller sets its own upper limit."""
    text = text.strip()
    if text == "0":
        return 0
    if not re.fullmatch(f"(?:{_TERM})+", text):
        return None
    terms = re.findall(_TERM, text)
    if not all(unit in _MICROSECONDS_IN for _, unit in terms):
        return None
    return round(sum((1 if n.isalpha() else float(n)) * _MICROSECONDS_IN[u] for n, u in terms))
