"""What a rule does with blocked streams. A probe is one stream, unblocked for one attempt."""

import functools
import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import case, exists, func, select

from redrive.store import audit, ids, topics
from redrive.store.db.database import Transaction, Transactions
from redrive.store.db.schema import items, stream_is, streams
from redrive.store.db.sql import among
from redrive.store.items.fingerprint import fingerprint, public_name
from redrive.store.queues import settings as queue_settings
from redrive.store.queues.retry_policy import StreamFailure
from redrive.store.rules.state import MOST_CAUSES, Cause, Count, ProbeResult, Rule, Verdict
from redrive.store.streams import changes, cursors
from redrive.store.streams.filters import StreamChoice, StreamFilter, matching, stream_scope
from redrive.store.values import Error, Micros, StreamState

_POSITION = streams.c.watermark + 1
_TRIES = case((streams.c.rule_position == _POSITION, streams.c.rule_tries), else_=0)
_COLUMNS = (
    *(streams.c.due_at, _TRIES, func.coalesce(streams.c.left_alone, 0) == _POSITION),
    *(streams.c.error_type, streams.c.error_message),
    # An error with no message is grouped by its trace.
    case((streams.c.error_message == "", streams.c.error_trace)),
)


class Blocked(NamedTuple):
    number: int
    name: str
    queue: str
    source: str
    due_at: Micros
    tries: int
    left_alone: bool
    fingerprint: str


@dataclass(slots=True)
class Streams:
    """For one run, which reads the blocked streams once."""

    rule: Rule
    filter: StreamFilter
    _by_cause: dict[tuple[str, str], list[Blocked]] | None = None
    _names: dict[str, str] = field(default_factory=dict)

    def count(self, tx: Transaction) -> list[Count]:
        def urgency(each: Count) -> tuple[bool, bool, int]:
            is_ready = each.ready_at is not None and each.ready_at <= tx.now
            return is_ready, each.untold_since is not None, each.to_try

        found = []
        for key, blocked in self._read(tx).items():
            to_try = self._to_try(blocked)
            given_up = [each for each in blocked if each.tries >= self.rule.max_tries]
            untold = (each.due_at for each in given_up if each.due_at > self.rule.told_through)
            count = Count(*key, len(to_try), len(given_up), error=self._names[key[1]])
            count.left_alone = len(blocked) - len(to_try) - len(given_up)
            count.ready_at = min(map(self._ready_at, to_try), default=None)
            count.first_failed_at = min((each.due_at for each in to_try), default=None)
            count.untold_since = min(untold, default=None)
            found.append(count)
        return heapq.nlargest(MOST_CAUSES, found, key=urgency)

    def untold(self, tx: Transaction) -> Sequence[Any]:
        every = (each for blocked in self._read(tx).values() for each in blocked)
        given_up = (each for each in every if each.tries >= self.rule.max_tries)
        return [each for each in given_up if each.due_at > self.rule.told_through]

    def choose(self, tx: Transaction, cause: Cause) -> Any:
        ready = (
            each
            for each in self._to_try(self._read(tx).get(cause.key, ()))
            if self._ready_at(each) <= tx.now or each.due_at <= cause.passed_at
        )
        # Neighbours by name or by time are often one customer's, and fail together.
        return min(
            ready, key=lambda each: (each.tries, each.number * 40_503 % 65_521), default=None
        )

    def send(self, tx: Transaction, cause: Cause, chosen: Any) -> dict[str, Any] | None:
        policy = queue_settings.policies(tx, [cause.queue])[cause.queue]
        # Where the last attempt would park the event, it gets them all, as it would by hand.
        blocks = policy.stream_failure is StreamFailure.BLOCK
        for row in _unblock(tx, [chosen], attempt=policy.max_attempts - 1 if blocks else 0):
            place = {"stream": chosen.number, "epoch": row.epoch, "position": row.watermark + 1}
            return {"name": chosen.name, **place}
        return None

    def verdict(self, tx: Transaction, cause: Cause) -> Verdict:
        probe = cause.probe
        its_row = streams.c.number == probe["stream"], streams.c.epoch == probe["epoch"]
        if (row := tx.execute(cursors.SELECT_CURSORS.where(*its_row)).first()) is None:
            return Verdict(ProbeResult.UNKNOWN)
        cursor = cursors.Cursor(*row)
        if cursor.watermark >= probe["position"]:
            its_id = items.c.id == ids.event_id(probe["epoch"], probe["position"])
            is_parked = tx.execute(select(exists().where(items.c.parked.is_(True), its_id)))
            return Verdict(ProbeResult.UNKNOWN if is_parked.scalar() else ProbeResult.PASSED)
        if cursor.state == StreamState.BLOCKED:
            return Verdict(ProbeResult.FAILED, fingerprint(cursor.error or Error()))
        return Verdict(ProbeResult.UNDER_WAY)

    def recover(self, database: Transactions, cause: Cause) -> str | None:
        rest = self._to_try(database.run(self._read, write=False).get(cause.key, ()))

        def unblock(tx: Transaction) -> None:
            if names := [row.name for row in _unblock(tx, rest, attempt=0)]:
                entry = audit.row(
                    *(tx, self.rule.caller, "stream.unblock", "A probe passed."),
                    scope=stream_scope(cause.queue, self.filter.source),
                    filter=self.filter.given(),
                    detail={"count": len(names), "names": sorted(names)[: changes.NAMES_SHOWN]},
                )
                audit.record(tx, entry)

        database.run(unblock, write=True)
        self._by_cause = None
        return None

    def _read(self, tx: Transaction) -> dict[tuple[str, str], list[Blocked]]:
        if self._by_cause is None:
            found, cause_of = defaultdict(list), functools.lru_cache(1_000)(fingerprint)
            choice = StreamChoice(filter=self.filter)
            for row in matching(tx, self.rule.caller, choice, *_COLUMNS, only_blocked=True):
                cause = cause_of(error := Error(*(text or "" for text in row[-3:])))
                if cause not in self._names:
                    self._names[cause] = public_name(error, cause)
                found[row.queue, cause].append(Blocked._make((*row[:-3], cause)))
            self._by_cause = found
        return self._by_cause

    def _to_try(self, blocked: Sequence[Blocked]) -> list[Blocked]:
        return [s for s in blocked if s.tries < self.rule.max_tries and not s.left_alone]

    def _ready_at(self, stream: Blocked) -> Micros:
        return stream.due_at + self.rule.wait_for_try(stream.tries)


def _unblock(tx: Transaction, chosen: Sequence[Blocked], *, attempt: int) -> list[Any]:
    """Only those that are still blocked as they were when they were read."""
    since = {each.number: each.due_at for each in chosen}
    blocked = cursors.SELECT_CURSORS.where(
        among(streams.c.number, list(since)), stream_is(StreamState.BLOCKED)
    )
    locked = tx.execute(blocked.with_for_update(skip_locked=True))
    same = [row for row in locked if row.due_at == since[row.number]]
    spend = {"attempt": attempt, "rule_tries": _TRIES + 1, "rule_position": _POSITION}
    those = among(streams.c.number, [row.number for row in same])
    tx.execute(changes.unblocking(tx.now).values(spend).where(those))
    for queue in {row.queue for row in same}:
        tx.wake(topics.queue(queue))
    return same
