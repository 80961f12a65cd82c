"""Records what became of moved letters as outcomes and tallies, without locking a task's row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import BigInteger, SmallInteger, bindparam, insert, select

from redrive.store import topics
from redrive.store.db.database import Transaction
from redrive.store.db.schema import items, outcomes, tallies
from redrive.store.db.sql import among
from redrive.store.items.locking import Item
from redrive.store.limits import clip_error
from redrive.store.values import Error, ItemState, Micros, RedriveResult

_ERRORS_KEPT = 5

_COPY_OUTCOMES = insert(outcomes).from_select(
    ["redrive", "item", "item_id", "decided_at", "result"],
    select(
        *(items.c.redrive, items.c.number, items.c.id),
        *(bindparam("now", type_=BigInteger), bindparam("as", type_=SmallInteger)),
    ).where(among(items.c.number)),
)


@dataclass(slots=True)
class _Tally:
    results: Counter[RedriveResult] = field(default_factory=Counter)
    passed: int = 0
    failed: Counter[str] = field(default_factory=Counter)
    heard_at: Micros = 0


class Results:
    """Gathers one transaction's results. The caller clears each item's `redrive` and `round`."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._tallies: dict[tuple[int | None, int | None], _Tally] = defaultdict(_Tally)
        self._failed_again: list[dict[str, Any]] = []
        self._headlines: dict[str, str] = {}

    def passed(self, succeeded: Sequence[Item], result: RedriveResult) -> None:
        """Call it before the items are released from their tasks: it copies from their rows."""
        moved = [item for item in succeeded if item.redrive is not None]
        if not moved:
            return
        numbers = [item.number for item in moved]
        self._tx.execute(_COPY_OUTCOMES, {"numbers": numbers, "now": self._tx.now, "as": result})
        for key, count in Counter((item.redrive, item.round) for item in moved).items():
            self._tallies[key].results[result] += count
            self._tallies[key].passed += count if key[1] is not None else 0

    def watching(self, handed_over: Sequence[Item], until: Micros) -> None:
        """No result is expected before `until`, so the guard must not take that for silence."""
        for item in handed_over:
            if item.redrive is not None:
                tally = self._tallies[item.redrive, item.round]
                tally.heard_at = max(tally.heard_at, until)

    def attempt_failed(self, item: Item, error: Error, fingerprint: str) -> None:
        if item.redrive is not None and item.round is not None:
            self._tallies[item.redrive, item.round].failed[fingerprint] += 1
            if fingerprint not in self._headlines:
                self._headlines[fingerprint] = error.headline

    def died(self, item: Item, error: Error, fingerprint: str) -> None:
        if item.state == ItemState.FORWARDED and item.due_at <= self._tx.now:
            # Its watch ended before this report, though no sweep has said so yet.
            self.passed([item], RedriveResult.FORWARDED)
        elif item.redrive is not None:
            self.attempt_failed(item, error, fingerprint)
            self._tallies[item.redrive, item.round].results[RedriveResult.FAILED_AGAIN] += 1
            kept = clip_error(error)
            self._failed_again.append(
                {
                    "redrive": item.redrive,
                    "item": item.number,
                    "item_id": item.id,
                    "decided_at": self._tx.now,
                    "result": RedriveResult.FAILED_AGAIN,
                    "fingerprint": fingerprint,
                    "error_type": kept.type,
                    "error_message": kept.message,
                }
            )

    def save(self) -> None:
        self._tx.insert(outcomes, self._failed_again)
        rows = [self._row(task, round, tally) for (task, round), tally in self._tallies.items()]
        self._tx.insert(tallies, rows)
        if rows:
            self._tx.wake(topics.REDRIVES)

    def _row(self, task: int | None, round: int | None, tally: _Tally) -> dict[str, Any]:
        return {
            "redrive": task,
            "recovered": tally.results[RedriveResult.RECOVERED],
            "forwarded": tally.results[RedriveResult.FORWARDED],
            "failed_again": tally.results[RedriveResult.FAILED_AGAIN],
            "round": round,
            "passed": tally.passed,
            "failed": tally.failed.total(),
            "heard_at": max(tally.heard_at, self._tx.now),
            "errors": [
                (fingerprint, self._headlines[fingerprint], count)
                for fingerprint, count in tally.failed.most_common(_ERRORS_KEPT)
            ],
        }
