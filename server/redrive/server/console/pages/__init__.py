"""One function for each page: it makes its calls, and returns a view of their answers."""

from redrive.server.console.pages import (
    audit,
    editing,
    letter,
    letter_changes,
    letters,
    notes,
    notices,
    overview,
    queues,
    redrive_controls,
    redrives,
    rule_changes,
    rules,
    starting,
    stream_changes,
    streams,
)

__all__ = [
    "audit",
    "editing",
    "letter",
    "letter_changes",
    "letters",
    "notes",
    "notices",
    "overview",
    "queues",
    "redrive_controls",
    "redrives",
    "rule_changes",
    "rules",
    "starting",
    "stream_changes",
    "streams",
]
