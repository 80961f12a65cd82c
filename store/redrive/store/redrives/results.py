"""Credits what happens to moved letters to their tasks, without touching a task's row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from redrive.store import topics
from redrive.store.db.database import Transaction
from redrive.store.db.schema import outcomes, tallies
from redrive.store.limits import clip_error
from redrive.store.values import Error, ItemState, Micros, RedriveResult
from redrive.store.work.locking import Item

_ERRORS_KEPT = 5


@dataclass(slots=True)
class _Tally:
    results: Counter[RedriveResult] = field(default_factory=Counter)
    passed: int = 0
    failed: Counter[str] = field(default_factory=Counter)
    heard_at: Micros = 0


class Results:
    """Gathers one transaction's news. The caller clears each item's `redrive` and `round`."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._tallies: dict[tuple[int, int | None], _Tally] = defaultdict(_Tally)
        self._outcomes: list[dict[str, Any]] = []
        self._headlines: dict[str, str] = {}

    def recovered(self, done: Sequence[Item]) -> None:
        for item in done:
            self._passed(item, RedriveResult.RECOVERED)

    def forwarded(self, unreported: Sequence[Item]) -> None:
        for item in unreported:
            self._passed(item, RedriveResult.FORWARDED)

    def watching(self, handed_over: Sequence[Item], until: Micros) -> None:
        """No news is expected before `until`, so the guard must not take that for silence."""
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
            self._passed(item, RedriveResult.FORWARDED)
        elif item.redrive is not None:
            self.attempt_failed(item, error, fingerprint)
            self._decide(item, item.redrive, RedriveResult.FAILED_AGAIN, fingerprint, error)

    def save(self) -> None:
        self._tx.insert(outcomes, self._outcomes)
        rows = [self._row(task, round, tally) for (task, round), tally in self._tallies.items()]
        self._tx.insert(tallies, rows)
        if rows:
            self._tx.wake(topics.REDRIVES)

    def _passed(self, item: Item, result: RedriveResult) -> None:
        if item.redrive is not None:
            self._decide(item, item.redrive, result).passed += item.round is not None

    def _decide(
        self,
        item: Item,
        task: int,
        result: RedriveResult,
        fingerprint: str | None = None,
        error: Error | None = None,
    ) -> _Tally:
        error = error and clip_error(error)
        self._outcomes.append(
            {
                "redrive": task,
                "item": item.number,
                "decided_at": self._tx.now,
                "result": result,
                "item_id": item.id,
                "fingerprint": fingerprint,
                "error_type": error and error.type,
                "error_message": error and error.message,
            }
        )
        tally = self._tallies[task, item.round]
        tally.results[result] += 1
        return tally

    def _row(self, task: int, round: int | None, tally: _Tally) -> dict[str, Any]:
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
