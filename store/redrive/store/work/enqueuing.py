"""Adds pending items to a queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from redrive.store import ids, topics
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction, writes
from redrive.store.db.sql import Columns
from redrive.store.items.intake import Draft, claim_keys, insert_items
from redrive.store.limits import check_content, check_delay, check_entries, check_name
from redrive.store.queues import settings as queue_settings
from redrive.store.values import Content, ItemState, Kind, Micros


@dataclass(frozen=True, slots=True)
class NewItem:
    content: Content
    kind: Kind = Kind.MESSAGE
    delay: Micros = 0


@writes
def enqueue(tx: Transaction, caller: Caller, queue: str, new: Sequence[NewItem]) -> list[str]:
    check_name("queue", queue)
    check_entries("items", new)
    sizes = [check_content(f"items[{index}]", item.content) for index, item in enumerate(new)]
    for index, item in enumerate(new):
        check_delay(f"items[{index}].delay", item.delay)
    for kind in {item.kind for item in new} or caller.require_kinds(queue):
        caller.require(Scope(queue, kind))
    queue_settings.ensure(tx, [queue])
    drafts = [
        Draft(number, ids.new_id(number), queue, item.kind, item.content, size)
        for number, item, size in zip(tx.take_numbers(len(new)), new, sizes, strict=True)
    ]
    keys = [(draft.content.idempotency_key, draft.number, draft.id) for draft in drafts]
    earlier = claim_keys(tx, queue, keys, reported=False)
    unseen = [index for index, first in enumerate(earlier) if first is None]
    pending: Columns = {
        "state": [ItemState.PENDING] * len(unseen),
        "due_at": [tx.now + new[index].delay for index in unseen],
        "attempts": [0] * len(unseen),
    }
    insert_items(tx, [drafts[index] for index in unseen], pending)
    tx.wake(topics.queue(queue))
    return [first or draft.id for draft, first in zip(drafts, earlier, strict=True)]
