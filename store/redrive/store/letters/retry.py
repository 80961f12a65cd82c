"""Sends dead letters back to pending."""

from collections.abc import Sequence
from dataclasses import dataclass

from redrive.store import audit, topics
from redrive.store.callers import Caller
from redrive.store.counts import changes
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import audit_events, items
from redrive.store.db.sql import among
from redrive.store.errors import InvalidArgument, NotFound
from redrive.store.items import locking
from redrive.store.items.results import Results
from redrive.store.items.revival import REMEMBER_QUEUE, revival
from redrive.store.letters import editing
from redrive.store.limits import MAX_PAYLOAD_BYTES, check_bytes, check_ids
from redrive.store.values import ItemState, Kind


@dataclass(frozen=True, slots=True)
class RetryResult:
    id: str
    retried: bool
    state: ItemState


@writes
def retry(
    tx: Transaction,
    caller: Caller,
    ids: Sequence[str],
    *,
    kind: Kind | None = None,
    payload: bytes | None = None,
    reason: str = "",
) -> list[RetryResult]:
    check_ids(ids)
    if payload is not None:
        check_bytes("payload", len(payload), MAX_PAYLOAD_BYTES)
        if len(ids) != 1:
            raise InvalidArgument("payload", f"can replace that of one id; {len(ids)} were given")
    named = locking.lock_by_id(tx, ids).values()
    found = {item.id: item for item in caller.touchable(named, lambda item: item.scope)}
    revived: dict[str, int] = {}
    results = []
    audit_rows = {}
    for id in ids:
        item = found.get(id)
        if item is None or kind not in (None, item.kind):
            raise NotFound("dead letter", id)
        retried = item.state == ItemState.DEAD and id not in revived
        if retried:
            revived[id] = item.number
            tx.wake(topics.queue(item.queue))
        state = ItemState.PENDING if id in revived else ItemState(item.state)
        results.append(RetryResult(id, retried, state))
        if id not in audit_rows:
            detail = {"retried": retried, "payload_replaced": retried and payload is not None}
            audit_rows[id] = audit.row(
                tx, caller, "dead_letter.retry", reason, subject=id, scope=item.scope, detail=detail
            )
    if payload is not None and revived:
        editing.replace_payload(tx, revived[ids[0]], payload, editing.new_repair())
    # A letter that a task holds stays with it, so that the task learns how it ends.
    tallies = Results(tx)
    tallies.retried_by_hand([found[id] for id in revived])
    tallies.save()
    changes.note(tx, list(revived.values()))
    chosen = among(items.c.number, list(revived.values()))
    tx.execute(revival(tx.now, redriven=False).values(REMEMBER_QUEUE).where(chosen))
    tx.insert(audit_events, list(audit_rows.values()))
    return results
