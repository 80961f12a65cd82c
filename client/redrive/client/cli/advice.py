"""Points at the likely next command."""

from contextlib import suppress
from typing import TYPE_CHECKING

from redrive.client.cli.session import Session
from redrive.client.cli.text import counted
from redrive.client.errors import PermissionDeniedError

if TYPE_CHECKING:
    from redrive.client import Task


def positional(*names: str) -> list[str]:
    """A name that starts with a dash would otherwise be read as a flag."""
    return ["--", *names] if any(name.startswith("-") for name in names) else list(names)


def unfinished_tasks(session: Session) -> list["Task"]:
    """Paused ones first, as they wait for a person."""
    with suppress(PermissionDeniedError):
        redrives = session.client.redrives
        return [*redrives.list(state="paused"), *redrives.list(state="running")]
    return []


def suggest_for_task(session: Session, task: "Task") -> None:
    if task.state == "paused":
        once = {"failing": "Once the fault is fixed, resume", "silence": "Once workers run, resume"}
        session.suggest(
            f"{once.get(task.pause_cause or '', 'Resume')} the paused redrive", "resume", task.id
        )
    elif task.state == "running" or task.in_flight:
        session.suggest("Follow the redrive", "watch", task.id)
    else:
        session.suggest("Write it up for the ticket", "receipt", task.id)


def suggest_what_is_left(
    session: Session, *, letters: bool = True, queue: str | None = None
) -> None:
    """Advice is a courtesy: a token that may not list queues gets none."""
    if session.json:
        return
    with suppress(PermissionDeniedError):
        counts = [
            each.counts for each in session.client.queues.list() if queue in (None, each.name)
        ]
        narrowed = ["--queue", queue] if queue else []
        dead = sum(each.dead for each in counts)
        if blocked := sum(each.blocked_streams for each in counts):
            purpose = f"{counted(blocked, 'stream')} {_are(blocked)} blocked. See why"
            session.suggest(purpose, "streams", "blocked", *narrowed)
            if not dead:
                session.suggest("Unblock, once the cause is fixed", "streams", "unblock", *narrowed)
        if letters and dead:
            purpose = f"{counted(dead, 'letter')} {_are(dead)} dead. See why"
            session.suggest(purpose, "groups", *narrowed)


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
