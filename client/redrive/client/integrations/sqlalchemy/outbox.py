"""The calls of a producer, as rows in the caller's transaction."""

import secrets
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, overload

from sqlalchemy import Connection, MetaData
from sqlalchemy.orm import Session, scoped_session

from redrive.client.errors import InvalidArgumentError
from redrive.client.integrations.sqlalchemy import transactions, writing
from redrive.client.integrations.sqlalchemy.table import DEFAULT_NAME, now, outbox_table
from redrive.client.tracing import add_trace_context
from redrive.client.values.entries import Event, Item, event_list, event_message, item_message
from redrive.client.values.fields import Kind, Payload, Span
from redrive.limits import Checks
from redrive.v1.work_pb2 import NewEvent, NewItem

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session

_Sync: TypeAlias = "Session | Connection | scoped_session[Any]"
_Async: TypeAlias = "AsyncSession | AsyncConnection | async_scoped_session[Any]"
_ToAwait: TypeAlias = Coroutine[Any, Any, None]
_Items: TypeAlias = Iterable[Item | Payload]
_Events: TypeAlias = Event | Payload | Iterable[Event | Payload]

_check = Checks(lambda field, problem: InvalidArgumentError(f"{field}: {problem}", field=field))


class _ItemOptions(TypedDict, total=False):
    kind: Kind
    name: str
    headers: Mapping[str, str] | None
    idempotency_key: str
    delay: Span | None


class Outbox:
    """Adds a table to `metadata`. Its calls are the Client's, with a session or connection first.

    They are awaited if that is async. What Redrive would refuse raises InvalidArgumentError, and
    then nothing is written.
    """

    def __init__(self, metadata: MetaData, name: str = DEFAULT_NAME) -> None:
        self.table = outbox_table(metadata, name)

    @overload
    def enqueue(
        self, session: _Sync, queue: str, payload: Payload, **options: Unpack[_ItemOptions]
    ) -> None: ...
    @overload
    def enqueue(
        self, session: _Async, queue: str, payload: Payload, **options: Unpack[_ItemOptions]
    ) -> _ToAwait: ...
    def enqueue(
        self, session: Any, queue: str, payload: Payload, **options: Unpack[_ItemOptions]
    ) -> _ToAwait | None:
        """Adds one item to a queue, if the transaction commits."""
        return self._enqueue(session, queue, {"": Item(payload, **options)})

    @overload
    def enqueue_many(self, session: _Sync, queue: str, items: _Items) -> None: ...
    @overload
    def enqueue_many(self, session: _Async, queue: str, items: _Items) -> _ToAwait: ...
    def enqueue_many(self, session: Any, queue: str, items: _Items) -> _ToAwait | None:
        """Adds any number of items, if the transaction commits."""
        if isinstance(items, str | bytes | Mapping):
            raise TypeError("items must be a collection; use enqueue() for one payload")
        by_field = {f"items[{index}].": item for index, item in enumerate(items)}
        return self._enqueue(session, queue, by_field)

    @overload
    def append(self, session: _Sync, source: str, events: _Events) -> None: ...
    @overload
    def append(self, session: _Async, source: str, events: _Events) -> _ToAwait: ...
    def append(self, session: Any, source: str, events: _Events) -> _ToAwait | None:
        """Adds one event or many to a source, in order, if the transaction commits."""
        _check.source_to_append_to(source)
        messages = [event_message(event) for event in event_list(events)]
        if not messages:
            raise InvalidArgumentError("give at least one event", field="events")
        for index, message in enumerate(messages):
            _check.content(f"events[{index}].", message)
        return self._write(session, messages, source=source)

    def _enqueue(
        self, session: Any, queue: str, by_field: Mapping[str, Item | Payload]
    ) -> _ToAwait | None:
        messages = [item_message(item) for item in by_field.values()]
        _check.name("queue", queue)
        for prefix, message in zip(by_field, messages, strict=True):
            _check.content(prefix, message)
            _check.delay(f"{prefix}delay", message.delay.ToMicroseconds())
        return self._write(session, messages, queue=queue)

    def _write(
        self, session: Any, messages: Sequence[NewItem | NewEvent], **destination: str
    ) -> _ToAwait | None:
        for message in messages:
            add_trace_context(message.headers)
        shared = {**destination, "written_at": now()}
        rows = [
            {**shared, "token": secrets.token_hex(16), "size": len(body), "message": body}
            for body in (message.SerializeToString() for message in messages)
        ]

        def write(to: Session | Connection) -> None:
            if rows:
                transactions.join(to, self.table).execute(self.table.insert(), rows)

        return writing.run(session, write)
