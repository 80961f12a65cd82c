"""Points at the likely next command."""

from collections.abc import Callable, Iterable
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
    """Suggests nothing if the token may not list queues."""
    if session.json:
        return
    with suppress(PermissionDeniedError):
        client = session.client
        counts = {
            each.name: each.counts for each in client.queues.list() if queue in (None, each.name)
        }
        dead = {name: each.dead for name, each in counts.items() if each.dead}
        blocked = {
            name: each.blocked_streams for name, each in counts.items() if each.blocked_streams
        }
        if blocked:
            count, narrowed = _count_and_flags(blocked, lambda: client.streams.blocked(page_size=1))
            purpose = f"{counted(count, 'stream')} {_are(count)} blocked. See why"
            session.suggest(purpose, "streams", "blocked", *narrowed)
            if not dead:
                session.suggest("Unblock, once the cause is fixed", "streams", "unblock", *narrowed)
        if letters and dead:
            count, narrowed = _count_and_flags(dead, lambda: client.dead_letters.list(page_size=1))
            purpose = f"{counted(count, 'letter')} {_are(count)} dead. See why"
            session.suggest(purpose, "groups", *narrowed)


def _count_and_flags(
    by_queue: dict[str, int], list_all: Callable[[], Iterable[object]]
) -> tuple[int, list[str]]:
    """A count and the flags that show it: the worst queue's, if the token may not ask for all."""
    if len(by_queue) > 1:
        with suppress(PermissionDeniedError):
            next(iter(list_all()), None)
            return sum(by_queue.values()), []
    worst = max(by_queue, key=by_queue.__getitem__)
    return by_queue[worst], ["--queue", worst]


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
