"""The relay's loop: take a batch, send it, and delete what Redrive has stored.

Idempotency keys make a second send harmless while Redrive remembers them. The lease keeps second
sends rare and prompt: relays take turns, and none sends rows that it read longer ago than that.
"""

import threading
from collections import defaultdict

from prometheus_client import Counter, Gauge

from redrive.client import Client, RedriveError
from redrive.client.bridges.broker import log
from redrive.client.bridges.core.health import Health
from redrive.client.bridges.core.outages import Outage
from redrive.client.calls.retries import Retry, when_to_retry
from redrive.client.integrations.sqlalchemy.table import now
from redrive.client.relay.database import DatabaseOutage
from redrive.client.relay.rows import Batch, Cursor, Head, OutboxRow, Rows
from redrive.client.relay.sending import Outcome, send

_SECOND = 1_000_000
_LEASE = 10 * _SECOND
_RETRY_REFUSED_AFTER = 30 * _SECOND
_MEASURE_EVERY = 5 * _SECOND
_POLL_SECONDS = 0.2


class MissingTable(Exception):
    pass


class Relay:
    def __init__(self, client: Client, rows: Rows) -> None:
        """`client` must not repeat calls by itself, or it might do so after the lease."""
        self._client = client
        self._rows = rows
        self._stopping = threading.Event()
        self._started_at = now()
        self._measured_at = 0
        self._freed_at = 0
        self._freeing: Cursor | None = None
        self._unrecorded: tuple[Head, Outcome] | None = None
        self.moved = 0
        self.health = Health("relay", ["relay"])
        registry = self.health.registry
        self._moved = Counter("redrive_relay_moved", "Rows moved to Redrive.", registry=registry)
        self._refused = Gauge(
            "redrive_relay_refused_rows", "Rows that Redrive has refused.", registry=registry
        )
        self._age = Gauge(
            "redrive_relay_oldest_row_seconds", "The age of the first row.", registry=registry
        )

    def run(self) -> None:
        """Waits out outages, until `stop`."""
        outage = Outage("relaying", self._stopping)
        started = False
        while not self._stopping.is_set():
            try:
                if not started:
                    self._start()
                    started = True
                busy = self.step()
            except DatabaseOutage as error:
                outage.wait(f"database: {error}")
            except RedriveError as error:
                if when_to_retry(error) is Retry.NEVER:
                    raise
                outage.wait(f"Redrive: {error.code}")
            else:
                outage.end()
                self.health.worked("relay")
                if not busy:
                    self._stopping.wait(_POLL_SECONDS)

    def run_until_idle(self) -> int:
        """Tries each row once, and returns how many stand refused. It raises in an outage."""
        self._start()
        cursor: Cursor | None = Cursor()
        while not self._stopping.is_set():
            batch = self._rows.new()
            if not (batch.heads or batch.is_full):
                batch = self._rows.refused_outside(self._started_at, now() + _RETRY_REFUSED_AFTER)
            if batch.heads:
                if self._move(batch) is None:
                    self._stopping.wait(_POLL_SECONDS)
            elif not batch.is_full:
                if cursor is None:
                    break
                cursor = self._rows.free_waiting(cursor)
            self.health.worked("relay")
        return self._rows.backlog().refused

    def stop(self) -> None:
        self._stopping.set()

    def step(self) -> bool:
        """Returns whether more rows are likely to be waiting."""
        self._record()
        self._measure()
        freeing = self._free_waiting()
        batch = self._rows.new()
        busy = (not batch.heads or self._move(batch) is not None) and batch.is_full
        # A new relay may have a new token.
        start = max(self._started_at, now() - _RETRY_REFUSED_AFTER)
        again = self._move(self._rows.refused_outside(start, now() + _RETRY_REFUSED_AFTER))
        if again and again.sent:
            self._freed_at = 0
            return True
        return busy or freeing

    def _free_waiting(self) -> bool:
        """On a timer too, since anyone may delete a refused row. Returns whether there is more."""
        if self._freeing is None and abs(now() - self._freed_at) >= _RETRY_REFUSED_AFTER:
            self._freeing, self._freed_at = Cursor(), now()
        if self._freeing is not None:
            self._freeing = self._rows.free_waiting(self._freeing)
        return self._freeing is not None

    def _start(self) -> None:
        if not self._rows.exist():
            raise MissingTable
        log.info("relaying from %s to %s", self._rows.name, self._client.settings.address)

    def _move(self, batch: Batch) -> Outcome | None:
        """Returns None if the batch is empty, or another relay has it."""
        if not batch.heads or any(_is_recent(head.taken_at) for head in batch.heads):
            return None
        first = batch.heads[0]
        if not self._rows.take(first):
            return None
        read_at = now()
        rows = self._rows.read(batch.heads)
        outcome = send(
            self._client, rows, lambda: _is_recent(read_at) and not self._stopping.is_set()
        )
        self._unrecorded = first, outcome
        self._record()
        if outcome.error:
            raise outcome.error
        if rows and not (outcome.sent or outcome.refused or self._stopping.is_set()):
            raise DatabaseOutage("the lease ended while the rows were being read")
        return outcome

    def _record(self) -> None:
        """After a database outage this comes first, so that what was sent is not sent again."""
        if self._unrecorded is None:
            return
        first, outcome = self._unrecorded
        if outcome.sent:
            # Of two relays that sent a row, one deletes it.
            deleted = self._rows.delete(outcome.sent)
            self.moved += deleted
            self._moved.inc(deleted)
        by_refusal: dict[str, list[OutboxRow]] = defaultdict(list)
        for rows, refusal in outcome.refused:
            by_refusal[refusal].extend(rows)
        for refusal, refused in by_refusal.items():
            self._rows.mark_refused(refused, refusal)
        if first.token not in {row.token for row in outcome.sent}:
            self._rows.give_back(first)
        self._unrecorded = None
        for rows, refusal in outcome.refused:
            if row := next((row for row in rows if row.refusal is None), None):
                where = f"queue {row.queue!r}" if row.source is None else f"source {row.source!r}"
                log.warning("row %d for %s stays in the outbox: %r", row.id, where, refusal)

    def _measure(self) -> None:
        if abs(now() - self._measured_at) >= _MEASURE_EVERY:
            refused, oldest = self._rows.backlog()
            self._measured_at = now()
            self._refused.set(refused)
            self._age.set_function(lambda: max(now() - oldest, 0) / _SECOND if oldest else 0)


def _is_recent(moment: int) -> bool:
    """By the wall clock, which also counts a suspended machine's sleep. It may be another's."""
    return abs(now() - moment) < _LEASE
