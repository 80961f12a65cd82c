"""What can be wrong with a file, and how its text is quoted in a message."""

import json
import re

_LONGEST_QUOTE = 60

# The decoder turns bytes that it cannot read into these surrogates. NULs come from UTF-16.
UNDECODED = re.compile("[\x00\udc80-\udcff]")
NOT_TEXT = (
    "this is not UTF-8 text; if the whole file is in another encoding, name it, such as "
    "--encoding cp1252 or --encoding utf-16. If not, that would garble the other records and "
    "import them again: mend this one, and give binary payloads as payload_base64"
)


class BadRecord(Exception):
    """One record cannot be imported. The message says how to mend it, and shows no payload."""

    def __init__(self, problem: str, record: object = None) -> None:
        super().__init__(problem)
        self.record = record


class BrokenFile(Exception):
    """There is no telling where the next record starts, so reading ends at `line`."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}. Nothing from there on was imported")


def quoted(text: str) -> str:
    """Short, and in printable ASCII, so that a file cannot drive the terminal."""
    return json.dumps(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
