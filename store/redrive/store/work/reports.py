"""Report: deaths that happened elsewhere. Each is a new letter, or a known item dying again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlalchemy import bindparam, func, select, update

from redrive.store import ids, spent_keys
from redrive.store.callers import Caller, Forbidden, Scope
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import contents, edits, items
from redrive.store.db.sql import among
from redrive.store.errors import InvalidArgument
from redrive.store.items import deaths, locking
from redrive.store.items.deaths import Death
from redrive.store.items.intake import Draft, claim_keys
from redrive.store.items.locking import Item
from redrive.store.items.results import Results
from redrive.store.letters import discarding
from redrive.store.limits import (
    check_entries,
    check_name,
)
from redrive.store.queues import settings as queue_settings
from redrive.store.values import Failure, ItemState, Kind
from redrive.store.work.reported_letters import ReportedLetter

_CAN_DIE_AGAIN = (ItemState.PROCESSING, ItemState.FORWARDED, ItemState.DONE)


class ReportOutcome(IntEnum):
    CREATED = 1
    DEAD_AGAIN = 2
    DUPLICATE = 3
    REFUSED = 4


# What is made for each letter is not frozen, which would triple the cost of making it.
@dataclass(slots=True)
class ReportResult:
    outcome: ReportOutcome
    id: str = ""
    refusal: str = ""


@dataclass(slots=True)
class _Entry:
    """A letter that passed its checks, with the item that it names or the one it would become."""

    index: int
    letter: ReportedLetter
    target: Item | Draft


@writes
def report(
    tx: Transaction,
    caller: Caller,
    queue: str,
    letters: Sequence[ReportedLetter | InvalidArgument],
    *,
    ordered: bool = False,
) -> list[ReportResult]:
    """An entry that the caller could not even read is passed as its error, and is refused."""
    check_name("queue", queue)
    check_entries("letters", letters)
    entries, answers = _match(tx, caller, queue, letters)
    if ordered:
        queue_settings.mark_ordered(tx, queue)
    unseen, repeats = _drop_repeats(tx, queue, entries)
    answers |= repeats | _create(tx, queue, unseen) | _kill_again(tx, unseen)
    return [answers[index] for index in range(len(letters))]


def check(
    caller: Caller, queue: str, letters: Sequence[ReportedLetter | InvalidArgument]
) -> list[str | InvalidArgument]:
    """The fingerprint that each would get as a new letter, or why it would be refused."""
    check_name("queue", queue)
    kinds = _require_kinds(caller, queue, letters)
    answers: list[str | InvalidArgument] = []
    for index, letter in enumerate(letters):
        try:
            if isinstance(letter, InvalidArgument):
                raise letter
            _target(caller, queue, kinds, f"letters[{index}]", letter, {}, 0)
            answers.append(Death.of(Failure(0, letter.error, 0), letter.fingerprint).fingerprint)
        except InvalidArgument as refusal:
            answers.append(refusal)
    return answers


def _require_kinds(
    caller: Caller, queue: str, letters: Sequence[ReportedLetter | InvalidArgument]
) -> tuple[Kind, ...]:
    named = [letter.kind for letter in letters if isinstance(letter, ReportedLetter)]
    kinds = caller.require_kinds(queue)
    if named and {None, *kinds}.isdisjoint(named):
        raise Forbidden(Scope(queue, named[0]))
    return kinds


def _match(
    tx: Transaction, caller: Caller, queue: str, letters: Sequence[ReportedLetter | InvalidArgument]
) -> tuple[list[_Entry], dict[int, ReportResult]]:
    """Finds each letter's target. Returns those entries, and the refusals by index."""
    readable = [letter for letter in letters if isinstance(letter, ReportedLetter)]
    kinds = _require_kinds(caller, queue, letters)
    queue_settings.ensure(tx, [queue])
    known = locking.lock_by_id(tx, [letter.id for letter in readable if letter.id])
    known = _of_queue(tx, queue, known)
    numbers = iter(tx.take_numbers(len(readable)))
    entries, refusals = [], {}
    for index, letter in enumerate(letters):
        try:
            if isinstance(letter, InvalidArgument):
                raise letter
            field = f"letters[{index}]"
            target = _target(caller, queue, kinds, field, letter, known, next(numbers))
            entries.append(_Entry(index, letter, target))
        except InvalidArgument as refusal:
            refusals[index] = ReportResult(ReportOutcome.REFUSED, refusal=str(refusal))
    return entries, refusals


def _of_queue(tx: Transaction, queue: str, named: dict[str, Item]) -> dict[str, Item]:
    """Also what was redriven to another queue: its broker may still send it back this way."""
    left = set()
    if elsewhere := [item.number for item in named.values() if item.queue != queue]:
        query = select(items.c.number).where(
            among(items.c.number, elsewhere), items.c.revived_in == queue
        )
        left = set(tx.execute(query).scalars())
    return {id: item for id, item in named.items() if item.queue == queue or item.number in left}


