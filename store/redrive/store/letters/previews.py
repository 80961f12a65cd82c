"""Shows what a change would take, with a signed token that holds it to exactly that."""

import base64
import hmac
import json
from dataclasses import dataclass, replace

from sqlalchemy import select

from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import installation, items
from redrive.store.errors import InvalidArgument
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.groups import Group, largest_groups
from redrive.store.letters.selection import Selection, count_parked_left_out
from redrive.store.limits import check_range
from redrive.store.paging import PageRequest
from redrive.store.queues import settings as queue_settings
from redrive.store.values import ItemState


@dataclass(frozen=True, slots=True)
class Wanted:
    """The letters that a caller asks to redrive."""

    filter: DeadLetterFilter
    limit: int | None = None
    include_parked: bool = False


@dataclass(frozen=True, slots=True)
class Preview:
    count: int
    groups: list[Group]
    parked_left_out: int
    token: str


def select_wanted(tx: Transaction, caller: Caller, wanted: Wanted) -> Selection:
    wanted.filter.check_for_change(ItemState.DEAD)
    if wanted.limit is not None:
        check_range("limit", wanted.limit, 1, 2**31 - 1)
    caller.require(wanted.filter.scope)
    if wanted.filter.queue is not None:
        queue_settings.require(tx, wanted.filter.queue)
    return Selection.of(tx, wanted.filter, wanted.limit, wanted.include_parked)


@reads
def preview(tx: Transaction, caller: Caller, wanted: Wanted) -> Preview:
    selection = select_wanted(tx, caller, wanted)
    if selection.limit is not None:
        # End at the last letter shown, so that none unseen can take the place of one that leaves.
        in_order = select(items.c.death).where(*selection.conditions()).order_by(items.c.death)
        last = tx.execute(in_order.offset(selection.limit - 1).limit(1)).scalar()
        selection = replace(selection, cutoff=last or selection.cutoff)
    groups = largest_groups(tx, ItemState.DEAD, selection.conditions(), PageRequest())
    shown = replace(selection, most=groups.count)
    body = base64.urlsafe_b64encode(json.dumps(shown.to_json()).encode()).decode()
    token = f"{body}.{_signature(tx, body)}"
    return Preview(groups.count, groups.page.entries, count_parked_left_out(tx, shown), token)


def select_previewed(tx: Transaction, caller: Caller, token: str) -> Selection:
    body, _, signature = token.partition(".")
    if not hmac.compare_digest(signature.encode(), _signature(tx, body).encode()):
        raise InvalidArgument("preview_token", "is not one that PreviewRedrive returned here")
    selection = Selection.from_json(json.loads(base64.urlsafe_b64decode(body)))
    caller.require(selection.filter.scope)
    return selection


def _signature(tx: Transaction, body: str) -> str:
    secret = tx.execute(select(installation.c.secret)).scalar_one()
    return hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()[:32]
