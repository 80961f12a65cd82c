"""Points at the likely next command: one that keeps the filter, and that the caller may run."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session
from redrive.client.errors import PermissionDeniedError
from redrive.text import counted
from redrive.text.hidden import HIDDEN

if TYPE_CHECKING:
    from redrive.client import Task

_KINDS = ("message", "effect", "broadcast")


def positional(*names: str) -> list[str]:
    """A name that starts with a dash would otherwise be read as a flag."""
    return ["--", *names] if any(name.startswith("-") for name in names) else list(names)


def may(session: Session, action: str, queue: str | None) -> bool:
    """Whether to suggest a change in this queue or, with None, in every queue."""
    if session.json:
        return False
    with suppress(PermissionDeniedError):
        queues = [each for each in session.queues if queue in (None, each.name)]
        return bool(queues) and all(action in each.allowed_actions for each in queues)
    return False


def unfinished_tasks(session: Session, filter: LetterFilter | None = None) -> list["Task"]:
    """Those that may share letters with the filter. Paused ones first: they wait for a person."""
    with suppress(PermissionDeniedError):
        redrives = session.client.redrives
        tasks = [*redrives.list(state="paused"), *redrives.list(state="running")]
        return [each for each in tasks if filter is None or _may_overlap(each, filter)]
    return []


def suggest_for_task(session: Session, task: "Task") -> None:
    if task.state == "paused" and "resume" in task.allowed_actions:
        once = {"failing": "Once the fault is fixed, resume", "silence": "Once workers run, resume"}
        session.suggest(
            f"{once.get(task.pause_cause or '', 'Resume')} the paused redrive", "resume", task.id
        )
    elif task.state == "paused":
        session.suggest("This token may only report on the paused redrive", "receipt", task.id)
    elif task.state == "cancelled" and task.in_flight:
        session.suggest("Check on its letters in flight", "watch", task.id)
    elif task.state == "running" or task.in_flight:
        session.suggest("Follow the redrive", "watch", task.id)
    else:
        session.suggest("Write it up for the ticket", "receipt", task.id)


def suggest_what_is_left(
    session: Session, filter: LetterFilter | None = None, *, letters: bool = True
) -> None:
    """Suggests nothing if the token may not list queues."""
    if session.json:
        return
    filter = filter or LetterFilter()
    with suppress(PermissionDeniedError):
        counts = {each.name: each.counts for each in session.queues}
        if filter.queue:
            counts = {name: each for name, each in counts.items() if name == filter.queue}
        dead = {name: each.dead for name, each in counts.items() if each.dead}
        blocked = {name: n for name, each in counts.items() if (n := each.blocked_streams)}
        # Streams have no kind, label or header, so a command about them could not keep those.
        about_letters = filter.kind or filter.name or filter.key or filter.header or filter.id
        if blocked and not (about_letters or filter.searches):
            _suggest_streams(session, blocked, unblock=not dead)
        if letters and dead:
            _suggest_groups(session, dead, filter)


def _suggest_streams(session: Session, blocked: dict[str, int], *, unblock: bool) -> None:
    queue: str | None = max(blocked, key=blocked.__getitem__)
    if len(blocked) > 1:
        # A token that may not ask for every queue keeps the worst.
        with suppress(PermissionDeniedError):
            next(session.client.streams.blocked(page_size=1), None)
            queue = None
    count, words = (blocked[queue], ["--queue", queue]) if queue else (sum(blocked.values()), [])
    purpose = f"{counted(count, 'stream')} {_are(count)} blocked. See why"
    session.suggest(purpose, "streams", "blocked", *words)
    if unblock and may(session, "unblock", queue):
        session.suggest("Unblock, once the cause is fixed", "streams", "unblock", *words)


def _suggest_groups(session: Session, dead: dict[str, int], filter: LetterFilter) -> None:
    """Narrows the filter no more than the token needs: to the worst queue, then to one kind."""
    worst = max(dead, key=dead.__getitem__)
    for kind in [filter.kind] if filter.kind else [None, *_KINDS]:
        for queue in [None, worst] if len(dead) > 1 else [worst]:
            narrowed = replace(filter, queue=queue, kind=kind)  # type: ignore[arg-type]
            with suppress(PermissionDeniedError):
                with searching(session, filter.searches):
                    count = session.client.dead_letters.summary(top=1, **narrowed.fields()).count
                if count:
                    purpose = f"{counted(count, 'letter')} {_are(count)} dead. See why"
                    return session.suggest(purpose, "groups", *narrowed.words())
                if kind == filter.kind:
                    return None
    return None


def _may_overlap(task: "Task", filter: LetterFilter) -> bool:
    from redrive.client.values.filters import dead_letter_filter

    ours, theirs = dead_letter_filter(filter.fields(), None), task.filter
    for field in ("queue", "kind", "name", "idempotency_key"):
        if len({getattr(ours, field), getattr(theirs, field)} - {"", 0, HIDDEN}) > 1:
            return False
    if ours.ids and theirs.ids and set(ours.ids).isdisjoint(theirs.ids):
        return False
    groups = task.groups
    if filter.queue and groups and len(groups) == task.group_count:
        return any(each.queue == filter.queue and each.state != "finished" for each in groups)
    return True


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
