"""The words that the command line and the console share. These make stored text safe to show."""

import re
import shlex
from datetime import timedelta

_SPAN_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def safe(text: str) -> str:
    """One line, with escapes, bidi controls and all else that is not printable spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def safe_lines(text: str) -> list[str]:
    return [safe(line.expandtabs(4)) for line in re.split(r"\r?\n", text.rstrip("\r\n"))]


def shell_word(word: str) -> str:
    """Quoted so that it is safe to print, and a shell reads it back unchanged."""
    if word.isprintable():
        return shlex.quote(word)
    encoded = word.encode(errors="surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b"'\\!" else f"\\x{b:02x}" for b in encoded)
    return f"$'{''.join(plain)}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def without_numbers(text: str) -> str:
    """For telling news from a repeat: a backlog that has shrunk is not a new reason to wait."""
    return re.sub(r"\b\d[\d,]*", "", text)


def span_text(span: timedelta) -> str:
    """The two largest units, as in 3h5m."""
    left = max(round(span.total_seconds()), 0)
    for index, (unit, size) in enumerate(_SPAN_UNITS[:-1]):
        if left >= size:
            next_unit, next_size = _SPAN_UNITS[index + 1]
            rest = left % size // next_size
            return f"{left // size}{unit}{f'{rest}{next_unit}' if rest else ''}"
    return f"{left}s"
