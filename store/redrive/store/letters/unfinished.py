"""Lists items that are pending or processing."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Select, func, literal, select, tuple_

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import item_is, items
from redrive.store.db.sql import Number
from redrive.store.errors import InvalidArgument
from redrive.store.letters import reading, search
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.reading import DeadLetter
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.values import ItemState

_ORDER: dict[ItemState, tuple[ColumnElement[Any], ...]] = {
    # That of the index which claims walk.
    ItemState.PENDING: (items.c.queue, items.c.redriven, items.c.due_at, items.c.number),
    # Their index moves with every heartbeat, so these are sorted. Workers hold only so many.
    ItemState.PROCESSING: (func.coalesce(items.c.claimed_at, 0, type_=Number), items.c.number),
}
_POSITION = {
    ItemState.PENDING: re.compile(r"(.+)\n([01])\n([0-9]{1,18})\n([0-9]{1,18})"),
    ItemState.PROCESSING: re.compile(r"([0-9]{1,18})\n([0-9]{1,18})"),
}


@reads
def list_items(
    tx: Transaction,
    caller: Caller,
    state: ItemState,
    filter: DeadLetterFilter,
    page: PageRequest,
    *,
    reverse: bool = False,
) -> Page[DeadLetter]:
    if state not in _ORDER:
        raise InvalidArgument("state", f"is {state.name}; give PENDING or PROCESSING, or none")
    if filter.discarded is not None:
        raise InvalidArgument("filter.discarded", "cannot be given along with `state`")
    filter.check()
    caller.require(filter.scope)
    pager, order = Pager(f"{'-' * reverse}{state.name}", page, start=""), _ORDER[state]
    query = select(*order).where(item_is(state), *filter.apart_from_payloads(tx.now))
    query = query.order_by(*(column.desc() if reverse else column for column in order))

    def candidates(last: Any) -> Select[*tuple[Any, ...]]:
        after = _position(last) if last else pager.after
        return query.where(_beyond(after, state, filter, reverse)) if after else query

    with tx.walking_indexes():
        keys, stopped = search.one_page(tx, filter, candidates, pager.size + 1)
    found = reading.summaries(tx, [key[-1] for key in keys])
    entries = ((_position(key), found[key[-1]]) for key in keys)
    return pager.fill(entries, reading.summary_size, stopped and _position(stopped))


def _position(key: Any) -> str:
    return "\n".join(part if isinstance(part, str) else str(int(part)) for part in key)


def _beyond(
    position: str, state: ItemState, filter: DeadLetterFilter, reverse: bool
) -> ColumnElement[bool]:
    if not (match := _POSITION[state].fullmatch(position)):
        raise InvalidArgument("page_token", "is not a next_page_token that this list returned")
    # Within one queue, SQLite seeks only if the comparison leaves the queue out.
    pairs = [
        (column, literal(part if column is items.c.queue else int(part), column.type))
        for column, part in zip(_ORDER[state], match.groups(), strict=True)
        if column is not items.c.queue or filter.queue is None
    ]
    key, last = (tuple_(*side) for side in zip(*pairs, strict=True))
    return key < last if reverse else key > last
