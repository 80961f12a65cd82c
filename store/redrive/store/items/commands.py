"""Blanks the arguments of a failed subprocess, and keeps its program, subcommand and flags."""

import re

from redrive.store.items.paths import PROGRAM_FILE
from redrive.store.items.text_rules import QUOTED, Rule

_ARGUMENT = re.compile(rf"""{QUOTED}|[^\s,'"\[\]]++""")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")
_SCRIPT = re.compile(rf"\.{PROGRAM_FILE}")
# Their first argument says what they do. For other programs it is data.
_WITH_SUBCOMMANDS = re.compile(
    r"(?:git|docker|npm|npx|yarn|pnpm|pip|aws|az|gcloud|gsutil|go|cargo|make|mvn|gradle|helm|rake"
    r"|openssl|terraform|gm|magick|rclone|sudo|env|\S*(?:ctl|cli|admin)|\S+\.\w+)"
)
# What follows these is a program too.
_RUNS = ("-c", "-m", "-e", "run", "exec", "artisan")


def _command(match: re.Match[str]) -> str:
    """Also where the program's own output repeats an argument."""
    before, line, after = match.groups()
    kept: list[str] = []
    for found in _ARGUMENT.findall(line):
        word = found.strip("'\"")
        is_program = not kept or kept[-1] in _RUNS or _SCRIPT.search(word)
        if is_program or "://" in word:
            kept.append(word)
        elif word.startswith("-"):
            kept.append(word.partition("=")[0])
        elif _SUBCOMMAND.fullmatch(word) and _WITH_SUBCOMMANDS.fullmatch(kept[-1]):
            kept.append(word)
        else:
            kept.append("#")
            for form in (f": {word}:", f"'{word}'", f'"{word}"'):
                after = after.replace(form, form.replace(word, "#") if word else form)
    return before + " ".join(kept) + after


RULES: list[Rule] = [
    ("command failed", r"(?s)(Command failed(?: with exit code \d+)?: )([^\n]*+)(.*)", _command),
    ("command '", r"(?s)(Command '\[?)((?:(?!\]?' (?:returned|timed|died)).)*+)(.*)", _command),
]
