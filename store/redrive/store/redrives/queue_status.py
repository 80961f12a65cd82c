"""Who is working on a queue, as far as claims and bridges have shown."""

from typing import NamedTuple

from sqlalchemy import bindparam, exists, func, select

from redrive.store.db.schema import item_is, items, queues
from redrive.store.errors import quoted
from redrive.store.values import SECOND, ItemState, Micros

# A waiting claim looks again every second, and activity is noted once a second.
_WORKER_MISSING_AFTER = 3 * SECOND
_BRIDGE_MISSING_AFTER = 10 * SECOND
_LIVE_TRAFFIC_MEMORY = 5 * SECOND

_NOW = bindparam("now", type_=queues.c.last_claim_at.type)
# A worker that is busy with slow work does not claim, but it does hold leases.
_BUSY = select(items.c.queue).where(item_is(ItemState.PROCESSING), items.c.due_at > _NOW)
_QUIET = func.coalesce(queues.c.last_claim_at, 0) < _NOW - _WORKER_MISSING_AFTER

# In the order of QueueStatus's fields. Bind `now`.
STATUS_COLUMNS = (
    queues.c.name,
    queues.c.paused,
    queues.c.ordered,
    _QUIET & queues.c.name.not_in(_BUSY),
    func.coalesce(queues.c.last_live_claim_at, 0) > _NOW - _LIVE_TRAFFIC_MEMORY,
    exists().where(items.c.queue == queues.c.name, items.c.handover.is_not(None)),
    func.coalesce(queues.c.bridge_seen_at, 0) > _NOW - _BRIDGE_MISSING_AFTER,
    func.coalesce(queues.c.bridge_seen_at, 0) > func.coalesce(queues.c.bridge_progress_at, 0),
    func.coalesce(queues.c.bridge_progress_at, 0),
    queues.c.bridge_note,
    queues.c.needs_confirmation,
)


class QueueStatus(NamedTuple):
    name: str
    paused: bool
    ordered: bool
    no_worker: bool
    has_live_traffic: bool
    awaits_evidence: bool
    bridge_reports: bool
    bridge_saw_no_progress: bool
    bridge_progress_at: Micros
    bridge_note: str | None
    needs_confirmation: bool | None

    @property
    def is_unattended(self) -> bool:
        if self.paused:
            return True
        if self.awaits_evidence and self.bridge_reports:
            return self.bridge_saw_no_progress
        return self.no_worker

    @property
    def hold_up(self) -> str:
        """What letters that were moved into it are waiting for, if it is not just their turn."""
        name = quoted(self.name)
        if self.paused:
            return f"Queue {name} is paused, so moved letters wait."
        if not self.awaits_evidence:
            return f"No worker is claiming from queue {name}." if self.no_worker else ""
        if self.bridge_reports and self.needs_confirmation:
            why = self.bridge_note or "No confirmation has come"
            return (
                f"{why}, so letters forwarded from queue {name} wait. If a consumer died with some,"
                " `redrive lost TASK` makes them dead again."
            )
        if self.bridge_reports:
            why = self.bridge_note or "The bridge is watching for messages that come back"
        else:
            why = "The bridge is gone" if self.no_worker else "No bridge has given evidence yet"
        waiting = f"{why}, so letters forwarded from queue {name} wait."
        if self.needs_confirmation:
            return waiting
        ways_out = (
            "Consumers can end the wait with Confirm, or the bridge can run with --trust-watch."
        )
        return f"{waiting} {ways_out}"
