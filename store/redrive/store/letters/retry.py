"""Sends dead letters back to pending."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Update, select, update

from redrive.store import audit, topics
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import audit_events, contents, failures, items
from redrive.store.db.sql import among, constant
from redrive.store.errors import InvalidArgument, NotFound
from redrive.store.limits import MAX_PAYLOAD_BYTES, check_bytes, check_entries, check_name
from redrive.store.values import Caller, ItemState, Kind, Micros
from redrive.store.work import locking


@dataclass(frozen=True, slots=True)
class RetryResult:
    id: str
    retried: bool
    state: ItemState


def revival(now: Micros, redrive: int | None = None, round: int | None = None) -> Update:
    """Makes dead letters due now, with no attempts used and their history kept."""
    return update(items).values(
        state=constant(ItemState.PENDING),
        due_at=now,
        attempts=0,
        isolated=False,
        death=None,
        redriven=redrive is not None,
        redrive=redrive,
        round=round,
    )


def check_ids(ids: Sequence[str]) -> None:
    check_entries("ids", ids)
    for index, id in enumerate(ids):
        check_name(f"ids[{index}]", id)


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
    found = locking.lock_by_id(tx, ids)
    revived: dict[str, int] = {}
    results = []
    presses = {}
    for id in ids:
        item = found.get(id)
        if item is None or kind not in (None, item.kind) or not caller.may_touch(item.scope):
            raise NotFound("dead letter", id)
        retried = item.state == ItemState.DEAD and id not in revived
        if retried:
            revived[id] = item.number
            tx.wake(topics.queue(item.queue))
        state = ItemState.PENDING if id in revived else ItemState(item.state)
        results.append(RetryResult(id, retried, state))
        if id not in presses:
            detail = {"retried": retried, "payload_replaced": retried and payload is not None}
            presses[id] = audit.row(
                tx, caller, "dead_letter.retry", reason, subject=id, scope=item.scope, detail=detail
            )
    if payload is not None and revived:
        _replace_payload(tx, revived[ids[0]], payload)
    tx.execute(revival(tx.now).where(among(items.c.number, list(revived.values()))))
    tx.insert(audit_events, list(presses.values()))
    return results


def _replace_payload(tx: Transaction, number: int, payload: bytes) -> None:
    """The old payload moves into the history, beside the failure that it caused."""
    its_content = contents.c.item == number
    old = tx.execute(select(contents.c.payload).where(its_content)).scalar_one()
    tx.execute(update(contents).where(its_content).values(payload=payload))
    resize = update(items).values(size=items.c.size + len(payload) - len(old))
    last = tx.execute(resize.where(items.c.number == number).returning(items.c.failure)).scalar()
    tx.execute(
        update(failures)
        .where(failures.c.number == last)
        .values(replaced_payload=old, size=failures.c.size + len(old))
    )
