"""Loads and saves the guard's state. A step reads every queue, but only the groups it needs."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from sqlalchemy import bindparam, delete, select, update

from redrive.store.db.database import Transaction
from redrive.store.db.schema import GROUP_IS_OPEN, queues, task_groups, task_queues
from redrive.store.db.sql import among
from redrive.store.redrives.guard.allowance import has_room
from redrive.store.redrives.guard.state import Group, QueueGuard
from redrive.store.redrives.guard.window import Window
from redrive.store.redrives.planning import SMALL_GROUPS_NAMED
from redrive.store.redrives.queue_status import STATUS_COLUMNS, QueueStatus

# All of a queue's small groups, and enough large ones to fill its room with canaries.
_MOST_GROUPS_READ = SMALL_GROUPS_NAMED + 1 + 200

_QUEUE_FIELDS = [each.name for each in fields(QueueGuard)]
_GROUP_FIELDS = [each.name for each in fields(Group)]
_QUEUE_VALUES, _GROUP_VALUES = attrgetter(*_QUEUE_FIELDS), attrgetter(*_GROUP_FIELDS)

_QUEUES = (
    select(*(task_queues.c[name] for name in _QUEUE_FIELDS), *STATUS_COLUMNS)
    .join_from(task_queues, queues, queues.c.name == task_queues.c.queue)
    .where(task_queues.c.redrive == bindparam("task"))
)
SELECT_GROUPS = select(*(task_groups.c[name] for name in _GROUP_FIELDS)).where(
    task_groups.c.redrive == bindparam("task")
)
_OPEN_GROUPS = (
    SELECT_GROUPS.where(task_groups.c.queue == bindparam("queue"), GROUP_IS_OPEN)
    .order_by(task_groups.c.number)
    .limit(_MOST_GROUPS_READ)
)
_NAMED_GROUPS = SELECT_GROUPS.where(among(task_groups.c.number))
_DELETE_GROUPS = delete(task_groups).where(
    task_groups.c.redrive == bindparam("task"), among(task_groups.c.number)
)
_UPDATE_QUEUE = update(task_queues).where(
    task_queues.c.redrive == bindparam("task"), task_queues.c.queue == bindparam("name")
)


class GuardRows:
    def __init__(self, tx: Transaction, task: int) -> None:
        self._tx = tx
        self._task = task
        self.queues: dict[str, QueueGuard] = {}
        self.status: dict[str, QueueStatus] = {}
        self.groups: dict[str, dict[int, Group]] = {}
        """Those that have been read, by queue and number."""
        self.searched: set[str] = set()
        """The queues in which this step has looked for letters to move."""
        self._as_read: dict[QueueGuard | Group, tuple[Any, ...]] = {}
        self._read_in_part: set[str] = set()
        for row in tx.execute(_QUEUES, {"task": task, "now": tx.now}):
            stored = dict(zip(_QUEUE_FIELDS, row, strict=False))
            windows: dict[str, Any] = {
                name: Window(**stored[name]) for name in ("overall", "shared")
            }
            queue = QueueGuard(**stored | windows)
            self.queues[queue.queue] = queue
            self.status[queue.queue] = QueueStatus(*row[len(_QUEUE_FIELDS) :])
            self._as_read[queue] = _QUEUE_VALUES(queue)

    @property
    def unattended(self) -> set[str]:
        """Not a queue whose bridge waits on one destination: it may serve others."""
        return {name for name, status in self.status.items() if status.paused or status.no_worker}

    def groups_in(self, queue: str, also: Collection[int] = ()) -> list[Group]:
        """The queue's open groups, and those numbered in `also`."""
        if queue not in self.groups:
            self.groups[queue] = {}
            if self._read(_OPEN_GROUPS, queue=queue) == _MOST_GROUPS_READ:
                self._read_in_part.add(queue)
        if missing := [number for number in also if number not in self.groups[queue]]:
            self._read(_NAMED_GROUPS, numbers=missing)
        return list(self.groups[queue].values())

    def read_all_groups(self) -> None:
        self.groups = {queue: {} for queue in self.queues}
        self._read(SELECT_GROUPS)

    def save(self) -> None:
        changed_groups = []
        for name, read in self.groups.items():
            queue, groups = self.queues[name], list(read.values())
            changed = [each for each in groups if _GROUP_VALUES(each) != self._as_read[each]]
            others_may_follow = name in self._read_in_part and not all(g.open for g in changed)
            # In an ordered queue, a group with room can be held up by one without.
            held_up = name in self.searched and not changed
            queue.has_room = others_may_follow or (not held_up and has_room(queue, groups))
            changed_groups += changed
        if changed_groups:
            # Two statements, where updates would take one for each group.
            numbers = [group.number for group in changed_groups]
            self._tx.execute(_DELETE_GROUPS, {"task": self._task, "numbers": numbers})
            self._tx.insert(task_groups, [_group_row(self._task, g) for g in changed_groups])
        if changed_queues := [
            {"task": self._task, "name": queue.queue, **_queue_row(queue)}
            for queue in self.queues.values()
            if _QUEUE_VALUES(queue) != self._as_read[queue]
        ]:
            self._tx.execute(_UPDATE_QUEUE, changed_queues)

    def _read(self, query: Any, **parameters: Any) -> int:
        rows = self._tx.execute(query, {"task": self._task, **parameters}).all()
        for group in map(group_from_row, rows):
            self.groups[group.queue][group.number] = group
            self._as_read[group] = _GROUP_VALUES(group)
        return len(rows)


def insert(tx: Transaction, task: int, groups: Sequence[Group]) -> None:
    guards = {group.queue: QueueGuard(group.queue, tx.now) for group in groups}
    for group in groups:
        guards[group.queue].count_in(group)
    tx.insert(task_groups, [_group_row(task, group) for group in groups])
    tx.insert(task_queues, [{"redrive": task, **_queue_row(queue)} for queue in guards.values()])


def group_from_row(row: Sequence[Any]) -> Group:
    stored = dict(zip(_GROUP_FIELDS, row, strict=False))
    stored["own"] = stored["own"] and Window(**stored["own"])
    return Group(**stored)


def _group_row(task: int, group: Group) -> dict[str, Any]:
    stored = dict(zip(_GROUP_FIELDS, _GROUP_VALUES(group), strict=True))
    return stored | {"redrive": task, "open": group.open, "own": group.own and group.own._asdict()}


def _queue_row(queue: QueueGuard) -> dict[str, Any]:
    windows = {"overall": queue.overall._asdict(), "shared": queue.shared._asdict()}
    return dict(zip(_QUEUE_FIELDS, _QUEUE_VALUES(queue), strict=True)) | windows
