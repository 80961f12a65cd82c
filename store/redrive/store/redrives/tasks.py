"""A task's row, as a value that an operation changes and saves."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from enum import IntEnum
from typing import Any

from sqlalchemy import bindparam, select, update

from redrive.store import audit, ids, topics
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction
from redrive.store.db.schema import redrives
from redrive.store.errors import NotFound
from redrive.store.letters.filter_text import describe_filter
from redrive.store.letters.selection import Selection
from redrive.store.limits import check_name
from redrive.store.notices.facts import Fact, NoticeType, tell
from redrive.store.redrives.guard.state import Counts, Tally
from redrive.store.redrives.pace import Pace, Speed
from redrive.store.values import Micros, OutcomesState, RedriveState

_COLUMNS = redrives.c.keys()
SELECT_ONE = select(redrives).where(redrives.c.number == bindparam("task"))
_SAVE = update(redrives).where(redrives.c.number == bindparam("task"))


class PauseCause(IntEnum):
    OPERATOR = 1
    FAILING = 2
    SILENCE = 3


@dataclass(slots=True)
class Task(Counts):
    number: int
    id: str
    selection_digest: str
    selection: Selection
    previewed: bool
    unguarded: bool
    started_by: str
    reason: str
    started_at: Micros
    pace: Pace
    speed: Speed
    active_digest: str | None
    state: RedriveState = RedriveState.RUNNING
    finished_at: Micros | None = None
    pause_cause: PauseCause | None = None
    pause_detail: str = ""
    parked_left_out: int = 0
    held_left_out: int = 0
    cursor: int = 0
    next_batch_at: Micros = 0
    taken_back: int = 0
    round: int = 0
    met_lock: bool = False
    """While it is set, nothing waits for a locked letter, and a later step must catch up."""
    queues: tuple[str, ...] = ()
    """The first few queues that it has moved letters into without groups."""
    rule: str | None = None
    keeps_rules_off: bool = False
    outcomes_state: int = OutcomesState.KEPT
    leading_failure: list[Any] | None = None
    searched_through: int | None = None

    @classmethod
    def from_row(cls, row: Any) -> "Task":
        typed: dict[str, Any] = {
            "selection": Selection.from_json(row.selection),
            "pace": Pace(**row.pace),
            "speed": Speed(**row.speed),
            "state": RedriveState(row.state),
            "pause_cause": row.pause_cause and PauseCause(row.pause_cause),
            "queues": tuple(row.queues),
        }
        return cls(**(dict(zip(_COLUMNS, row, strict=True)) | typed))

    def to_row(self, columns: Iterable[str] = _COLUMNS) -> dict[str, Any]:
        return {name: _stored(getattr(self, name)) for name in columns}

    def add(self, tally: Tally) -> None:
        Counts.add(self, tally)
        self.taken_back += tally.taken_back

    @property
    def progress(self) -> int:
        """The letters that the task no longer waits for."""
        return self.moved if self.unguarded else self.moved - self.in_flight

    @property
    def has_moved_all(self) -> bool:
        return self.cursor >= self.selection.cutoff or not self.selection.room(self.moved, 1)

    @property
    def is_prepared(self) -> bool:
        return self.searched_through is None

    @property
    def is_finished(self) -> bool:
        return self.state in (RedriveState.COMPLETED, RedriveState.CANCELLED)

    def pace_in_force(self, default: Pace) -> Pace:
        """A guarded task that was given no batch size or pause has them chosen batch by batch."""
        left_open = not self.unguarded and self.pace.given().keys() <= {"max_rate"}
        return self.pace if left_open else self.pace.over(default)


def find(tx: Transaction, caller: Caller, id: str, *, lock: bool = False) -> Task:
    check_name("id", id)
    query = SELECT_ONE.with_for_update() if lock else SELECT_ONE
    row = tx.execute(query, {"task": ids.number_in(id)}).first()
    if row is None or row.id != id:
        raise NotFound("redrive", id)
    task = Task.from_row(row)
    if not caller.may_touch(task.selection.filter.scope):
        raise NotFound("redrive", id)
    return task


def save(tx: Transaction, task: Task, before: Task | None = None) -> None:
    """Writes what differs from `before`, or else everything."""
    changed = [
        name for name in _COLUMNS if not before or getattr(task, name) != getattr(before, name)
    ]
    if changed:
        tx.execute(_SAVE, {"task": task.number, **task.to_row(changed)})


def pause(
    tx: Transaction, task: Task, caller: Caller, cause: PauseCause, detail: str, reason: str = ""
) -> None:
    task.state, task.pause_cause, task.pause_detail = RedriveState.PAUSED, cause, detail
    announce(tx, task, caller, "redrive.pause", reason, cause=cause.name.lower(), detail=detail)
    # A rule ends its own held tasks, so nobody needs to hear of them.
    if cause is not PauseCause.OPERATOR and task.rule is None:
        _tell(tx, task, NoticeType.REDRIVE_HELD, {cause.name.lower(): 1})


def finish(
    tx: Transaction, task: Task, caller: Caller, state: RedriveState, reason: str = ""
) -> None:
    task.state, task.finished_at, task.active_digest = state, tx.now, None
    # A later step still has to hold what the pause found locked.
    task.pause_cause, task.pause_detail = task.pause_cause if task.met_lock else None, ""
    if task.is_prepared:
        forget_searches(task)
    action = "redrive.cancel" if state is RedriveState.CANCELLED else "redrive.finish"
    announce(tx, task, caller, action, reason)
    if task.rule is None or task.recovered or task.forwarded:
        _tell(tx, task, NoticeType.REDRIVE_FINISHED, _results(task))


def forget_searches(task: Task) -> None:
    if task.selection.filter.is_search:
        task.selection = replace(task.selection.with_searches_hidden(), listed_for=task.number)
        task.selection_digest = task.selection.digest  # A short value could be guessed from it.


def announce(
    tx: Transaction, task: Task, caller: Caller, action: str, reason: str, **facts: Any
) -> None:
    """Audits a transition, and wakes the supervisor and the task's watchers."""
    filter = task.selection.filter
    entry = audit.row(
        tx,
        caller,
        action,
        reason,
        subject=task.id,
        scope=filter.scope,
        filter=describe_filter(filter),
        detail={"moved": task.moved, **facts},
    )
    audit.record(tx, entry)
    tx.wake(topics.step(task.number))
    wake_watchers(tx, task)


def wake_watchers(tx: Transaction, task: Task) -> None:
    tx.wake(topics.task(task.id))


def _tell(tx: Transaction, task: Task, type: NoticeType, counts: dict[str, int]) -> None:
    ids = {"task_ids": [task.id], "rules": [task.rule] if task.rule else []}
    tell(tx, type, Fact(task.selection.filter.scope, {"redrives": 1, **counts}, ids))


def _results(task: Task) -> dict[str, int]:
    counts = {"recovered": task.recovered, "forwarded": task.forwarded}
    if task.state is RedriveState.COMPLETED:
        counts |= {"still_dead": task.failed_again + task.held, "in_flight": task.alive}
    elif task.rule is None:
        counts["cancelled"] = 1  # Its other counts are still changing.
    return counts | {"by_rules": int(task.rule is not None)}


def _stored(value: object) -> object:
    if isinstance(value, Selection):
        return value.to_json()
    return asdict(value) if isinstance(value, Pace | Speed) else value
