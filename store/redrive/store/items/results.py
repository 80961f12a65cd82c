"""Records what became of moved letters as outcomes and tallies, without locking a task's row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, TypeAlias

from sqlalchemy import BigInteger, bindparam, insert, select

from redrive.store import topics
from redrive.store.db import schema
from redrive.store.db.database import Transaction
from redrive.store.db.schema import failures, items, outcomes, tallies
from redrive.store.db.sql import at_addresses, constant
from redrive.store.items import passes
from redrive.store.items.fingerprint import public_name
from redrive.store.items.locking import Item
from redrive.store.limits import clip_error
from redrive.store.values import Error, ItemState, Micros, RedriveResult

# What a tally adds to its task and its group. `held` can be negative.
COUNTS = ("recovered", "forwarded", "failed_again", "held", "taken_back", "returned_late")
_ERRORS_KEPT = 5

# Failures and tasks are numbered from one sequence, and a task takes only what died before it.
FAILED_IN_ITS_TASK = items.c.failure > items.c.redrive

_COPY_FAILURES = (
    insert(outcomes)
    .from_select(
        [
            "redrive",
            "item",
            "item_id",
            "fingerprint",
            "error_type",
            "failure",
            "decided_at",
            "result",
        ],
        select(
            *(items.c.redrive, items.c.number, items.c.id, items.c.fingerprint),
            *(failures.c.error_type, failures.c.number),
            *(bindparam("now", type_=BigInteger), constant(RedriveResult.FAILED_AGAIN)),
        )
        .join_from(items, failures, failures.c.number == items.c.failure)
        .where(at_addresses(items.c.number), FAILED_IN_ITS_TASK),
    )
    .returning(outcomes.c.item)
)

# A task, a queue, a group, and the round if the letters were awaiting their first attempt.
_Key: TypeAlias = tuple[int | None, str, int | None, int | None]


@dataclass(slots=True)
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    heard_at: Micros = 0


class Results:
    """Gathers one transaction's results. Tell it of each item before changing the item's row."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._tallies: dict[_Key, _Tally] = defaultdict(_Tally)
        self._failed_again: list[dict[str, Any]] = []
        self._passes: list[dict[str, Any]] = []
        self._headlines: dict[str, str] = {}

    def passed(self, succeeded: Sequence[Item], result: RedriveResult) -> None:
        self.passed_as([(*_key(item), item.number, item.id) for item in succeeded], result)

    def passed_as(self, rows: Sequence[Any], result: RedriveResult) -> None:
        """Each row begins with an item's task, queue, group, round, number and id."""
        tasks = set()
        for key, count in Counter(map(itemgetter(0, 1, 2, 3), rows)).items():
            if key[0] is not None:
                tasks.add(key[0])
                counts = self._tallies[key].counts
                counts[result.name.lower()] += count
                counts["passed"] += count if key[-1] is not None else 0
        for task in tasks:
            if task > 0:  # Not a rule's probe.
                letters = [row[4:6] for row in rows if row[0] == task]
                self._passes += passes.rows_for(task, letters, result, self._tx.now)

    def watching(self, handed_over: Sequence[Item], until: Micros) -> None:
        """No result is expected before `until`, so the guard must not take that for silence."""
        for item in handed_over:
            if item.redrive is not None:
                tally = self._tallies[_key(item)]
                tally.heard_at = max(tally.heard_at, until)

    def attempt_failed(self, item: Item, error: Error, fingerprint: str) -> None:
        if item.redrive is not None and item.round is not None:
            self._tallies[_key(item)].failed[fingerprint] += 1
            if fingerprint not in self._headlines:
                self._headlines[fingerprint] = public_name(error, fingerprint)

    def died(self, item: Item, error: Error, fingerprint: str, failure: int, *, held: bool) -> bool:
        """Returns whether it stays with its task, whose guard decides later what to make of it."""
        if item.state == ItemState.FORWARDED and item.due_at <= self._tx.now:
            # Its watch has ended, though no sweep may have said so yet.
            self.passed([item], RedriveResult.FORWARDED)
            if task := item.redrive or item.counted_by:
                self._tallies[task, item.queue, item.task_group, None].counts["returned_late"] += 1
            return False
        if item.redrive is None:
            return False
        self.attempt_failed(item, error, fingerprint)
        if item.task_group is not None:
            self._tallies[_key(item)].counts.update(held=1, to_move_again=int(held))
            return True
        self._tallies[_key(item)].counts["failed_again"] += 1
        self._failed_again.append(
            {
                "redrive": item.redrive,
                "item": item.number,
                "item_id": item.id,
                "decided_at": self._tx.now,
                "result": RedriveResult.FAILED_AGAIN,
                "fingerprint": fingerprint,
                "error_type": clip_error(error).type,
                "failure": failure,
            }
        )
        return False

    def recalled(self, unfinished: Sequence[Item]) -> None:
        """They are dead and reserved, with no new failure."""
        for item in unfinished:
            self._tallies[_key(item)].counts.update(
                held=1, recalled=int(item.round is not None), to_move_again=int(item.held)
            )

    def retried_by_hand(self, dead: Sequence[Item]) -> None:
        for item in dead:
            if item.redrive is not None:
                self._tallies[_key(item)].counts["held"] -= 1

    def given_up(self, reserved: Sequence[Item]) -> None:
        """They leave their task, dead. Only one that failed in it counts as failed again."""
        if not reserved:
            return
        chosen = {"addresses": [item.address for item in reserved], "now": self._tx.now}
        failed = set(self._tx.execute(_COPY_FAILURES, chosen).scalars())
        for item in reserved:
            result = "failed_again" if item.number in failed else "taken_back"
            self._tallies[_key(item)].counts.update({"held": -1, result: 1})

    def save(self) -> None:
        self._tx.insert(outcomes, self._failed_again)
        self._tx.insert(schema.passes, self._passes)
        rows = [self._row(key, tally) for key, tally in self._tallies.items()]
        self._tx.insert(tallies, rows)
        for row in rows:
            self._tx.wake(topics.step(row["redrive"]))

    def _row(self, key: _Key, tally: _Tally) -> dict[str, Any]:
        return {
            **dict(zip(("redrive", "queue", "task_group", "round"), key, strict=True)),
            **{
                name: tally.counts[name]
                for name in (*COUNTS, "passed", "recalled", "to_move_again")
            },
            "failed": tally.failed.total(),
            "heard_at": max(tally.heard_at, self._tx.now),
            "errors": [
                (fingerprint, self._headlines[fingerprint], count)
                for fingerprint, count in tally.failed.most_common(_ERRORS_KEPT)
            ],
        }


def _key(item: Item) -> _Key:
    return item.redrive, item.queue, item.task_group, item.round
