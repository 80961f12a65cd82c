"""Erase: destroys all that an item holds, and leaves a row that says only that it was there."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import delete, exists, select, update

from redrive.limits import is_outbox_key
from redrive.store import audit, spent_keys
from redrive.store.callers import Caller, Scope
from redrive.store.counts import changes, finished
from redrive.store.db import schema
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import contents, item_is, items, sources, streams
from redrive.store.db.sql import among
from redrive.store.errors import FailedPrecondition
from redrive.store.items import locking
from redrive.store.items.results import Results
from redrive.store.letters import changing, search, signing
from redrive.store.letters.changing import LetterChoice
from redrive.store.letters.filter_text import describe_filter
from redrive.store.letters.filters import HIDDEN, DeadLetterFilter
from redrive.store.limits import MAX_ENTRIES
from redrive.store.values import ItemState, Kind, Micros

_ACTION = "dead_letter.erase"
_PURPOSE = "erase:"
_NOT_AT_REST = (ItemState.PENDING, ItemState.PROCESSING, ItemState.ERASED)

_CANDIDATES = select(
    *(items.c[name] for name in ("number", "id", "queue", "kind", "state", "redrive")),
    *(items.c.due_at, items.c.claimed_at),
).where(~item_is(ItemState.ERASED))
# Unless its stream is still there to say otherwise, the source has it.
_STILL_IN_SOURCE = select(contents.c.item).where(
    among(contents.c.item),
    contents.c.stream.is_not(None),
    ~exists().where(
        streams.c.name == contents.c.stream,
        sources.c.name == streams.c.source,
        sources.c.trimmed_through >= contents.c.position,
    ),
)


@dataclass(frozen=True, slots=True)
class Erased:
    count: int = 0
    dead: int = 0
    skipped: int = 0
    still_in_source: int = 0
    preview_token: str = ""

    def plus(self, tx: Transaction, taken: Sequence[Any], out_of: int) -> "Erased":
        in_source = tx.execute(_STILL_IN_SOURCE, {"numbers": [each.number for each in taken]})
        return Erased(
            self.count + len(taken),
            self.dead + sum(each.state == ItemState.DEAD for each in taken),
            self.skipped + out_of - len(taken),
            self.still_in_source + len(in_source.all()),
        )


@dataclass(slots=True)
class _Found:
    filter: DeadLetterFilter | None = None
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    counts: Erased = field(default_factory=Erased)


def erase(
    database: Transactions, caller: Caller, choice: LetterChoice, reason: str, *, dry_run: bool
) -> Erased:
    choice.check()
    found = _find(database, caller, choice)
    if dry_run:
        return found.counts
    done, audit_row = Erased(skipped=found.counts.skipped), None
    for start in range(0, len(found.numbers) or 1, MAX_ENTRIES):
        some = found.numbers[start : start + MAX_ENTRIES]
        done, audit_row = _erase_some(
            database, caller, found.filter, choice.ids, reason, some, done, audit_row
        )
    return done


@reads
def _find(tx: Transaction, caller: Caller, choice: LetterChoice) -> _Found:
    if choice.preview_token:
        return _find_previewed(tx, caller, choice.preview_token)
    if choice.filter is None:
        named = _CANDIDATES.where(among(items.c.number, locking.numbers_of(tx, choice.ids)))
        rows = (row for row in tx.execute(named).all() if row.id in choice.ids)
        return _sort(tx, caller.touchable(rows, lambda row: Scope(row.queue, Kind(row.kind))))
    choice.filter.check()
    choice.filter.check_narrowed()
    found = _find_matching(tx, caller, choice.filter, tx.now)
    facts = {"filter": choice.filter.to_json(), "discarded": choice.filter.discarded}
    token = signing.sign(tx, facts | {"as_of": tx.now, "count": found.counts.count}, _PURPOSE)
    found.counts = replace(found.counts, preview_token=token)
    return found


def _find_previewed(tx: Transaction, caller: Caller, token: str) -> _Found:
    facts = signing.read(tx, token, "a dry run of Erase", _PURPOSE)
    filter = replace(DeadLetterFilter.from_json(facts["filter"]), discarded=facts["discarded"])
    found = _find_matching(tx, caller, filter, facts["as_of"], unchanged_since=facts["as_of"])
    if found.counts.count > facts["count"]:
        raise FailedPrecondition(
            "MORE_THAN_PREVIEWED",
            f"{found.counts.count:,} items match now, and the dry run counted {facts['count']:,};"
            " nothing was erased, so run it again",
        )
    return found


def _find_matching(
    tx: Transaction,
    caller: Caller,
    filter: DeadLetterFilter,
    as_of: Micros,
    unchanged_since: Micros | None = None,
) -> _Found:
    caller.require(filter.scope)
    query = _CANDIDATES.where(*filter.apart_from_payloads(as_of, any_failure=True))
    if unchanged_since is not None:
        query = query.add_columns(search.edited_since(unchanged_since).label("was_edited"))
    if filter.discarded is not None:
        is_discarded = item_is(ItemState.DISCARDED)
        query = query.where(is_discarded if filter.discarded else ~is_discarded)
    rows = search.every_match(tx, filter, items.c.number, query, also_replaced=True)
    return replace(_sort(tx, rows, unchanged_since), filter=filter)


def _sort(tx: Transaction, rows: Iterable[Any], unchanged_since: Micros | None = None) -> _Found:
    found, rows = _Found(), iter(rows)
    while some := list(islice(rows, MAX_ENTRIES)):
        taken = [row for row in some if _is_at_rest(row) and _is_older(row, unchanged_since)]
        found.numbers.extend(row.number for row in taken)
        found.counts = found.counts.plus(tx, taken, len(some))
    return found


def _is_at_rest(item: Any) -> bool:
    is_watched = item.state == ItemState.FORWARDED and item.redrive is not None
    return item.state not in _NOT_AT_REST and not is_watched


def _is_older(row: Any, moment: Micros | None) -> bool:
    """Whether it has been as it is since then."""
    since = row.claimed_at if row.state == ItemState.FORWARDED else row.due_at
    return moment is None or ((since or 0) <= moment and not row.was_edited)


@writes
def _erase_some(
    tx: Transaction,
    caller: Caller,
    filter: DeadLetterFilter | None,
    ids: Sequence[str],
    reason: str,
    numbers: Sequence[int],
    done: Erased,
    audit_row: int | None,
) -> tuple[Erased, int | None]:
    # A redrive may have taken one to another queue meanwhile.
    at_rest = (item for item in locking.lock(tx, numbers) if _is_at_rest(item))
    taken = list(caller.touchable(at_rest, lambda item: item.scope))
    done = done.plus(tx, taken, len(numbers))
    _destroy(tx, taken)
    if filter is None:
        changing.audit_by_ids(tx, caller, _ACTION, reason, ids, taken)
        return done, None
    described = describe_filter(replace(filter, name=filter.name and HIDDEN))
    detail = {"count": done.count, "skipped": done.skipped}
    entry = audit.row(
        tx, caller, _ACTION, reason, scope=filter.scope, filter=described, detail=detail
    )
    return done, audit.record_progress(tx, audit_row, entry)


def _destroy(tx: Transaction, taken: Sequence[locking.Item]) -> None:
    results = Results(tx)
    results.given_up([item for item in taken if item.redrive is not None])
    results.save()
    numbers = [item.number for item in taken]
    chosen = among(items.c.number, numbers)
    spent_keys.remember(tx, chosen, with_ids=chosen)
    _forget_keys(tx, numbers)
    changes.note(tx, numbers)
    finished.change(tx, map(locking.sort_of, taken), ItemState.ERASED)
    for table in (schema.edits, schema.failures):
        tx.execute(delete(table).where(among(table.c.item, numbers)))
    blank = {"name": "", "idempotency_key": "", "envelope": b"", "payload": b""}
    unset = dict.fromkeys(("headers", "stream", "position"))
    tx.execute(update(contents).where(among(contents.c.item, numbers)).values(blank | unset))
    unset = dict.fromkeys(("death", "failure", "failed_at", "fingerprint", "redrive", "counted_by"))
    gone = {"state": ItemState.ERASED, "due_at": tx.now, "size": 0, "held": False}
    tx.execute(update(items).where(chosen).values(gone | unset))


def _forget_keys(tx: Transaction, numbers: Sequence[int]) -> None:
    """But for an outbox's own, or its relay could bring back what was erased."""
    keys = schema.item_keys
    enqueued = select(keys.c.item, keys.c.key).where(among(keys.c.item, numbers), ~keys.c.reported)
    kept = {number for number, key in tx.execute(enqueued) if is_outbox_key(key)}
    tx.execute(
        delete(keys).where(among(keys.c.item, [each for each in numbers if each not in kept]))
    )
