"""Report: deaths that happened elsewhere. Each is a new letter, or a known item dying again."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy import bindparam, func, select, update

from redrive.store import ids, spent_keys
from redrive.store.callers import Caller, Forbidden, Scope
from redrive.store.db.database import Transaction, Transactions, writes
from redrive.store.db.schema import contents, edits, items
from redrive.store.db.sql import among
from redrive.store.errors import InvalidArgument
from redrive.store.items import deaths, locking
from redrive.store.items.deaths import Death
from redrive.store.items.fingerprint import fingerprint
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
from redrive.store.work import watches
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
    """A letter that passed its checks."""

    index: int
    letter: ReportedLetter
    size: int
    fingerprint: str


_Letters = Sequence[ReportedLetter | InvalidArgument]
_Matched = tuple[_Entry, Item | Draft]
"""With the item that the letter names, or the one that it would become."""


def report(
    database: Transactions, caller: Caller, queue: str, letters: _Letters, *, ordered: bool = False
) -> list[ReportResult]:
    """An entry that the caller could not even read is passed as its error, and is refused."""
    # Before the transaction, so that other writers do not wait for it.
    entries, refusals = _check_letters(caller, queue, letters)
    answers = _store(database, caller, queue, entries, ordered)
    answers |= {index: _refused(refusal) for index, refusal in refusals.items()}
    return [answers[index] for index in range(len(letters))]


def check(caller: Caller, queue: str, letters: _Letters) -> list[str | InvalidArgument]:
    """The fingerprint that each would get as a new letter, or why it would be refused."""
    entries, refusals = _check_letters(caller, queue, letters)
    kinds = caller.kinds_in(queue)
    answers = {e.index: _wrong_kind(caller, queue, kinds, e) or e.fingerprint for e in entries}
    return [refusals.get(index) or answers[index] for index in range(len(letters))]


def _check_letters(
    caller: Caller, queue: str, letters: _Letters
) -> tuple[list[_Entry], dict[int, InvalidArgument]]:
    check_name("queue", queue)
    check_entries("letters", letters)
    named = [letter.kind for letter in letters if isinstance(letter, ReportedLetter)]
    if {None, *caller.require_kinds(queue)}.isdisjoint(named) and named:
        raise Forbidden(Scope(queue, named[0]))
    entries, refusals = [], {}
    for index, letter in enumerate(letters):
        try:
            if isinstance(letter, InvalidArgument):
                raise letter
            size = letter.check(f"letters[{index}]")
            entries.append(_Entry(index, letter, size, letter.fingerprint))
        except InvalidArgument as refusal:
            refusals[index] = refusal
    for each in entries:
        each.fingerprint = each.fingerprint or fingerprint(each.letter.error)
    return entries, refusals


def _wrong_kind(
    caller: Caller, queue: str, kinds: Sequence[Kind], entry: _Entry
) -> InvalidArgument | None:
    kind = entry.letter.kind or Kind.MESSAGE
    if kind in kinds or caller.may_touch(Scope(queue, kind)):
        return None
    field = f"letters[{entry.index}].kind"
    return InvalidArgument(field, "is not a kind that this caller may report")


def _refused(refusal: InvalidArgument) -> ReportResult:
    return ReportResult(ReportOutcome.REFUSED, refusal=str(refusal))


@writes
def _store(
    tx: Transaction, caller: Caller, queue: str, entries: Sequence[_Entry], ordered: bool
) -> dict[int, ReportResult]:
    queue_settings.ensure(tx, [queue])
    matched, refusals = _match(tx, caller, queue, entries)
    if ordered:
        queue_settings.mark_ordered(tx, queue)
    unseen, repeats = _drop_repeats(tx, queue, matched)
    return refusals | repeats | _create(tx, queue, unseen) | _kill_again(tx, queue, unseen)


def _match(
    tx: Transaction, caller: Caller, queue: str, entries: Sequence[_Entry]
) -> tuple[list[_Matched], dict[int, ReportResult]]:
    kinds = caller.kinds_in(queue)
    known = locking.lock_by_id(tx, [each.letter.id for each in entries if each.letter.id])
    known = _of_queue(tx, queue, known)
    numbers = tx.take_numbers(len(entries))
    matched: list[_Matched] = []
    refusals = {}
    for entry, number, id in zip(entries, numbers, ids.new_ids(numbers), strict=True):
        letter = entry.letter
        if (item := known.get(letter.id)) and _is_named(caller, queue, letter, item):
            matched.append((entry, item))
        elif refusal := _wrong_kind(caller, queue, kinds, entry):
            refusals[entry.index] = _refused(refusal)
        else:
            kind = letter.kind or Kind.MESSAGE
            draft = Draft(number, id, queue, kind, letter.content, entry.size)
            if letter.stream:
                draft.stream, draft.position = letter.stream, letter.position
            matched.append((entry, draft))
    return matched, refusals


def _of_queue(tx: Transaction, queue: str, named: dict[str, Item]) -> dict[str, Item]:
    """Also what was redriven to another queue: its broker may still send it back this way."""
    left = set()
    if elsewhere := [item.number for item in named.values() if item.queue != queue]:
        query = select(items.c.number).where(
            among(items.c.number, elsewhere), items.c.revived_in == queue
        )
        left = set(tx.execute(query).scalars())
    return {id: item for id, item in named.items() if item.queue == queue or item.number in left}


def _is_named(caller: Caller, queue: str, letter: ReportedLetter, item: Item) -> bool:
    """Whether the letter is about the item that has its id."""
    if item.state == ItemState.ERASED and not letter.import_key:
        return False
    return letter.kind in (None, item.kind) and caller.may_touch(item.scope._replace(queue=queue))


def _drop_repeats(
    tx: Transaction, queue: str, matched: Sequence[_Matched]
) -> tuple[list[_Matched], dict[int, ReportResult]]:
    """A repeat has a key that was used before, or is an imported copy of what is or was here."""
    copies = [each for each, _ in matched if each.letter.import_key]
    names = [each.letter.import_key for each in copies] + [each.letter.id for each in copies]
    spent = spent_keys.owners(tx, queue, names)
    first_ids = {}
    for each in copies if spent else ():
        if id := spent.get(each.letter.import_key) or spent.get(each.letter.id):
            first_ids[each.index] = id
    # The copy of an item that is here takes its key too, which then outlasts the item.
    rest = [pair for pair in matched if pair[0].index not in first_ids]
    keys = [
        (each.letter.import_key or each.letter.content.idempotency_key, target.number, target.id)
        for each, target in rest
    ]
    owners = claim_keys(tx, queue, keys, reported=True)
    first_ids |= {each.index: id for (each, _), id in zip(rest, owners, strict=True) if id}
    first_ids |= {e.index: t.id for e, t in matched if type(t) is not Draft and e.letter.import_key}
    repeats = {index: ReportResult(ReportOutcome.DUPLICATE, id) for index, id in first_ids.items()}
    return [pair for pair in rest if pair[0].index not in repeats], repeats


def _create(tx: Transaction, queue: str, matched: Sequence[_Matched]) -> dict[int, ReportResult]:
    new, own_keys, edited, discarded, answers = [], [], [], [], {}
    created = ReportOutcome.CREATED
    for entry, draft in matched:
        if not isinstance(draft, Draft):
            continue
        letter, key = entry.letter, draft.content.idempotency_key
        last = _last_failure(tx, letter, letter.attempts, letter.replaced_payload)
        new.append((draft, Death(last, entry.fingerprint, letter.earlier_failures)))
        # An imported copy takes its own key too, if free, so that filters and reports find it.
        if key and letter.import_key not in ("", key):
            own_keys.append((key, draft.number, draft.id))
        if letter.replaced_payload not in (None, draft.content.payload):
            edited.append((draft.number, letter.replaced_payload))
        if letter.discarded:
            discarded.append(draft.number)
        answers[entry.index] = ReportResult(created, draft.id)
    claim_keys(tx, queue, own_keys, reported=True)
    deaths.insert_dead(tx, new)
    undoable = zip(edited, tx.take_numbers(len(edited)), strict=True)
    tx.insert(edits, [{"item": item, "number": n, "payload": old} for (item, old), n in undoable])
    if discarded:
        discarding.set_aside(tx, discarded)
    return answers


def _kill_again(
    tx: Transaction, queue: str, matched: Sequence[_Matched]
) -> dict[int, ReportResult]:
    answers = {}
    dying: dict[int, tuple[Item, Death]] = {}
    envelopes = []
    for each, item in matched:
        if isinstance(item, Draft):
            continue
        dies = item.state in _CAN_DIE_AGAIN and item.number not in dying
        outcome = ReportOutcome.DEAD_AGAIN if dies else ReportOutcome.DUPLICATE
        answers[each.index] = ReportResult(outcome, item.id)
        if dies:
            # It has its own history, so the letter's is left out.
            last = _last_failure(tx, each.letter, each.letter.attempts or item.attempts)
            dying[item.number] = (item, Death(last, each.fingerprint))
            if envelope := each.letter.content.envelope:
                envelopes.append((item.number, envelope))
    results = Results(tx)
    deaths.kill(tx, list(dying.values()), results)
    watches.lengthen(tx, queue, [item for item, _ in dying.values()])
    _replace_envelopes(tx, envelopes)
    results.save()
    return answers


def _last_failure(
    tx: Transaction, letter: ReportedLetter, attempts: int, replaced_payload: bytes | None = None
) -> Failure:
    failed_at = tx.now if letter.failed_at is None else min(letter.failed_at, tx.now)
    return Failure(max(attempts, 0), letter.error, failed_at, replaced_payload)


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
