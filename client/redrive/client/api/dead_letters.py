"""`client.dead_letters`: see what failed, and bring it back or set it aside."""

import builtins
from collections.abc import Iterable
from typing import Any, Literal, Unpack

from redrive.client.api.tasks import BaseTask, Pace, pace_message, start_task
from redrive.client.calls.batches import MAX_ENTRIES, in_batches
from redrive.client.calls.operations import Mode, Resource, iteration, operation, pages, unary
from redrive.client.calls.plans import Listing, Plan
from redrive.client.errors import FailedPreconditionError, InvalidArgumentError
from redrive.client.values.fields import (
    KINDS,
    NOT_GIVEN,
    Choices,
    Kind,
    Names,
    NotGiven,
    Payload,
    name_list,
    payload_bytes,
)
from redrive.client.values.filters import DeadLetterFilter, dead_letter_filter, unique_names
from redrive.v1 import common_pb2, redrives_pb2
from redrive.v1 import dead_letters_pb2 as messages

_STATES = Choices(common_pb2.ItemState, "ITEM_STATE_")


class DeadLetters(Resource[Mode]):
    """The dead letters of one kind, or of all. Filter fields combine with AND."""

    def __init__(self, transport: Mode, kind: Kind | None) -> None:
        super().__init__(transport)
        self._kind = kind
        self._kind_number = KINDS.number(kind, "kind")

    @iteration
    def list(
        self,
        *,
        state: Literal["pending", "processing"] | None = None,
        newest_first: bool = False,
        page_size: int = MAX_ENTRIES,
        **filter: Unpack[DeadLetterFilter],
    ) -> Listing[messages.DeadLetter]:
        """Iterates over letters in order of death, without payloads, headers or traces.

        With `state`, over the pending items in order of delivery, or the processing ones, longest
        running first.
        """
        request = messages.ListDeadLettersRequest(
            filter=self._filter(filter),
            state=_STATES.number(state, "state"),
            newest_first=newest_first,
            page_size=page_size,
        )

        def entries(page: messages.ListDeadLettersResponse) -> Iterable[messages.DeadLetter]:
            # A server that does not know `state` answers with dead letters.
            if state and any(each.state != request.state for each in page.dead_letters):
                raise FailedPreconditionError("this server cannot list by state; upgrade it")
            return page.dead_letters

        return pages(self._transport, self._transport.recovery.ListDeadLetters, request, entries)

    @iteration
    def export(
        self, *, page_size: int = MAX_ENTRIES, **filter: Unpack[DeadLetterFilter]
    ) -> Listing[messages.DeadLetter]:
        """Iterates over whole letters, with payloads, headers and failures."""
        request = messages.ExportDeadLettersRequest(
            filter=self._filter(filter), page_size=page_size
        )
        method = self._transport.recovery.ExportDeadLetters
        return pages(self._transport, method, request, lambda page: page.dead_letters)

    @iteration
    def groups(
        self, *, page_size: int = 100, **filter: Unpack[DeadLetterFilter]
    ) -> Listing[messages.DeadLetterGroup]:
        """Iterates over the causes of death, largest group first."""
        request = messages.GroupDeadLettersRequest(filter=self._filter(filter), page_size=page_size)
        method = self._transport.recovery.GroupDeadLetters
        return pages(self._transport, method, request, lambda page: page.groups)

    @operation
    def summary(
        self, *, top: int = 20, histogram_buckets: int = 0, **filter: Unpack[DeadLetterFilter]
    ) -> Plan[messages.GroupDeadLettersResponse]:
        """Returns the total count and the `top` largest groups, with histograms if asked."""
        request = messages.GroupDeadLettersRequest(
            filter=self._filter(filter), page_size=top, histogram_buckets=histogram_buckets
        )
        return unary(
            self._transport, self._transport.recovery.GroupDeadLetters, request, repeatable=True
        )

    @operation
    def get(self, id: str) -> Plan[messages.DeadLetter]:
        """Returns one item in whatever state it now is, with its payload and failures."""
        request = messages.GetDeadLetterRequest(id=id, kind=self._kind_number)
        method = self._transport.recovery.GetDeadLetter
        return (yield from unary(self._transport, method, request, repeatable=True)).dead_letter

    @operation
    def retry(
        self, id: str, *, payload: Payload | None = None, reason: str = ""
    ) -> Plan[messages.RetryResult]:
        """Sends one letter back to pending. `retried` is False if it was not dead."""
        replacement = None if payload is None else payload_bytes(payload)
        [result] = yield from self._retry([id], replacement, reason)
        return result

    @operation
    def retry_many(
        self, ids: Names, *, reason: str = ""
    ) -> Plan[builtins.list[messages.RetryResult]]:
        """Sends letters back to pending, and returns a result for each id, in order."""
        return in_batches(name_list(ids, "ids"), lambda batch: self._retry(batch, None, reason))

    def _retry(
        self, ids: Iterable[str], payload: bytes | None, reason: str
    ) -> Plan[Iterable[messages.RetryResult]]:
        request = messages.RetryRequest(
            ids=ids, kind=self._kind_number, payload=payload, reason=reason
        )
        # By the time of a repeat the letter may have run and died again, and would run twice.
        response = yield from unary(
            self._transport, self._transport.recovery.Retry, request, repeatable=False
        )
        return response.results

    @operation
    def preview(
        self,
        *,
        limit: int | None = None,
        include_parked: bool = False,
        include_held: bool = False,
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[redrives_pb2.PreviewRedriveResponse]:
        """Shows what a redrive would move. `client.redrives.start` runs its token.

        `include_held` also takes letters that a task holds, for `discard_previewed`.
        """
        request = redrives_pb2.PreviewRedriveRequest(
            filter=self._filter(filter),
            limit=limit,
            include_parked=include_parked,
            include_held=include_held,
        )
        return unary(
            self._transport, self._transport.recovery.PreviewRedrive, request, repeatable=True
        )

    @operation
    def redrive(
        self,
        *,
        limit: int | None = None,
        include_parked: bool = False,
        unguarded: bool = False,
        pace: Pace | None = None,
        request_id: str = "",
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[BaseTask[Mode]]:
        """Starts a task that moves the matching letters, or joins the one already doing so."""
        request = redrives_pb2.RedriveRequest(
            filter=self._filter(filter),
            limit=limit,
            include_parked=include_parked,
            unguarded=unguarded,
            pace=pace_message(pace),
            request_id=request_id,
            reason=reason,
        )
        return start_task(self._transport, request)

    @operation
    def discard(
        self,
        ids: Names | NotGiven = NOT_GIVEN,
        *,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[int]:
        """Sets letters aside, by id or by filter, and returns how many changed."""
        request = messages.DiscardRequest(reason=reason)
        return self._change(self._transport.recovery.Discard, request, ids, filter)

    @operation
    def restore(
        self,
        ids: Names | NotGiven = NOT_GIVEN,
        *,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[int]:
        """Makes discarded letters dead letters again, and returns how many changed."""
        request = messages.RestoreRequest(reason=reason)
        return self._change(self._transport.recovery.Restore, request, ids, filter)

    def _change(
        self,
        method: Any,
        request: messages.DiscardRequest | messages.RestoreRequest,
        ids: Names | NotGiven,
        filter: DeadLetterFilter,
    ) -> Plan[int]:
        def send(batch: builtins.list[str]) -> Plan[builtins.list[int]]:
            request.ids[:] = batch
            return [(yield from unary(self._transport, method, request, repeatable=False)).count]

        if ids is NOT_GIVEN:
            request.filter.CopyFrom(self._filter(filter))
            return sum((yield from send([])))
        if self._kind:
            request.kind = self._kind_number
        return sum((yield from in_batches(unique_names(ids, "ids", filter), send)))

    def _filter(self, given: DeadLetterFilter) -> messages.DeadLetterFilter:
        return dead_letter_filter(given, self._kind)


class AllDeadLetters(DeadLetters[Mode]):
    """Dead letters of every kind. `messages`, `effects` and `broadcasts` narrow to one."""

    def __init__(self, transport: Mode) -> None:
        super().__init__(transport, None)
        self.messages = DeadLetters(transport, "message")
        self.effects = DeadLetters(transport, "effect")
        self.broadcasts = DeadLetters(transport, "broadcast")

    # Not on the narrower scopes: a token carries its own filter, which may be wider than theirs.
    @operation
    def discard_previewed(self, preview_token: str, *, reason: str = "") -> Plan[int]:
        """Discards no more than a preview showed, and returns how many changed."""
        if not preview_token:
            raise InvalidArgumentError("preview_token is empty", field="preview_token")
        request = messages.DiscardRequest(preview_token=preview_token, reason=reason)
        method = self._transport.recovery.Discard
        return (yield from unary(self._transport, method, request, repeatable=False)).count
