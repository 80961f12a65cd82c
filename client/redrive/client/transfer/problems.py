"""What can be wrong with a file, and how its text is quoted in a message."""

import json

_LONGEST_QUOTE = 60


class BadRecord(Exception):
    """One record cannot be imported. The message says how to mend it, and shows no payload."""


class BrokenFile(Exception):
    """There is no telling where the next record starts, so reading ends at `line`."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}. Nothing from there on was imported")


def quoted(text: str) -> str:
    """Short, and in printable ASCII, so that a file cannot drive the terminal."""
    return json.dumps(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
