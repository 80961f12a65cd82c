"""Shows what a change would take, with a signed token that holds it to exactly that."""

from dataclasses import dataclass, replace

from sqlalchemy import func, select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import queues
from redrive.store.errors import quoted
from redrive.store.letters import counting, signing
from redrive.store.letters.counting import LeftOut, count_left_out
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.groups import Group, largest_groups
from redrive.store.letters.selection import Selection
from redrive.store.limits import check_name, check_range
from redrive.store.paging import PageRequest
from redrive.store.queues import settings as queue_settings
from redrive.store.values import ItemState

_QUEUES_NAMED = 20
_RESTORING = "restore:"


@dataclass(frozen=True, slots=True)
class LetterRequest:
    """The letters that a caller asks to redrive."""

    filter: DeadLetterFilter
    limit: int | None = None
    include_parked: bool = False
    include_held: bool = False
    to_queue: str | None = None
    most_tries: int | None = None


@dataclass(frozen=True, slots=True)
class Preview:
    count: int
    groups: list[Group]
    left_out: LeftOut
    token: str
    detail: str


def select_requested(tx: Transaction, caller: Caller, wanted: LetterRequest) -> Selection:
    wanted.filter.check_for_change(ItemState.DEAD)
    if wanted.limit is not None:
        check_range("limit", wanted.limit, 1, 2**31 - 1)
    caller.require(wanted.filter.scope)
    if wanted.to_queue is not None:
        check_name("to_queue", wanted.to_queue)
        caller.require(wanted.filter.scope._replace(queue=wanted.to_queue))
    for queue in filter(None, (wanted.filter.queue, wanted.to_queue)):
        queue_settings.require(tx, queue)
    selection = Selection.of(
        tx,
        wanted.filter,
        wanted.limit,
        include_parked=wanted.include_parked,
        include_held=wanted.include_held,
    )
    return replace(selection, to_queue=wanted.to_queue, most_tries=wanted.most_tries)


@reads
def preview(tx: Transaction, caller: Caller, wanted: LetterRequest) -> Preview:
    selection = select_requested(tx, caller, wanted).searched(tx).cut_to_limit(tx)
    groups = largest_groups(tx, selection, PageRequest())
    shown = replace(selection, most=groups.count)
    token = signing.sign(tx, shown.to_json())
    left_out = count_left_out(tx, shown)
    return Preview(groups.count, groups.page.entries, left_out, token, _order_warning(tx, shown))


@reads
def preview_restore(tx: Transaction, caller: Caller, filter: DeadLetterFilter) -> tuple[int, str]:
    """The count and the token."""
    selection = select_all(tx, caller, filter, ItemState.DISCARDED)
    count = counting.count_after(tx, selection)
    return count, signing.sign(tx, replace(selection, most=count).to_json(), _RESTORING)


def select_all(
    tx: Transaction, caller: Caller, filter: DeadLetterFilter, state: ItemState
) -> Selection:
    filter.check_for_change(state)
    caller.require(filter.scope)
    filter = replace(filter, discarded=state is ItemState.DISCARDED)
    return Selection.of(tx, filter, include_parked=True, include_held=True).searched(tx)


def select_previewed(
    tx: Transaction, caller: Caller, token: str, state: ItemState = ItemState.DEAD
) -> Selection:
    if state is ItemState.DEAD:
        selection = Selection.from_json(signing.read(tx, token, "PreviewRedrive"))
        filter = selection.filter
    else:
        selection = Selection.from_json(signing.read(tx, token, "a dry run of Restore", _RESTORING))
        filter = replace(selection.filter, discarded=True)
    caller.require(*selection.scopes)
    return replace(selection, filter=filter)


def _order_warning(tx: Transaction, selection: Selection) -> str:
    ordered = tx.execute(select(queues.c.name).where(queues.c.ordered)).scalars().all()
    if not ordered:
        return ""
    with counting.sources(tx, selection) as sources:
        counts = sources.counts().c
        mixed = (
            select(counts.queue)
            .where(counts.queue.in_(ordered))
            .group_by(counts.queue)
            .having(func.min(counts.fingerprint) != func.max(counts.fingerprint))
        )
        names = sorted(tx.execute(mixed).scalars())[:_QUEUES_NAMED]
    if not names:
        return ""
    return (
        f"The letters of {', '.join(map(quoted, names))} come from an ordered broker and span"
        " several causes. The guard tries each cause apart, so it keeps their order only within a"
        " cause. An unguarded redrive keeps all of it."
    )
