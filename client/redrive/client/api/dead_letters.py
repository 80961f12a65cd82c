"""`client.dead_letters`: see what failed, mend it, and bring it back or set it aside."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Unpack

from redrive.client.api.repairs import Repair, Repairer, RepairFunction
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
from redrive.v1 import common_pb2, mending_pb2, redrives_pb2
from redrive.v1 import dead_letters_pb2 as messages

_STATES = Choices(common_pb2.ItemState, "ITEM_STATE_")
_NOT_NARROWING = {"all", "discarded"}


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
        to_queue: str | None = None,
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
            to_queue=to_queue,
        )
        method = self._transport.recovery.PreviewRedrive
        preview = yield from unary(self._transport, method, request, repeatable=True)
        self._transport.searches.previewed(request.filter, preview.preview_token)
        return preview

    @operation
    def redrive(
        self,
        *,
        limit: int | None = None,
        include_parked: bool = False,
        to_queue: str | None = None,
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
            to_queue=to_queue,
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
        /,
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
        /,
        *,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[int]:
        """Makes discarded letters dead letters again, and returns how many changed."""
        request = messages.RestoreRequest(reason=reason)
        return self._change(self._transport.recovery.Restore, request, ids, filter)

    @operation
    def mark_lost(
        self,
        ids: Names,
        *,
        confirm: Callable[[builtins.list[str]], bool] = lambda _: True,
        dry_run: bool = False,
        reason: str = "",
    ) -> Plan[builtins.list[str]]:
        """Makes forwarded letters dead again, and returns the ids of those that changed.

        `confirm` is given those that would. Any that are sent again meanwhile are left alone.
        """
        method = self._transport.recovery.MarkLost

        def look(batch: builtins.list[str]) -> Plan[Iterable[messages.MarkLostResponse]]:
            request = messages.MarkLostRequest(ids=batch, dry_run=True)
            return [(yield from unary(self._transport, method, request, repeatable=True))]

        looks = yield from in_batches(name_list(ids, "ids"), look)
        found = [id for each in looks for id in each.ids]
        if dry_run or not found:
            return found
        lost: builtins.list[str] = []
        for each in looks if confirm(found) else ():
            if each.ids:
                request = messages.MarkLostRequest(ids=each.ids, as_of=each.as_of, reason=reason)
                lost += (yield from unary(self._transport, method, request, repeatable=False)).ids
        return lost

    @operation
    def repair(
        self,
        function: RepairFunction,
        *,
        confirm: Callable[[Repair], bool] = lambda _: True,
        dry_run: bool = False,
        reason: str = "",
        on_problem: Callable[[str, str], object] | None = None,
        on_progress: Callable[[Repair], object] | None = None,
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[Repair]:
        """Replaces each payload with `function(payload)`. The letters stay dead.

        A letter is left alone if the function raises or returns nothing, and `on_problem` gets its
        id and why. Nothing is stored until every letter is through, and `confirm` has agreed.
        """
        chosen = self._filter(filter)
        # The letters are read by an export, to which an empty filter means everything.
        if not (chosen.all or {each.name for each, _ in chosen.ListFields()} - _NOT_NARROWING):
            raise InvalidArgumentError("the filter is empty; narrow it, or pass all=True")
        if chosen.discarded:
            raise InvalidArgumentError("restore discarded letters first", field="discarded")
        repairer = Repairer(self._transport, function, reason, on_problem, on_progress)
        return repairer.run(chosen, (lambda _: False) if dry_run else confirm)

    @operation
    def revert(
        self,
        ids: Names | NotGiven = NOT_GIVEN,
        /,
        *,
        repair_id: str | None = None,
        dry_run: bool = False,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[int]:
        """Puts back the payloads from before the last edit, and returns how many changed."""
        request = mending_pb2.RevertRequest(
            filter=self._filter(filter, ids), dry_run=dry_run, reason=reason
        )
        if repair_id is not None:
            request.repair_id = repair_id
        method = self._transport.recovery.Revert
        return (yield from unary(self._transport, method, request, repeatable=dry_run)).count

    @operation
    def latest_repair(self, **filter: Unpack[DeadLetterFilter]) -> Plan[tuple[str, int]]:
        """Its id, and how many of these letters it edited last."""
        request = mending_pb2.RevertRequest(filter=self._filter(filter), dry_run=True)
        method = self._transport.recovery.Revert
        found = yield from unary(self._transport, method, request, repeatable=True)
        return found.latest_repair_id, found.latest_repair_count

    @operation
    def erase(
        self,
        ids: Names | NotGiven = NOT_GIVEN,
        /,
        *,
        dry_run: bool = False,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[mending_pb2.EraseResponse]:
        """Destroys the contents of dead, discarded and finished items, for good."""
        request = mending_pb2.EraseRequest(
            filter=self._filter(filter, ids), dry_run=dry_run, reason=reason
        )
        return unary(self._transport, self._transport.recovery.Erase, request, repeatable=dry_run)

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

        if ids is NOT_GIVEN and filter.keys() == {"ids"}:
            ids, filter = filter["ids"], {}
        if ids is NOT_GIVEN:
            request.filter.CopyFrom(self._filter(filter))
            return sum((yield from send([])))
        if self._kind:
            request.kind = self._kind_number
        return sum((yield from in_batches(unique_names(ids, "ids", filter), send)))

    def _filter(
        self, given: DeadLetterFilter, ids: Names | NotGiven = NOT_GIVEN
    ) -> messages.DeadLetterFilter:
        if ids is not NOT_GIVEN:
            given = {"ids": unique_names(ids, "ids", given)}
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

    @operation
    def erase_previewed(
        self, preview_token: str, *, reason: str = ""
    ) -> Plan[mending_pb2.EraseResponse]:
        """Erases no more than a dry run of `erase` counted."""
        if not preview_token:
            raise InvalidArgumentError("preview_token is empty", field="preview_token")
        request = mending_pb2.EraseRequest(preview_token=preview_token, reason=reason)
        return unary(self._transport, self._transport.recovery.Erase, request, repeatable=False)

    # Nor are these: an edit or a note names no kind.
    @operation
    def edit(
        self,
        payloads: Mapping[str, Payload],
        *,
        versions: Mapping[str, str] | None = None,
        reason: str = "",
    ) -> Plan[builtins.list[mending_pb2.EditResult]]:
        """Replaces the payloads of dead letters, by id, and returns a result for each.

        `versions` has each one's `payload_version`, to leave alone those changed since.
        """

        def send(batch: builtins.list[mending_pb2.PayloadEdit]) -> Plan[Iterable[Any]]:
            request = mending_pb2.EditRequest(edits=batch, reason=reason)
            method = self._transport.recovery.Edit
            return (yield from unary(self._transport, method, request, repeatable=False)).results

        edits = (
            mending_pb2.PayloadEdit(
                id=id, payload=payload_bytes(payload), payload_version=(versions or {}).get(id, "")
            )
            for id, payload in payloads.items()
        )
        return in_batches(edits, send)

    @operation
    def set_note(
        self, fingerprint: str, note: str, *, queue: str | None = None, reason: str = ""
    ) -> Plan[messages.GroupNote | None]:
        """Sets the note that is shown with a group. An empty one clears it."""
        request = messages.SetGroupNoteRequest(
            fingerprint=fingerprint, note=note, queue=queue, reason=reason
        )
        method = self._transport.recovery.SetGroupNote
        response = yield from unary(self._transport, method, request, repeatable=False)
        return response.note if response.HasField("note") else None
