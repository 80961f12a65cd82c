"""Blanks the arguments of a failed subprocess, and keeps its program, subcommand and flags."""

import re

from redrive.store.items.paths import PROGRAM_FILE
from redrive.store.items.text_rules import QUOTED, Rule

_ARGUMENT = re.compile(rf"""{QUOTED}|[^\s,'"\[\]]++""")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*|(?:s|ec)\d")
_SCRIPT = re.compile(rf"\.{PROGRAM_FILE}")
# Their arguments are data. For any other program, the first word may say what it does.
_WITHOUT_SUBCOMMANDS = re.compile(
    r"(?:ls|cat|cp|mv|rm|ln|mkdir|rmdir|touch|stat|test|chmod|chown|du|df|wc|head|tail|sort"
    r"|grep|find|diff|echo|printf|id|file|tar|g?(?:un)?zip|xz|lpr?|convert|identify|ffmpeg|ffprobe"
    r"|\w*pdf\w*|tesseract|rsync|scp|curl|wget|ping)"
)
# Their subcommands have subcommands: aws s3 cp, docker compose up.
_NESTED = ("aws", "az", "gcloud", "gh", "compose", "db", "rollout")
# What follows these is a program too.
_RUNS = ("-c", "-m", "-e", "run", "exec", "artisan", "npx")
# These run the first plain word after their own settings.
_WRAPPERS = ("env", "sudo", "timeout", "nice", "nohup")


def _command(match: re.Match[str]) -> str:
    """Also where the program's own output repeats an argument."""
    before, line, after = match.groups()
    kept: list[str] = []
    program = ""
    subcommands = 0
    may_be_a_value = False
    for found in _ARGUMENT.findall(line):
        word = found.strip("'\"")
        is_wrapped = program in _WRAPPERS and not may_be_a_value and _SUBCOMMAND.fullmatch(word)
        is_program = not kept or kept[-1] in _RUNS or is_wrapped or _SCRIPT.search(word)
        if is_program:
            kept.append(word)
            program = word.rpartition("/")[2]
            subcommands = 0 if _WITHOUT_SUBCOMMANDS.fullmatch(program) else 1 + (program in _NESTED)
        elif "://" in word:
            kept.append(word)
        elif word.startswith("-"):
            kept.append(word.partition("=")[0])
        elif subcommands and not may_be_a_value and _SUBCOMMAND.fullmatch(word):
            kept.append(word)
            subcommands -= word not in _NESTED
        else:
            subcommands *= may_be_a_value
            kept.append("#")
            for form in (f": {word}:", f"'{word}'", f'"{word}"'):
                after = after.replace(form, form.replace(word, "#") if word else form)
        may_be_a_value = word.startswith("-") and "=" not in word
    return before + " ".join(kept) + after


RULES: list[Rule] = [
    ("command failed", r"(?s)(Command failed(?: with exit code \d+)?: )([^\n]*+)(.*)", _command),
    ("command '", r"(?s)(Command '\[?)((?:(?!\]?' (?:returned|timed|died)).)*+)(.*)", _command),
]
