"""Edit and Revert: a dead letter's payload replaced, and put back."""

import hashlib
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import delete, exists, func, select, update

from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import contents, edits, failures, item_is, items
from redrive.store.db.sql import among
from redrive.store.errors import InvalidArgument
from redrive.store.items import locking
from redrive.store.letters import changing, search
from redrive.store.letters.changing import Change, LetterChoice
from redrive.store.limits import MAX_PAYLOAD_BYTES, check_bytes, check_entries, check_name
from redrive.store.values import ItemState, Kind


class Edit(NamedTuple):
    id: str
    payload: bytes
    based_on: str = ""
    """The version of the payload that this one was made from."""


class EditOutcome(IntEnum):
    EDITED = 1
    UNCHANGED = 2
    OUTDATED = 3
    NOT_DEAD = 4


def version_of(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:24]


@writes
def edit(tx: Transaction, caller: Caller, wanted: Sequence[Edit], reason: str) -> list[EditOutcome]:
    check_entries("edits", wanted)
    for index, each in enumerate(wanted):
        check_name(f"edits[{index}].id", each.id)
        check_bytes(f"edits[{index}].payload", len(each.payload), MAX_PAYLOAD_BYTES)
    ids = dict.fromkeys(each.id for each in wanted)
    if len(ids) < len(wanted):
        raise InvalidArgument("edits", "names a letter twice; give one payload for each")
    named = (item for id, item in locking.lock_by_id(tx, ids).items() if id in ids)
    allowed = caller.touchable(named, lambda item: item.scope)
    dead = {item.id: item for item in allowed if item.state == ItemState.DEAD}
    outcomes = [
        replace_payload(tx, dead[id].number, payload, based_on)
        if id in dead
        else EditOutcome.NOT_DEAD
        for id, payload, based_on in wanted
    ]
    edited = [
        dead[id] for id, outcome in zip(ids, outcomes, strict=True) if outcome is EditOutcome.EDITED
    ]
    changing.audit_by_ids(tx, caller, "dead_letter.edit", reason, list(ids), edited)
    return outcomes


def replace_payload(
    tx: Transaction, number: int, payload: bytes, based_on: str = ""
) -> EditOutcome:
    """For a locked, dead letter."""
    old = _payload(tx, number)
    if payload == old:
        return EditOutcome.UNCHANGED
    if based_on and based_on != version_of(old):
        return EditOutcome.OUTDATED
    tx.insert(edits, [{"item": number, "number": tx.take_numbers(1)[0], "payload": old}])
    _store(tx, number, old, payload)
    return EditOutcome.EDITED


def revert(
    database: Transactions, caller: Caller, choice: LetterChoice, reason: str, *, dry_run: bool
) -> int:
    if dry_run:
        return _count_edited(database, caller, choice)
    return changing.run(
        database, caller, Change("dead_letter.revert", ItemState.DEAD, _undo), choice, reason
    )


@reads
def _count_edited(tx: Transaction, caller: Caller, choice: LetterChoice) -> int:
    choice.check()
    is_edited = exists().where(edits.c.item == items.c.number)
    if choice.filter is None:
        named = select(items.c.id, items.c.queue, items.c.kind).where(
            among(items.c.number, locking.numbers_of(tx, choice.ids)),
            item_is(ItemState.DEAD),
            is_edited,
        )
        found = (row for row in tx.execute(named) if row.id in choice.ids)
        return len(list(caller.touchable(found, lambda row: Scope(row.queue, Kind(row.kind)))))
    choice.filter.check_for_change(ItemState.DEAD)
    caller.require(choice.filter.scope)
    matching = search.run(tx, choice.filter, tx.now).conditions(tx.now)
    return int(tx.execute(select(func.count()).where(*matching, is_edited)).scalar_one())


def _undo(tx: Transaction, numbers: Sequence[int]) -> Sequence[int]:
    last = select(edits.c.item, func.max(edits.c.number)).where(among(edits.c.item, numbers))
    found = tx.execute(last.group_by(edits.c.item)).all()
    for item, number in found:
        undone = delete(edits).where(edits.c.item == item, edits.c.number == number)
        earlier = tx.execute(undone.returning(edits.c.payload)).scalar_one()
        _store(tx, item, _payload(tx, item), earlier)
    return [item for item, _ in found]


def _payload(tx: Transaction, number: int) -> bytes:
    payload: bytes = tx.execute(
        select(contents.c.payload).where(contents.c.item == number)
    ).scalar_one()
    return payload


def _store(tx: Transaction, number: int, old: bytes, new: bytes) -> None:
    """The last failure keeps the payload that caused it, for as long as the letter has another."""
    tx.execute(
        update(contents)
        .where(contents.c.item == number)
        .values(payload=new, edited_at=tx.read_clock())
    )
    resize = update(items).values(size=items.c.size + len(new) - len(old))
    last = tx.execute(resize.where(items.c.number == number).returning(items.c.failure)).scalar()
    its_failure, kept, size = (
        failures.c.number == last,
        failures.c.replaced_payload,
        failures.c.size,
    )
    keep = update(failures).where(its_failure, kept.is_(None))
    if not tx.execute(keep.values(replaced_payload=old, size=size + len(old))).rowcount:
        forget = update(failures).where(its_failure, kept == new)
        tx.execute(forget.values(replaced_payload=None, size=size - len(new)))
