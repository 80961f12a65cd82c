"""`client.streams`: create ordered consumers, and get stuck ones going again."""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from redrive.client.calls.batches import MAX_ENTRIES, in_batches
from redrive.client.calls.operations import Mode, Resource, iteration, operation, pages, unary
from redrive.client.calls.plans import Listing, Plan
from redrive.client.values.entries import Subscription, subscription_message
from redrive.client.values.fields import NOT_GIVEN, Names, NotGiven, name_list
from redrive.client.values.filters import StreamFilter, stream_filter, unique_names
from redrive.v1 import streams_pb2 as messages
from redrive.v1 import work_pb2

_NAMES_SHOWN = 100


@dataclass(frozen=True, slots=True)
class StreamChange:
    """The streams that a call changed or, in a dry run, would change."""

    count: int
    names: tuple[str, ...]
    """The first 100, in name order."""
    events_to_replay: int
    """For a reset, the handled events that will be delivered again."""


class Streams(Resource[Mode]):
    """Changes take names or filter fields. An empty list of names matches nothing."""

    @operation
    def subscribe(
        self,
        name: str,
        *,
        source: str,
        queue: str,
        priority: int | None = None,
        start_after: int | None = None,
        start_at_end: bool = False,
    ) -> Plan[bool]:
        """Creates a stream unless it exists, and returns whether it is new."""
        subscription = Subscription(
            name,
            source=source,
            queue=queue,
            priority=priority,
            start_after=start_after,
            start_at_end=start_at_end,
        )
        return any((yield from self._subscribe([subscription_message(subscription)])))

    @operation
    def subscribe_many(self, subscriptions: Iterable[Subscription]) -> Plan[int]:
        """Creates any number of streams, and returns how many are new."""
        wanted = map(subscription_message, subscriptions)
        return sum((yield from in_batches(wanted, self._subscribe)))

    def _subscribe(self, batch: builtins.list[work_pb2.Subscription]) -> Plan[Iterable[int]]:
        request = work_pb2.SubscribeRequest(streams=batch)
        response = yield from unary(
            self._transport, self._transport.work.Subscribe, request, repeatable=True
        )
        return [response.count]

    @operation
    def unsubscribe(self, names: Names, *, reason: str = "") -> Plan[int]:
        """Deletes streams, and returns how many there were. Their sources stay."""

        def send(batch: builtins.list[str]) -> Plan[Iterable[int]]:
            request = work_pb2.UnsubscribeRequest(names=batch, reason=reason)
            method = self._transport.work.Unsubscribe
            return [(yield from unary(self._transport, method, request, repeatable=False)).count]

        return sum((yield from in_batches(name_list(names, "names"), send)))

    @iteration
    def list(
        self, *, page_size: int = MAX_ENTRIES, **filter: Unpack[StreamFilter]
    ) -> Listing[messages.Stream]:
        """Iterates over streams by name."""
        request = messages.ListStreamsRequest(filter=stream_filter(filter), page_size=page_size)
        return pages(
            self._transport,
            self._transport.recovery.ListStreams,
            request,
            lambda page: page.streams,
        )

    @iteration
    def blocked(
        self, *, page_size: int = MAX_ENTRIES, **filter: Unpack[StreamFilter]
    ) -> Listing[messages.Stream]:
        """Iterates over the streams that have stopped, with the position and the error."""
        request = messages.ListBlockedRequest(filter=stream_filter(filter), page_size=page_size)
        return pages(
            self._transport,
            self._transport.recovery.ListBlocked,
            request,
            lambda page: page.streams,
        )

    @operation
    def event(self, source: str, position: int) -> Plan[messages.Event]:
        """Returns one event, such as the one at a stream's `blocked_position`."""
        request = messages.GetEventRequest(source=source, position=position)
        method = self._transport.recovery.GetEvent
        return (yield from unary(self._transport, method, request, repeatable=True)).event

    @operation
    def unblock(
        self,
        names: Names | NotGiven = NOT_GIVEN,
        *,
        dry_run: bool = False,
        reason: str = "",
        **filter: Unpack[StreamFilter],
    ) -> Plan[StreamChange]:
        """Lets blocked streams try the same event again. With no arguments, all of them."""
        request = messages.UnblockRequest(dry_run=dry_run, reason=reason)
        return self._change(self._transport.recovery.Unblock, request, names, filter)

    @operation
    def reset(
        self,
        names: Names | NotGiven = NOT_GIVEN,
        *,
        to_position: int = 0,
        dry_run: bool = False,
        reason: str = "",
        **filter: Unpack[StreamFilter],
    ) -> Plan[StreamChange]:
        """Rewinds streams, so that the events after `to_position` come again under new ids."""
        if to_position is None:
            # protobuf would read it as 0, and replay everything.
            raise TypeError("to_position is None; give 0 to replay from the start")
        request = messages.ResetRequest(to_position=to_position, dry_run=dry_run, reason=reason)
        return self._change(self._transport.recovery.Reset, request, names, filter)

    @operation
    def prioritize(
        self,
        names: Names | NotGiven = NOT_GIVEN,
        *,
        priority: int,
        dry_run: bool = False,
        reason: str = "",
        **filter: Unpack[StreamFilter],
    ) -> Plan[StreamChange]:
        """Sets which streams are served first. Higher goes first; streams start at 0."""
        request = messages.PrioritizeRequest(priority=priority, dry_run=dry_run, reason=reason)
        return self._change(self._transport.recovery.Prioritize, request, names, filter)

    def _change(
        self,
        method: Any,
        request: messages.UnblockRequest | messages.ResetRequest | messages.PrioritizeRequest,
        names: Names | NotGiven,
        filter: StreamFilter,
    ) -> Plan[StreamChange]:
        def send(batch: builtins.list[str]) -> Plan[builtins.list[Any]]:
            request.names[:] = batch
            return [
                (yield from unary(self._transport, method, request, repeatable=request.dry_run))
            ]

        if names is NOT_GIVEN:
            request.filter.CopyFrom(stream_filter(filter))
            responses = yield from send([])
        else:
            responses = yield from in_batches(unique_names(names, "names", filter), send)
        return StreamChange(
            count=sum(response.count for response in responses),
            names=tuple(sorted(name for each in responses for name in each.names)[:_NAMES_SHOWN]),
            events_to_replay=sum(getattr(each, "events_to_replay", 0) for each in responses),
        )

    @operation
    def skip(self, name: str, position: int, *, reason: str = "") -> Plan[str]:
        """Parks the event that a stream is failing on, and returns its dead letter's id."""
        request = messages.SkipRequest(name=name, position=position, reason=reason)
        response = yield from unary(
            self._transport, self._transport.recovery.Skip, request, repeatable=False
        )
        return response.dead_letter_id

    @operation
    def trim(
        self, source: str, through_position: int, *, reason: str = ""
    ) -> Plan[messages.TrimSourceResponse]:
        """Deletes a source's oldest events for good, never past any stream's watermark."""
        request = messages.TrimSourceRequest(
            source=source, through_position=through_position, reason=reason
        )
        return unary(
            self._transport, self._transport.recovery.TrimSource, request, repeatable=False
        )
