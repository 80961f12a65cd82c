"""Sends one batch of rows to Redrive, and notes what became of each."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from google.protobuf.message import DecodeError

from redrive.client import Client, Event, Item, RedriveError
from redrive.client.integrations.sqlalchemy.table import now
from redrive.client.relay.rows import OutboxRow
from redrive.client.values.fields import KINDS
from redrive.limits import outbox_key
from redrive.v1.common_pb2 import KIND_MESSAGE
from redrive.v1.work_pb2 import NewEvent, NewItem

_CALLS_AT_ONCE = 8
# Any other error may be a row's own doing, and must not stop the rows behind it.
_NOT_THE_ROWS_FAULT = {
    "ABORTED",
    "DEADLINE_EXCEEDED",
    "RESOURCE_EXHAUSTED",
    "UNAUTHENTICATED",
    "UNAVAILABLE",
    "UNIMPLEMENTED",
}


@dataclass
class Outcome:
    sent: list[OutboxRow] = field(default_factory=list)
    refused: list[tuple[Sequence[OutboxRow], str]] = field(default_factory=list)
    error: RedriveError | None = None
    """Why the other rows were not sent, unless time ran out."""


def send(client: Client, rows: Sequence[OutboxRow], may_call: Callable[[], bool]) -> Outcome:
    outcome = Outcome()

    def send_group(group: Sequence[OutboxRow]) -> bool:
        """Returns whether the rows after these may follow."""
        if outcome.error or not may_call():
            return False
        try:
            _call(client, group)
        except DecodeError:
            return refuse(group, "the message column does not hold what Outbox wrote", whole=False)
        except RedriveError as error:
            if error.code in _NOT_THE_ROWS_FAULT:
                outcome.error = error
                return False
            return refuse(group, f"{error.code}: {error}", whole=error.code == "PERMISSION_DENIED")
        outcome.sent.extend(group)
        return True

    def refuse(group: Sequence[OutboxRow], refusal: str, *, whole: bool) -> bool:
        if not whole and (half := len(group) // 2):
            return send_group(group[:half]) and send_group(group[half:])
        # A source's later events wait behind the one that is marked.
        is_ordered = group[0].source is not None
        outcome.refused.append((group[:1] if is_ordered else group, refusal))
        return not is_ordered

    groups = defaultdict(list)
    for row in rows:
        groups[row.queue, row.source, _kind(row)].append(row)
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        list(pool.map(send_group, groups.values()))
    return outcome


def _kind(row: OutboxRow) -> int:
    """A token may have one kind of a queue and not another."""
    with suppress(DecodeError):
        if row.source is None:
            return NewItem.FromString(row.message).kind or KIND_MESSAGE
    return KIND_MESSAGE


def _call(client: Client, rows: Sequence[OutboxRow]) -> None:
    if (source := rows[0].source) is not None:
        events = [Event(**_content(NewEvent.FromString(row.message), row)) for row in rows]
        client.append(source, events)
    else:
        client.enqueue_many(rows[0].queue or "", [_item(row) for row in rows])


def _item(row: OutboxRow) -> Item:
    message = NewItem.FromString(row.message)
    waited = timedelta(microseconds=max(now() - row.written_at, 0))
    delay = max(message.delay.ToTimedelta() - waited, timedelta(0))
    return Item(**_content(message, row), kind=KINDS.name(message.kind), delay=delay)


def _content(message: NewItem | NewEvent, row: OutboxRow) -> dict[str, Any]:
    return {
        "payload": message.payload,
        "name": message.name,
        "headers": dict(message.headers),
        "idempotency_key": message.idempotency_key or outbox_key(row.token),
    }
