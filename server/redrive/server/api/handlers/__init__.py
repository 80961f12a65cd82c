"""One handler for each RPC: it reads the request, makes one store call, and answers."""

from redrive.server.api.handlers import (
    audit,
    callers,
    dead_letters,
    mending,
    notices,
    queues,
    redrives,
    rules,
    streams,
    work,
)

__all__ = [
    "audit",
    "callers",
    "dead_letters",
    "mending",
    "notices",
    "queues",
    "redrives",
    "rules",
    "streams",
    "work",
]
