"""The calls of producers and consumers, which sit directly on the client."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

from redrive.client.calls.batches import in_batches
from redrive.client.calls.operations import Mode, Resource, operation, unary
from redrive.client.calls.plans import Plan, call
from redrive.client.errors import InvalidArgumentError
from redrive.client.tracing import Message, traced_send
from redrive.client.values.delivery import Delivery
from redrive.client.values.entries import (
    Event,
    Item,
    Letter,
    event_list,
    event_message,
    item_message,
    letter_message,
)
from redrive.client.values.fields import Kind, Names, Payload, Span, duration, name_list, seconds
from redrive.v1 import work_pb2

# The server hangs up on a request over 16 MiB without looking at its letters.
_LARGEST_LETTER = 15 * 1024 * 1024
_MOST_EARLIER_FAILURES = 100_000

Single = TypeVar("Single")
Letters = Letter | Iterable[Letter | work_pb2.ReportedLetter]


class Work(Resource[Mode]):
    @operation
    def enqueue(
        self,
        queue: str,
        payload: Payload,
        *,
        kind: Kind = "message",
        name: str = "",
        headers: Mapping[str, str] | None = None,
        idempotency_key: str = "",
        delay: Span | None = None,
    ) -> Plan[str]:
        """Adds one item to a queue and returns its id."""
        item = Item(
            payload,
            kind=kind,
            name=name,
            headers=headers,
            idempotency_key=idempotency_key,
            delay=delay,
        )
        ids = yield from self._traced(
            "enqueue", queue, [item_message(item)], lambda one: self._enqueue(queue, [*one])
        )
        return ids[0]

    @operation
    def enqueue_many(self, queue: str, items: Iterable[Item | Payload]) -> Plan[list[str]]:
        """Adds any number of items and returns their ids, in order."""
        if isinstance(items, str | bytes):
            raise TypeError("items must be a collection; use enqueue() for one payload")
        return self._traced(
            "enqueue",
            queue,
            map(item_message, items),
            lambda every: in_batches(every, lambda batch: self._enqueue(queue, batch)),
        )

    def _traced(
        self,
        name: str,
        destination: str,
        messages: Iterable[Message],
        send: Callable[[Iterable[Message]], Plan[Single]],
    ) -> Plan[Single]:
        return traced_send(name, destination, self._transport.settings.address, messages, send)

    def _enqueue(self, queue: str, items: list[work_pb2.NewItem]) -> Plan[list[str]]:
        response = yield from unary(
            self._transport,
            self._transport.work.Enqueue,
            work_pb2.EnqueueRequest(queue=queue, items=items),
            repeatable=all(item.idempotency_key for item in items),
        )
        return list(response.ids)

    @operation
    def report(
        self, queue: str, letters: Letters, *, ordered: bool = False
    ) -> Plan[list[work_pb2.ReportResult]]:
        """Records work that died elsewhere. Check each result: a refused letter is not stored.

        `ordered` says that they come from a broker that keeps order, and marks the queue for good.
        """

        def send(batch: list[work_pb2.ReportedLetter]) -> Plan[Iterable[work_pb2.ReportResult]]:
            # Such a letter is always alone in its batch.
            if refusal := _why_unsendable(batch[0]):
                outcome = work_pb2.REPORT_OUTCOME_REFUSED
                return [work_pb2.ReportResult(outcome=outcome, refusal=refusal)]
            response = yield from unary(
                self._transport,
                self._transport.work.Report,
                work_pb2.ReportRequest(queue=queue, letters=batch, ordered=ordered),
                repeatable=all(letter.import_key or letter.idempotency_key for letter in batch),
            )
            return response.results

        return self._traced(
            "report",
            queue,
            _letter_messages(letters),
            lambda every: _in_report_batches(every, send),
        )

    @operation
    def check_report(self, queue: str, letters: Letters) -> Plan[list[work_pb2.CheckedLetter]]:
        """The fingerprint that `report` would give each letter, or its refusal. Stores nothing."""

        def send(batch: list[work_pb2.ReportedLetter]) -> Plan[Iterable[work_pb2.CheckedLetter]]:
            if refusal := _why_unsendable(batch[0]):
                return [work_pb2.CheckedLetter(refusal=refusal)]
            request = work_pb2.CheckReportRequest(queue=queue, letters=batch)
            response = yield from unary(
                self._transport, self._transport.work.CheckReport, request, repeatable=True
            )
            return response.results

        return _in_report_batches(_letter_messages(letters), send)

    @operation
    def append(self, source: str, events: Event | Payload | Iterable[Event | Payload]) -> Plan[int]:
        """Adds one event or many to a source, in order, and returns the highest position."""

        def send(batch: list[work_pb2.NewEvent]) -> Plan[list[int]]:
            response = yield from unary(
                self._transport,
                self._transport.work.Append,
                work_pb2.AppendRequest(source=source, events=batch),
                repeatable=all(event.idempotency_key for event in batch),
            )
            return [response.last_position]

        messages = map(event_message, event_list(events))
        positions = yield from self._traced(
            "append", source, messages, lambda every: in_batches(every, send)
        )
        if not positions:
            raise InvalidArgumentError("give at least one event", field="events")
        return max(positions)

    @operation
    def claim(
        self,
        queue: str,
        *,
        max_deliveries: int = 1,
        lease: Span | None = None,
        wait: Span = 0,
        concurrent: bool = False,
    ) -> Plan[list[Delivery]]:
        """Leases due work, waiting up to `wait` for some. Most programs want a Worker instead.

        With `concurrent`, even a lone delivery whose lease expires keeps its attempt and its place.
        """
        request = work_pb2.ClaimRequest(
            queue=queue,
            max_deliveries=max_deliveries,
            lease=duration(lease, "lease"),
            wait=duration(wait or None, "wait"),
            concurrent=concurrent,
        )
        response = yield from call(self._transport.work.Claim, request, max(seconds(wait), 0))
        return [Delivery(message) for message in response.deliveries]

    @operation
    def extend(
        self,
        deliveries: Delivery | Iterable[Delivery],
        *,
        lease: Span | None = None,
        skip_locked: bool = False,
    ) -> Plan[list[str]]:
        """Renews leases, and returns the receipts of those that had already ended.

        `skip_locked` is as in `settle`.
        """

        def send(receipts: list[str]) -> Plan[Iterable[str]]:
            request = work_pb2.ExtendRequest(
                receipts=receipts, lease=duration(lease, "lease"), skip_locked=skip_locked
            )
            response = yield from unary(
                self._transport, self._transport.work.Extend, request, repeatable=True
            )
            return [*response.rejected, *response.locked]

        return in_batches((each.receipt for each in _one_or_many(deliveries, Delivery)), send)

    @operation
    def settle(
        self,
        settlements: work_pb2.Settlement | Iterable[work_pb2.Settlement],
        *,
        skip_locked: bool = False,
    ) -> Plan[list[str]]:
        """Says how deliveries ended, and returns the receipts that changed nothing.

        With `skip_locked` they include those whose rows are locked, which are not waited for.
        """

        def send(batch: list[work_pb2.Settlement]) -> Plan[Iterable[str]]:
            request = work_pb2.SettleRequest(settlements=batch, skip_locked=skip_locked)
            response = yield from unary(
                self._transport, self._transport.work.Settle, request, repeatable=True
            )
            return [*response.rejected, *response.locked]

        return in_batches(_one_or_many(settlements, work_pb2.Settlement), send)

    @operation
    def confirm(self, queue: str, ids: Names) -> Plan[int]:
        """Says that a consumer elsewhere handled these letters. Returns how many became done."""

        def send(batch: list[str]) -> Plan[list[int]]:
            request = work_pb2.ConfirmRequest(queue=queue, ids=batch)
            response = yield from unary(
                self._transport, self._transport.work.Confirm, request, repeatable=True
            )
            return [response.count]

        return sum((yield from in_batches(name_list(ids, "ids"), send)))

    @operation
    def observe_broker(
        self,
        queue: str,
        observations: Iterable[work_pb2.Observation] = (),
        *,
        needs_confirmation: bool = False,
    ) -> Plan[work_pb2.ObserveBrokerResponse]:
        """Gives a bridge's evidence, and returns the server's time and what to observe next."""
        request = work_pb2.ObserveBrokerRequest(
            queue=queue, observations=observations, needs_confirmation=needs_confirmation
        )
        return unary(self._transport, self._transport.work.ObserveBroker, request, repeatable=True)


def _letter_messages(letters: Letters) -> Iterable[work_pb2.ReportedLetter]:
    ready = work_pb2.ReportedLetter
    given: Iterable[Any] = _one_or_many(cast(Any, letters), Letter)
    return (each if isinstance(each, ready) else letter_message(each) for each in given)


def _in_report_batches(
    messages: Iterable[work_pb2.ReportedLetter],
    send: Callable[[list[work_pb2.ReportedLetter]], Plan[Iterable[Single]]],
) -> Plan[list[Single]]:
    return in_batches(
        messages, send, lambda letter: len(letter.earlier_failures), _MOST_EARLIER_FAILURES
    )


def _why_unsendable(letter: work_pb2.ReportedLetter) -> str | None:
    if letter.ByteSize() > _LARGEST_LETTER:
        return "the letter is too large to send; a payload may have up to 1 MiB"
    if len(letter.earlier_failures) > _MOST_EARLIER_FAILURES:
        return f"the letter has over {_MOST_EARLIER_FAILURES:,} earlier_failures"
    return None


def _one_or_many(given: Single | Iterable[Single], single: type[Single]) -> Iterable[Single]:
    if isinstance(given, single):
        return [given]
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return given
    raise TypeError(f"expected a {single.__name__} or several, not {type(given).__name__}")
