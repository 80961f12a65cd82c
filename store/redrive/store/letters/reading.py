"""Lists dead letters, and reads them whole."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Select, select

from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import contents, failures, item_is, items
from redrive.store.db.sql import among
from redrive.store.errors import NotFound
from redrive.store.items import locking
from redrive.store.letters import search
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.limits import MAX_NAME_BYTES, RESPONSE_BUDGET, check_name, error_size
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.values import Content, Error, Failure, ItemState, Kind, Micros

_NAMES_SIZE = 5 * MAX_NAME_BYTES
_FRAMING_PER_FAILURE = 48


@dataclass(frozen=True, slots=True)
class DeadLetter:
    id: str
    queue: str
    kind: Kind
    name: str
    state: ItemState
    attempts: int
    error: Error | None
    fingerprint: str | None
    failed_at: Micros | None
    stream: str | None
    position: int | None
    due_at: Micros | None
    claimed_at: Micros | None
    # The rest is filled in only when the letter is read whole.
    content: Content | None = None
    failures: Sequence[Failure] = ()
    failure_count: int = 0


_SUMMARIES = (
    select(
        *(items.c[name] for name in ("number", "death", "size", "id", "queue", "kind", "state")),
        *(items.c.attempts, items.c.fingerprint, items.c.failed_at),
        *(items.c.due_at, items.c.claimed_at),
        *(contents.c.name, contents.c.stream, contents.c.position),
        *(failures.c.error_type, failures.c.error_message),
    )
    .join(contents, contents.c.item == items.c.number)
    .outerjoin(failures, failures.c.number == items.c.failure)
)


@reads
def list_letters(
    tx: Transaction,
    caller: Caller,
    filter: DeadLetterFilter,
    page: PageRequest,
    *,
    newest_first: bool = False,
) -> Page[DeadLetter]:
    pager = Pager("latest letters", page, 2**63 - 1) if newest_first else Pager("letters", page, 0)
    rows, stopped_at = _page_of_rows(tx, caller, filter, pager, newest_first)
    return pager.fill(((row.death, _summary(row)) for row in rows), summary_size, stopped_at)


@reads
def export(
    tx: Transaction, caller: Caller, filter: DeadLetterFilter, page: PageRequest
) -> Page[DeadLetter]:
    pager = Pager("export", page, start=0)
    rows, stopped_at = _page_of_rows(tx, caller, filter, pager, newest_first=False)
    histories = _history_sizes(tx, [row.number for row in rows])

    def size(row: Any) -> int:
        history = histories[row.number]
        # The last failure is sent twice: in the history, and as the letter's error.
        sent = sum(entry.size + _FRAMING_PER_FAILURE for entry in (*history, *history[-1:]))
        return int(row.size + sent + _NAMES_SIZE)

    fitting = pager.fill(((row.death, row) for row in rows), size, stopped_at)
    return Page(_whole(tx, fitting.entries, histories, payload_copies=1), fitting.next_token)


@reads
def get(tx: Transaction, caller: Caller, id: str, kind: Kind | None) -> DeadLetter:
    check_name("id", id)
    query = _SUMMARIES.where(among(items.c.number, locking.numbers_of(tx, [id])))
    row = tx.execute(query).first()
    if row is None or row.id != id or kind not in (None, row.kind):
        raise NotFound("dead letter", id)
    if not caller.may_touch(Scope(row.queue, Kind(row.kind))):
        raise NotFound("dead letter", id)
    # The response carries the payload as bytes and as text.
    return _whole(tx, [row], _history_sizes(tx, [row.number]), payload_copies=2)[0]


def summaries(tx: Transaction, numbers: Sequence[int]) -> dict[int, DeadLetter]:
    with tx.walking_indexes():
        rows = tx.execute(_SUMMARIES.where(among(items.c.number, numbers))).all()
    return {row.number: _summary(row) for row in rows}


def _page_of_rows(
    tx: Transaction, caller: Caller, filter: DeadLetterFilter, pager: Pager[int], newest_first: bool
) -> tuple[list[Any], int | None]:
    """The rows, and where a search stopped short."""
    filter.check()
    caller.require(filter.scope)
    death = items.c.death

    # Chosen before the joins, so that no plan can join more rows than one page.
    def candidates(last: Any) -> Select[int, int]:
        after = last.death if last else pager.after
        return (
            select(items.c.number, death)
            .where(item_is(filter.state), *filter.apart_from_payloads(tx.now))
            .where(death < after if newest_first else death > after)
            .order_by(death.desc() if newest_first else death)
        )

    with tx.walking_indexes() if filter.is_indexed or filter.searches_payloads else nullcontext():
        chosen, stopped = search.one_page(tx, filter, candidates, pager.size + 1)
    numbers = [row.number for row in chosen]
    with tx.walking_indexes():
        rows = tx.execute(_SUMMARIES.where(among(items.c.number, numbers))).all()
    return sorted(rows, key=lambda row: row.death, reverse=newest_first), stopped and stopped.death


def _summary(row: Any) -> DeadLetter:
    return DeadLetter(
        id=row.id,
        queue=row.queue,
        kind=Kind(row.kind),
        name=row.name,
        state=ItemState(row.state),
        attempts=row.attempts,
        error=None if row.error_type is None else Error(row.error_type, row.error_message),
        fingerprint=row.fingerprint,
        failed_at=row.failed_at,
        stream=row.stream,
        position=row.position,
        # A released item is due from the epoch, which only keeps its place.
        due_at=(row.due_at or row.claimed_at) if row.state == ItemState.PENDING else None,
        claimed_at=row.claimed_at if row.state == ItemState.PROCESSING else None,
    )


def summary_size(letter: DeadLetter) -> int:
    return _NAMES_SIZE + error_size(letter.error or Error())


def _history_sizes(tx: Transaction, numbers: Sequence[int]) -> Mapping[int, list[Any]]:
    has_payload = failures.c.replaced_payload.is_not(None).label("has_payload")
    query = select(failures.c.item, failures.c.number, failures.c.size, has_payload)
    histories = defaultdict(list)
    for entry in sorted(tx.execute(query.where(among(failures.c.item, numbers))), key=tuple):
        histories[entry.item].append(entry)
    return histories


def _fitting_failures(history: Sequence[Any], room: int) -> list[int]:
    """The last failure, the one with the original payload, then the newest that fit."""
    original = [entry for entry in history if entry.has_payload][:1]
    chosen: set[int] = set()
    for entry in (*history[-1:], *original, *reversed(history)):
        if entry.number not in chosen and entry.size + _FRAMING_PER_FAILURE <= room:
            room -= entry.size + _FRAMING_PER_FAILURE
            chosen.add(entry.number)
    return list(chosen)


def _whole(
    tx: Transaction, rows: Sequence[Any], histories: Mapping[int, list[Any]], payload_copies: int
) -> list[DeadLetter]:
    query = select(contents).where(among(contents.c.item, [row.number for row in rows]))
    stored = {
        each.item: Content(
            each.payload, each.name, each.headers, each.idempotency_key, each.envelope
        )
        for each in tx.execute(query)
    }
    wanted: list[int] = []
    for row in rows:
        used = row.size + (payload_copies - 1) * len(stored[row.number].payload)
        wanted += _fitting_failures(histories[row.number], RESPONSE_BUDGET - used)
    shown: dict[int, list[Failure]] = defaultdict(list)
    query = select(failures).where(among(failures.c.number, wanted)).order_by(failures.c.number)
    for each in tx.execute(query):
        error = Error(each.error_type, each.error_message, each.error_trace)
        shown[each.item].append(Failure(each.attempt, error, each.failed_at, each.replaced_payload))
    return [
        replace(
            _summary(row),
            content=stored[row.number],
            failures=shown[row.number],
            failure_count=len(histories[row.number]),
        )
        for row in rows
    ]
