"""ObserveBroker: a bridge's evidence starts and ends the watches over what it forwarded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, func, select, update

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import handovers, items, queues, redrives
from redrive.store.db.sql import among
from redrive.store.errors import quoted
from redrive.store.items import locking
from redrive.store.limits import MAX_ENTRIES, MAX_TEXT_BYTES, check_entries, check_name, check_text
from redrive.store.values import MINUTE, Error, Kind, Micros
from redrive.store.work import watches

_MOST_WATCHES_ENDED = 5_000
_UNFINISHED = redrives.c.active_digest.is_not(None)


@dataclass(frozen=True, slots=True)
class Observation:
    destination: str
    consumed_through: Micros | None = None
    returns_reported_through: Micros | None = None
    unattended: bool = False
    backlog: int = 0
    problem: str = ""


@dataclass(frozen=True, slots=True)
class ToObserve:
    now: Micros
    destinations: Sequence[str]


@writes
def observe(
    tx: Transaction,
    caller: Caller,
    queue: str,
    seen: Sequence[Observation],
    *,
    needs_confirmation: bool = False,
) -> ToObserve:
    check_name("queue", queue)
    check_entries("observations", seen)
    for index, each in enumerate(seen):
        check_text(f"observations[{index}].destination", each.destination, MAX_TEXT_BYTES)
    kinds = caller.require_kinds(queue)
    changed = func.coalesce(queues.c.needs_confirmation, False) != needs_confirmation
    _update_queue(tx, queue, {"needs_confirmation": needs_confirmation}, changed)
    its_letters = [items.c.queue == queue, items.c.handover == handovers.c.number]
    of_queue = handovers.c.queue == queue
    may_see = exists().where(*its_letters, items.c.kind.in_(kinds))
    room = _MOST_WATCHES_ENDED
    extra = watches.extra_time(tx, queue) if seen else 0
    for each in seen:
        there = [of_queue, handovers.c.destination == each.destination]
        if each.consumed_through is not None:
            reached = update(handovers).where(
                *there,
                handovers.c.forwarded_at < each.consumed_through,
                handovers.c.watch_ends_at.is_(None),
                may_see,
            )
            tx.execute(reached.values(watch_ends_at=tx.now + handovers.c.watch_for))
        if each.returns_reported_through is not None:
            ran_out = (
                handovers.c.watch_ends_at <= min(each.returns_reported_through, tx.now) - extra
            )
            ended = select(handovers.c.number).where(*there, ran_out, may_see).limit(room)
            room -= _end_watches(tx, queue, kinds, tx.execute(ended).scalars().all(), room, extra)
    tx.execute(delete(handovers).where(of_queue, ~exists().where(*its_letters)))

    waiting = select(handovers.c.destination).where(of_queue, may_see).distinct().limit(MAX_ENTRIES)
    destinations = tx.execute(waiting).scalars().all()
    if destinations and seen:
        # What an ended task left waiting must not pass for the trouble of one that goes on.
        goes_on = exists().where(*its_letters, redrives.c.number == items.c.redrive, _UNFINISHED)
        is_probed = exists().where(*its_letters, items.c.redrive < 0)
        awaited = tx.execute(waiting.where(goes_on | is_probed)).scalars().all() or destinations
        _note(
            tx,
            queue,
            [each for each in seen if each.destination in awaited],
            extra,
            needs_confirmation,
        )
    return ToObserve(tx.now, destinations)


def _end_watches(
    tx: Transaction,
    queue: str,
    kinds: Sequence[Kind],
    ended: Sequence[int],
    most: int,
    extra: Micros,
) -> int:
    chosen = [items.c.queue == queue, among(items.c.handover, ended), items.c.kind.in_(kinds)]
    # A locked letter is being confirmed or reported. If not, the next call ends its watch.
    query = locking.SELECT_ITEMS.where(items.c.handover.is_not(None), *chosen).limit(most)
    unreturned = list(map(locking.Item._make, tx.execute(query.with_for_update(skip_locked=True))))
    watches.end(tx, unreturned, extra)
    return len(unreturned)


def _note(
    tx: Transaction, queue: str, seen: list[Observation], extra: Micros, needs_confirmation: bool
) -> None:
    """Keeps what a task's progress should say of this queue."""
    stalled = [each for each in seen if each.unattended or each.problem]
    worst = max(stalled or seen, key=lambda each: each.backlog, default=None)
    note = {"bridge_seen_at": tx.now, "bridge_note": _in_words(worst, extra) if worst else ""}
    # Without a watch that runs, an empty destination brings a letter no nearer to passing.
    attended = (each for each in seen if not (each.unattended or each.problem))
    moving = any(each.backlog > 0 or not needs_confirmation for each in attended)
    progress = {"bridge_progress_at": tx.now} if moving or not seen else {}
    _update_queue(tx, queue, note | progress)


def _update_queue(
    tx: Transaction, queue: str, values: Mapping[str, object], *only_if: ColumnElement[bool]
) -> None:
    """A locked row is left to the bridge's next call."""
    row = select(queues.c.name).where(queues.c.name == queue, *only_if)
    free = queues.c.name.in_(row.with_for_update(skip_locked=True))
    tx.execute(update(queues).where(free).values(dict(values)))


def _in_words(seen: Observation, extra: Micros) -> str:
    where = quoted(seen.destination)
    if seen.problem:
        return f"The broker gives no evidence about {where}: {Error(seen.problem).headline}"
    if seen.unattended:
        return f"Nobody is consuming from {where}"
    if seen.backlog > 0:
        return f"Consumers of {where} have a backlog of {seen.backlog:,} to get through"
    if extra:
        return (
            f"Watches last {max(round(extra / MINUTE), 1)} min longer, as a letter came back late"
        )
    return ""
