"""Edit and Revert: a dead letter's payload replaced, and put back."""

import hashlib
import secrets
from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, select, update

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


class Undoable(NamedTuple):
    letters: int
    latest_repair: str = ""
    in_latest_repair: int = 0


def new_repair() -> str:
    return secrets.token_hex(8)


def version_of(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:24]


@writes
def edit(
    tx: Transaction, caller: Caller, wanted: Sequence[Edit], reason: str, repair: str = ""
) -> list[EditOutcome]:
    check_name("repair_id", repair := repair or new_repair())
    check_entries("edits", wanted)
    for index, each in enumerate(wanted):
        check_name(f"edits[{index}].id", each.id)
        check_bytes(f"edits[{index}].payload", len(each.payload), MAX_PAYLOAD_BYTES)
    ids = dict.fromkeys(each.id for each in wanted)
    if len(ids) < len(wanted):
        raise InvalidArgument("edits", "names a letter twice; give one payload for each")
    named = locking.lock_by_id(tx, ids).values()
    allowed = caller.touchable(named, lambda item: item.scope)
    dead = {item.id: item for item in allowed if item.state == ItemState.DEAD}
    outcomes = [
        replace_payload(tx, dead[id].number, payload, repair, based_on)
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
    tx: Transaction, number: int, payload: bytes, repair: str, based_on: str = ""
) -> EditOutcome:
    """For a locked, dead letter."""
    old = _payload(tx, number)
    if payload == old:
        return EditOutcome.UNCHANGED
    if based_on and based_on != version_of(old):
        return EditOutcome.OUTDATED
    [edit_number] = tx.take_numbers(1)
    tx.insert(edits, [{"item": number, "number": edit_number, "repair": repair, "payload": old}])
    _store(tx, number, old, payload)
    return EditOutcome.EDITED


def revert(
    database: Transactions, caller: Caller, choice: LetterChoice, repair: str | None, reason: str
) -> int:
    undo = partial(_undo, _last_edits(repair))
    return changing.run(
        database, caller, Change("dead_letter.revert", ItemState.DEAD, undo), choice, reason
    )


@reads
def undoable(tx: Transaction, caller: Caller, choice: LetterChoice, repair: str | None) -> Undoable:
    choice.check()
    if choice.filter is None:
        named = select(items.c.number, items.c.id, items.c.queue, items.c.kind).where(
            among(items.c.number, locking.numbers_of(tx, choice.ids)), item_is(ItemState.DEAD)
        )
        found = (row for row in tx.execute(named) if row.id in choice.ids)
        allowed = caller.touchable(found, lambda row: Scope(row.queue, Kind(row.kind)))
        matching: list[ColumnElement[bool]] = [
            among(items.c.number, [row.number for row in allowed])
        ]
    else:
        choice.filter.check_for_change(ItemState.DEAD)
        caller.require(choice.filter.scope)
        matching = search.run(tx, choice.filter, tx.now).conditions(tx.now)
    by_repair = (
        select(edits.c.repair, func.count())
        .where(*_last_edits(repair), *matching, items.c.number == edits.c.item)
        .group_by(edits.c.repair)
    )
    repairs = tx.execute(by_repair.order_by(func.max(edits.c.number))).all()
    return Undoable(sum(count for _, count in repairs), *repairs[-1]) if repairs else Undoable(0)


def _last_edits(repair: str | None) -> list[ColumnElement[bool]]:
    later = edits.alias()
    is_last = ~exists().where(later.c.item == edits.c.item, later.c.number > edits.c.number)
    if repair is None:
        return [is_last]
    check_name("repair_id", repair)
    return [is_last, edits.c.repair == repair]


def _undo(
    which: Sequence[ColumnElement[bool]], tx: Transaction, numbers: Sequence[int]
) -> Sequence[int]:
    found = tx.execute(
        select(edits.c.item, edits.c.number).where(among(edits.c.item, numbers), *which)
    ).all()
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
