"""Does what no caller waits for: advances redrives, ends what ran out, and deletes what is old."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeAlias

from redrive.server.background.rule_chores import RuleChores
from redrive.server.background.schedule import Schedule, paced
from redrive.server.logs import where_it_failed
from redrive.server.settings import Settings
from redrive.store import retention
from redrive.store.counts import finished, recounting
from redrive.store.db.database import Database, Transaction
from redrive.store.db.waits import BRIEF_LOCK_WAIT, Waits
from redrive.store.errors import StoreError
from redrive.store.limits import MAX_ENTRIES
from redrive.store.notices import making, trimming
from redrive.store.redrives import outcomes, preparing, runner
from redrive.store.streams import trimmed_keys
from redrive.store.values import SECOND, ItemState
from redrive.store.work import expiry

log = logging.getLogger(__name__)

_THREADS = 4
_TICK_SECONDS = 0.25
_LIST_EVERY_SECONDS = 0.5
_FROZEN_EVERY_SECONDS = 3
_RETENTION_EVERY_SECONDS = 60
_LOG_ERRORS_EVERY_SECONDS = 10
_STALLED_AFTER_SECONDS = 15
# However many tasks wait, all of them together get about two steps a second.
_IDLE_SECONDS_PER_TASK = 0.5
_LONGEST_REST_AFTER_A_LOCK = 2

# A chore's name, or a task's number.
_Job: TypeAlias = str | int


class Supervisor:
    """Every server runs one. They share the work through row locks, and need no leader."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        rules = RuleChores(database, settings.policy)
        self._chores: dict[str, Callable[[], float | None]] = {
            "lease expiry": self._sweep,
            "finding redrives": self._list_tasks,
            "ending frozen transactions": self._end_frozen_transactions,
            "retention": paced(self._delete_old, _RETENTION_EVERY_SECONDS),
            "running rules": paced(rules.run_next, 1),
            "tidying for rules": paced(rules.tidy, 2),
            "retention of outcomes and notices": paced(
                self._delete_old_records, _RETENTION_EVERY_SECONDS
            ),
            "notices": paced(lambda: making.step(database), 2, most=30, idle=100, behind=10),
            "counting": paced(self._count, 1, most=3, idle=50, behind=2),
            "preparing redrives": self._prepare_tasks,
        }
        self._expected_at = dict.fromkeys(("lease expiry", "finding redrives"), time.monotonic())
        self._tasks: dict[int, runner.Signs] = {}
        self._not_before: dict[int, float] = {}
        self._rests: dict[int, float] = {}
        self._overdue: list[tuple[str, ItemState]] = []
        self._logged: set[_Job] = set()
        self._log_again_at = 0.0
        self._ended_last_time = 0
        self._schedule: Schedule[_Job] = Schedule(self._run, _THREADS)

    def start(self) -> None:
        for chore in self._chores:
            self._schedule.run_within(chore, 0)
        self._schedule.start()

    def stop(self) -> None:
        self._schedule.stop()

    def wake(self, task: int) -> None:
        self._rests.pop(task, None)
        self._schedule.run_within(task, 0)

    def wake_all(self) -> None:
        for task in self._tasks:
            self.wake(task)
        self._schedule.run_within("finding redrives", 0)
        self._schedule.run_within("running rules", 0)
        self._schedule.run_within("notices", 0)

    def stall(self) -> str | None:
        """Says what has stopped, if anything that all work depends on has."""
        too_late = time.monotonic() - _STALLED_AFTER_SECONDS
        stalled = [chore for chore, at in self._expected_at.items() if at < too_late]
        return f"background work has stalled: {' and '.join(stalled)}" if stalled else None

    def _run(self, job: _Job) -> float | None:
        try:
            with Waits(BRIEF_LOCK_WAIT).in_force():
                if isinstance(job, int):
                    return self._step(job)
                rest = self._chores[job]()
        except Exception as error:
            self._log_failure(job, error)
            return self._longer_rest(job) if isinstance(job, int) else _TICK_SECONDS
        if job in self._expected_at:
            self._expected_at[job] = time.monotonic() + (rest or 0)
        return rest

    def _sweep(self) -> float:
        return 0 if expiry.sweep(self._database) >= MAX_ENTRIES else _TICK_SECONDS

    def _end_frozen_transactions(self) -> float:
        ended = self._database.run(Transaction.end_frozen_transactions, write=False)
        # If PostgreSQL's own process is what froze, the same ones are found until it thaws.
        if ended > self._ended_last_time:
            log.warning("ended the transactions of a frozen server", extra={"count": ended})
        self._ended_last_time = ended
        return _FROZEN_EVERY_SECONDS

    def _delete_old(self) -> bool:
        rules = self._settings.retention
        self._overdue = self._overdue or retention.overdue(self._database, rules)
        if self._overdue and not retention.delete_batch(self._database, rules, *self._overdue[-1]):
            self._overdue.pop()
        return bool(self._overdue)

    def _delete_old_records(self) -> bool:
        rules = self._settings.retention
        found_outcomes = outcomes.delete_some(self._database, rules)
        found_keys = trimmed_keys.forget_some(self._database, rules.finished)
        return trimming.trim_some(self._database, rules.notices) or found_outcomes or found_keys

    def _count(self) -> bool:
        return recounting.step(self._database) | finished.add_up(self._database)

    def _list_tasks(self) -> float:
        """Finds what no wake-up has told of."""
        before, self._tasks = self._tasks, runner.with_work_left(self._database)
        for task, signs in self._tasks.items():
            if signs.has_tallies or signs != before.get(task):
                self.wake(task)
            if not signs.is_prepared:
                self._schedule.run_within("preparing redrives", 0)
        return _LIST_EVERY_SECONDS

    def _prepare_tasks(self) -> float | None:
        """One job for all tasks, so that long scans never take more than one thread."""
        waiting = [task for task, signs in self._tasks.items() if not signs.is_prepared]
        random.shuffle(waiting)  # One that keeps failing must not always come first.
        stepped = [preparing.step(self._database, task) for task in waiting]
        return 0 if any(stepped) else None  # `_list_tasks` brings it back.

    def _step(self, task: int) -> float | None:
        began = time.monotonic()
        if (early := self._not_before.pop(task, 0) - began) > 0:
            return early
        wait = runner.step(self._database, task, self._settings.pace)
        rest = self._longer_rest(task)
        if wait is None and rest is not None:
            # Resting as long as it took lets the next step hear of several settlements at once.
            ended = time.monotonic()
            self._not_before[task] = ended + min(ended - began, _TICK_SECONDS)
        if wait is not None and wait / SECOND <= (rest or _TICK_SECONDS):
            self._rests.pop(task, None)
            return wait / SECOND
        return rest

    def _longer_rest(self, task: int) -> float | None:
        """Each step that finds nothing to do puts the next one off for twice as long."""
        rest = self._rests.pop(task, _TICK_SECONDS / 2) * 2
        if (signs := self._tasks.get(task)) is None:
            return None
        longest = max(len(self._tasks), 2) * _IDLE_SECONDS_PER_TASK
        rest = self._rests[task] = min(
            rest, _LONGEST_REST_AFTER_A_LOCK if signs.met_lock else longest
        )
        return rest

    def _log_failure(self, job: _Job, error: Exception) -> None:
        if time.monotonic() >= self._log_again_at:
            self._logged, self._log_again_at = set(), time.monotonic() + _LOG_ERRORS_EVERY_SECONDS
        work = job if isinstance(job, str) else "a redrive"
        if work not in self._logged:
            self._logged.add(work)
            signs = self._tasks.get(job) if isinstance(job, int) else None
            facts = (
                {"cause": str(error)} if isinstance(error, StoreError) else where_it_failed(error)
            )
            about = {"work": work, **({"task": signs.id} if signs else {})}
            log.error("background work failed and will be tried again", extra={**about, **facts})
