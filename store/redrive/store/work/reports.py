"""Deaths that happened elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy import bindparam, func, update

from redrive.store import ids, queues
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import contents, items
from redrive.store.errors import InvalidArgument
from redrive.store.limits import (
    MAX_PAYLOAD_BYTES,
    check_bytes,
    check_content,
    check_entries,
    check_name,
    check_text,
)
from redrive.store.redrives.results import Results
from redrive.store.values import (
    Caller,
    Content,
    Error,
    Failure,
    Forbidden,
    ItemState,
    Kind,
    Micros,
    Scope,
)
from redrive.store.work import deaths, locking
from redrive.store.work.deaths import Death
from redrive.store.work.intake import Draft, claim_keys
from redrive.store.work.locking import Item

_CAN_DIE_AGAIN = (ItemState.PROCESSING, ItemState.FORWARDED, ItemState.DONE)
_MAX_EARLIER_FAILURES = 100_000


@dataclass(frozen=True, slots=True)
class ReportedLetter:
    content: Content
    error: Error
    kind: Kind | None = None
    """Left out, it is a message if the letter is new, and matches a known item of any kind."""
    failed_at: Micros | None = None
    fingerprint: str = ""
    id: str = ""
    attempts: int = 0
    earlier_failures: Sequence[Failure] = ()
    import_key: str = ""
    """Set on a copy from a file, which tells of an old death and so never causes a new one."""


class ReportOutcome(IntEnum):
    CREATED = 1
    DEAD_AGAIN = 2
    DUPLICATE = 3
    REFUSED = 4


@dataclass(frozen=True, slots=True)
class ReportResult:
    outcome: ReportOutcome
    id: str = ""
    refusal: str = ""


@writes
def report(
    tx: Transaction, caller: Caller, queue: str, letters: Sequence[ReportedLetter | InvalidArgument]
) -> list[ReportResult]:
    """An entry that the caller could not even read is passed as its error, and is refused."""
    check_name("queue", queue)
    check_entries("letters", letters)
    readable = [letter for letter in letters if isinstance(letter, ReportedLetter)]
    named_kinds = {letter.kind for letter in readable}
    if named_kinds.isdisjoint({None, *queues.require_kinds(caller, queue)}) and readable:
        raise Forbidden(Scope(queue, readable[0].kind))
    queues.ensure(tx, [queue])
    known = locking.lock_by_id(tx, [letter.id for letter in readable])
    numbers = iter(tx.take_numbers(len(readable)))

    answers: dict[int, ReportResult] = {}
    accepted: list[tuple[int, ReportedLetter, Item | Draft]] = []
    for index, letter in enumerate(letters):
        try:
            if isinstance(letter, InvalidArgument):
                raise letter
            target = _target(caller, queue, f"letters[{index}]", letter, known, next(numbers))
            if letter.import_key and isinstance(target, Item):
                answers[index] = ReportResult(ReportOutcome.DUPLICATE, target.id)
            else:
                accepted.append((index, letter, target))
        except InvalidArgument as refusal:
            answers[index] = ReportResult(ReportOutcome.REFUSED, refusal=str(refusal))

    keys = [
        (letter.import_key or letter.content.idempotency_key, to.number, to.id)
        for _, letter, to in accepted
    ]
    keys_of_copies = []
    created: list[tuple[Draft, Death]] = []
    dead_again: dict[int, tuple[Item, Death]] = {}
    envelopes = []
    earlier_ids = claim_keys(tx, queue, keys, reported=True)
    for (index, letter, target), earlier_id in zip(accepted, earlier_ids, strict=True):
        outcome = ReportOutcome.DUPLICATE
        if earlier_id is None and isinstance(target, Draft):
            outcome = ReportOutcome.CREATED
            created.append((target, _death(tx, letter, letter.attempts, letter.earlier_failures)))
            if letter.import_key and letter.content.idempotency_key:
                keys_of_copies.append((letter.content.idempotency_key, target.number, target.id))
        elif (
            earlier_id is None
            and isinstance(target, Item)
            and target.state in _CAN_DIE_AGAIN
            and target.number not in dead_again
        ):
            outcome = ReportOutcome.DEAD_AGAIN
            death = _death(tx, letter, letter.attempts or target.attempts)
            dead_again[target.number] = (target, death)
            envelopes.append((target.number, letter.content.envelope))
        answers[index] = ReportResult(outcome, earlier_id or target.id)

    # A copy takes its own key too, if that is free, so that filters and later reports find it.
    claim_keys(tx, queue, keys_of_copies, reported=True)
    results = Results(tx)
    deaths.insert_dead(tx, created)
    deaths.kill(tx, list(dead_again.values()), results)
    _replace_envelopes(tx, [(number, envelope) for number, envelope in envelopes if envelope])
    results.save()
    return [answers[index] for index in range(len(letters))]


def _target(
    caller: Caller,
    queue: str,
    field: str,
    letter: ReportedLetter,
    known: dict[str, Item],
    number: int,
) -> Item | Draft:
    size = check_content(field, letter.content)
    check_text(f"{field}.import_key", letter.import_key)
    if letter.fingerprint:
        check_name(f"{field}.fingerprint", letter.fingerprint)
    if len(letter.earlier_failures) > _MAX_EARLIER_FAILURES:
        raise InvalidArgument(
            f"{field}.earlier_failures", f"has over {_MAX_EARLIER_FAILURES:,} entries"
        )
    for failure in letter.earlier_failures:
        replaced = len(failure.replaced_payload or b"")
        check_bytes(f"{field}.earlier_failures.replaced_payload", replaced, MAX_PAYLOAD_BYTES)
    item = known.get(letter.id)
    is_ours = item is not None and item.queue == queue and letter.kind in (None, item.kind)
    if item is not None and is_ours and caller.may_touch(item.scope):
        return item
    kind = letter.kind or Kind.MESSAGE
    if not caller.may_touch(Scope(queue, kind)):
        raise InvalidArgument(f"{field}.kind", "is not a kind that this caller may report")
    return Draft(number, ids.new_id(number), queue, kind, letter.content, size)


def _death(
    tx: Transaction, letter: ReportedLetter, attempts: int, earlier: Sequence[Failure] = ()
) -> Death:
    failed_at = tx.now if letter.failed_at is None else min(letter.failed_at, tx.now)
    return Death.of(Failure(max(attempts, 0), letter.error, failed_at), letter.fingerprint, earlier)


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