def _target(
    caller: Caller,
    queue: str,
    kinds: Sequence[Kind],
    field: str,
    letter: ReportedLetter,
    known: dict[str, Item],
    number: int,
) -> Item | Draft:
    size = letter.check(field)
    item = known.get(letter.id)
    is_ours = item is not None and letter.kind in (None, item.kind)
    if item is not None and item.state == ItemState.ERASED and not letter.import_key:
        item = None
    if item is not None and is_ours and caller.may_touch(item.scope._replace(queue=queue)):
        return item
    kind = letter.kind or Kind.MESSAGE
    if kind not in kinds and not caller.may_touch(Scope(queue, kind)):
        raise InvalidArgument(f"{field}.kind", "is not a kind that this caller may report")
    draft = Draft(number, ids.new_id(number), queue, kind, letter.content, size)
    return (
        replace(draft, stream=letter.stream, position=letter.position) if letter.stream else draft
    )


def _drop_repeats(
    tx: Transaction, queue: str, entries: Sequence[_Entry]
) -> tuple[list[_Entry], dict[int, ReportResult]]:
    """A repeat has a key that was used before, or is an imported copy of what is or was here."""
    copies = [each for each in entries if each.letter.import_key]
    names = (name for each in copies for name in (each.letter.import_key, each.letter.id))
    spent = spent_keys.owners(tx, queue, names)
    first_ids = {}
    for each in copies:
        if id := spent.get(each.letter.import_key) or spent.get(each.letter.id):
            first_ids[each.index] = id
    # The copy of an item that is here takes its key too, which then outlasts the item.
    rest = [each for each in entries if each.index not in first_ids]
    keys = [
        (e.letter.import_key or e.letter.content.idempotency_key, e.target.number, e.target.id)
        for e in rest
    ]
    owners = claim_keys(tx, queue, keys, reported=True)
    first_ids |= {each.index: id for each, id in zip(rest, owners, strict=True) if id}
    first_ids |= {e.index: e.target.id for e in copies if isinstance(e.target, Item)}
    repeats = {index: ReportResult(ReportOutcome.DUPLICATE, id) for index, id in first_ids.items()}
    return [each for each in rest if each.index not in repeats], repeats


def _create(tx: Transaction, queue: str, entries: Sequence[_Entry]) -> dict[int, ReportResult]:
    new = [(e.index, e.letter, e.target) for e in entries if isinstance(e.target, Draft)]
    # An imported copy takes its own key too, if that is free, so that filters and reports find it.
    own_keys = [
        (letter.content.idempotency_key, draft.number, draft.id)
        for _, letter, draft in new
        if letter.import_key and letter.content.idempotency_key not in ("", letter.import_key)
    ]
    claim_keys(tx, queue, own_keys, reported=True)
    deaths.insert_dead(
        tx,
        [(draft, _death(tx, letter, letter.attempts, is_new=True)) for _, letter, draft in new],
    )
    edited = [
        (draft.number, letter.replaced_payload)
        for _, letter, draft in new
        if letter.replaced_payload not in (None, letter.content.payload)
    ]
    undoable = zip(edited, tx.take_numbers(len(edited)), strict=True)
    tx.insert(edits, [{"item": item, "number": n, "payload": old} for (item, old), n in undoable])
    if discarded := [draft.number for _, letter, draft in new if letter.discarded]:
        discarding.set_aside(tx, discarded)
    return {index: ReportResult(ReportOutcome.CREATED, draft.id) for index, _, draft in new}


def _kill_again(tx: Transaction, entries: Sequence[_Entry]) -> dict[int, ReportResult]:
    answers = {}
    dying: dict[int, tuple[Item, Death]] = {}
    envelopes = []
    for each in entries:
        if not isinstance(item := each.target, Item):
            continue
        dies = item.state in _CAN_DIE_AGAIN and item.number not in dying
        outcome = ReportOutcome.DEAD_AGAIN if dies else ReportOutcome.DUPLICATE
        answers[each.index] = ReportResult(outcome, item.id)
        if dies:
            attempts = each.letter.attempts or item.attempts
            dying[item.number] = (item, _death(tx, each.letter, attempts))
            if envelope := each.letter.content.envelope:
                envelopes.append((item.number, envelope))
    results = Results(tx)
    deaths.kill(tx, list(dying.values()), results)
    _replace_envelopes(tx, envelopes)
    results.save()
    return answers


def _death(
    tx: Transaction, letter: ReportedLetter, attempts: int, *, is_new: bool = False
) -> Death:
    """A known item has its own history."""
    failed_at = tx.now if letter.failed_at is None else min(letter.failed_at, tx.now)
    last = Failure(
        max(attempts, 0), letter.error, failed_at, letter.replaced_payload if is_new else None
    )
    return Death.of(last, letter.fingerprint, letter.earlier_failures if is_new else ())


def _replace_envelopes(tx: Transaction, envelopes: Sequence[tuple[int, bytes]]) -> None:
    if not envelopes:
        return
    its_content = contents.c.item == bindparam("target")
    old_size = contents.select().with_only_columns(func.length(contents.c.envelope))
    tx.execute(
        update(items)
        .where(items.c.number == bindparam("target"))
        .values(
            size=items.c.size - old_size.where(its_content).scalar_subquery() + bindparam("added")
        ),
        [{"target": number, "added": len(envelope)} for number, envelope in envelopes],
    )
    tx.execute(
        update(contents).where(its_content),
        [{"target": number, "envelope": envelope} for number, envelope in envelopes],
    )
