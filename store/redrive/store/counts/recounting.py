"""Brings the counts of changed blocks up to date: from a snapshot, and then in a short write."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from sqlalchemy import BigInteger, bindparam, delete, func, select, update

from redrive.store.counts import blocks, sums
from redrive.store.counts.sums import YEAR_1, Sort, Sums
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import block_counts, changed_blocks, installation, item_is, items
from redrive.store.db.sql import Name, among, constant
from redrive.store.values import SECOND, ItemState

_MOST_CHANGES = 10_000
_MOST_CAUSES = 1_000
_MOST_LETTERS = 50_000

_OLDEST_CHANGES = select(changed_blocks).order_by(changed_blocks.c.number).limit(_MOST_CHANGES)
_CAUSES = bindparam("causes", type_=Name, expanding=True)
_FIRST, _LAST = (bindparam(name, type_=BigInteger) for name in ("first", "last"))

_SORT = (items.c.fingerprint, items.c.queue, items.c.kind, items.c.parked)
_RESERVED = items.c.redrive.is_not(None)
_SECOND = (items.c.failed_at - constant(YEAR_1)) // constant(SECOND)
_RANGED = (items.c.death, items.c.failed_at, func.coalesce(items.c.writer, 0))
_BY_SECOND = (
    select(*_SORT, _RESERVED, func.count())
    .add_columns(*(end(column) for column in _RANGED for end in (func.min, func.max)), _SECOND)
    .where(item_is(ItemState.DEAD), items.c.death.between(_FIRST, _LAST))
    .where(items.c.queue == bindparam("queue"), items.c.fingerprint.in_(_CAUSES))
    .group_by(*_SORT, _RESERVED, _SECOND)
)
_OF_CAUSES = (block_counts.c.queue == bindparam("queue"), block_counts.c.fingerprint.in_(_CAUSES))
_STORED = select(*(block_counts.c[name] for name in (*Sort._fields, *Sums._fields, "block"))).where(
    among(block_counts.c.block), *_OF_CAUSES
)
_FORGET = delete(block_counts).where(block_counts.c.block == bindparam("block"), *_OF_CAUSES)
# Fails if another server has recounted since the snapshot, or is doing so.
_TAKE_TURN = (
    update(installation)
    .values(recounts=installation.c.recounts + 1)
    .where(
        installation.c.secret.in_(
            select(installation.c.secret)
            .where(installation.c.recounts == bindparam("seen"))
            .with_for_update(skip_locked=True)
        )
    )
)

# A block and a queue.
_Place: TypeAlias = tuple[int, str]


@dataclass(slots=True)
class _Recount:
    after: int
    """How many recounts its snapshot saw."""
    changes: list[int] = field(default_factory=list)
    causes: dict[_Place, set[str]] = field(default_factory=dict)
    counts: dict[_Place, dict[Sort, Sums]] = field(default_factory=dict)
    more: bool = False


def step(database: Transactions) -> bool:
    """Returns whether more changes are known to wait."""
    recount = _count(database)
    return recount is not None and _save(database, recount) and recount.more


@reads
def _count(tx: Transaction) -> _Recount | None:
    if not (changes := tx.execute(_OLDEST_CHANGES).all()):
        return None
    by_place = defaultdict(list)
    for change in changes:
        by_place[change.block, change.queue].append(change)
    recount = _Recount(tx.execute(select(installation.c.recounts)).scalar_one())
    letters = causes = 0
    with tx.walking_indexes():
        for place, of_place in by_place.items():
            recount.changes += [change.number for change in of_place]
            recount.causes[place] = {change.fingerprint for change in of_place}
            recount.counts[place] = _added(tx, _from_letters(tx, place, recount.causes[place]))
            letters += sum(each.letters for each in recount.counts[place].values())
            causes += len(recount.causes[place])
            if letters >= _MOST_LETTERS or causes >= _MOST_CAUSES:
                break
        level = list(recount.causes)
        for _ in range(blocks.TOP):
            level = _count_parents(tx, recount, level)
    recount.more = len(changes) == _MOST_CHANGES or len(recount.changes) < len(changes)
    return recount


def _from_letters(tx: Transaction, place: _Place, causes: set[str]) -> list[tuple[Sort, Sums]]:
    block, queue = place
    first, last = blocks.deaths_in((block, block))
    named = {"first": first, "last": last, "queue": queue, "causes": list(causes)}
    return [
        (Sort._make(row[:5]), Sums._make((*row[5:-1], 1, [(row[-1], row[5])])))
        for row in tx.execute(_BY_SECOND, named).all()
    ]


def _count_parents(tx: Transaction, recount: _Recount, places: list[_Place]) -> list[_Place]:
    parts_of = defaultdict(list)
    for block, queue in places:
        parts_of[blocks.parent(block), queue].append((block, queue))
    for (parent, queue), fresh in parts_of.items():
        causes = set().union(*(recount.causes[place] for place in fresh))
        named = {"numbers": list(blocks.parts(parent)), "queue": queue, "causes": list(causes)}
        parts = [each for place in fresh for each in recount.counts[place].items()]
        others = defaultdict(list)
        for *row, block in tx.execute(_STORED, named).all():
            if row[0] not in recount.causes.get((block, queue), ()):
                others[block, row[0]].append((Sort._make(row[:5]), Sums._make(row[5:])))
        for (block, cause), rows in others.items():
            parts += rows
            # Older letters need fewer steps, which keeps what is read here and for charts small.
            if any(each.step < sums.step_for(tx.now - each.first_failed_at) for _, each in rows):
                recount.causes.setdefault((block, queue), set()).add(cause)
                recount.counts.setdefault((block, queue), {}).update(_added(tx, rows))
        recount.causes[parent, queue], recount.counts[parent, queue] = causes, _added(tx, parts)
    return list(parts_of)


def _added(tx: Transaction, parts: Iterable[tuple[Sort, Sums]]) -> dict[Sort, Sums]:
    by_sort = defaultdict(list)
    for sort, part in parts:
        by_sort[sort].append(part)
    return {sort: sums.add(alike, tx.now) for sort, alike in by_sort.items()}


@writes
def _save(tx: Transaction, recount: _Recount) -> bool:
    if not tx.execute(_TAKE_TURN, {"seen": recount.after}).rowcount:
        return False
    # Only those that the snapshot saw. A later change to the same block keeps it out of date.
    tx.execute(delete(changed_blocks).where(among(changed_blocks.c.number, recount.changes)))
    rows: list[dict[str, Any]] = []
    for (block, queue), causes in recount.causes.items():
        tx.execute(_FORGET, {"block": block, "queue": queue, "causes": list(causes)})
        counted = recount.counts[block, queue].items()
        rows += [{"block": block, **sort._asdict(), **each._asdict()} for sort, each in counted]
    tx.insert(block_counts, rows)
    return True
