"""RecoveryService: dead letters."""

from redrive.server.access import Action
from redrive.server.access.rules import DEAD_LETTERS
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.callers import Scope
from redrive.store.errors import InvalidArgument
from redrive.store.letters import (
    discarding,
    groups,
    lost,
    notes,
    previews,
    reading,
    retry,
    unfinished,
)
from redrive.store.letters.changing import LetterChoice
from redrive.store.values import ItemState, Kind
from redrive.v1 import dead_letters_pb2 as pb


@rpc("ListDeadLetters", Action.READ, *DEAD_LETTERS)
def list_dead_letters(call: Call, request: pb.ListDeadLettersRequest) -> pb.ListDeadLettersResponse:
    filter, wanted = call.letter_filter(request.filter), requests.page(request)
    if state := requests.enum("state", ItemState, request.state):
        page = unfinished.list_items(
            call.database, call.caller, state, filter, wanted, reverse=request.newest_first
        )
    else:
        page = reading.list_letters(
            call.database, call.caller, filter, wanted, newest_first=request.newest_first
        )
    return pb.ListDeadLettersResponse(
        dead_letters=[
            responses.dead_letter(each, errors=call.may_see_errors(Scope(each.queue, each.kind)))
            for each in page.entries
        ],
        next_page_token=page.next_token,
    )


@rpc("ExportDeadLetters", Action.READ_PAYLOAD, *DEAD_LETTERS)
def export_dead_letters(
    call: Call, request: pb.ExportDeadLettersRequest
) -> pb.ExportDeadLettersResponse:
    filter = call.letter_filter(request.filter)
    page = reading.export(call.database, call.caller, filter, requests.page(request))
    return pb.ExportDeadLettersResponse(
        dead_letters=[
            responses.dead_letter(letter, errors=True, payloads=True) for letter in page.entries
        ],
        next_page_token=page.next_token,
    )


@rpc("GetDeadLetter", Action.READ, *DEAD_LETTERS)
def get_dead_letter(call: Call, request: pb.GetDeadLetterRequest) -> pb.GetDeadLetterResponse:
    kind = requests.enum("kind", Kind, request.kind)
    letter = reading.get(call.database, call.caller, request.id, kind)
    scope = Scope(letter.queue, letter.kind)
    errors, payloads = call.may_see_errors(scope), call.may_see_payloads(scope)
    message = responses.dead_letter(letter, errors=errors, payloads=payloads)
    if payloads and (text := responses.as_text(message.payload)) is not None:
        message.payload_text = text
    return pb.GetDeadLetterResponse(dead_letter=message)


@rpc("GroupDeadLetters", Action.READ, *DEAD_LETTERS)
def group_dead_letters(
    call: Call, request: pb.GroupDeadLettersRequest
) -> pb.GroupDeadLettersResponse:
    filter = call.letter_filter(request.filter)
    found = groups.group_letters(
        call.database,
        call.caller,
        filter,
        requests.page(request),
        request.histogram_buckets,
    )
    start, end = found.histogram_span or (None, None)
    errors = call.may_see_errors(filter.scope)
    return pb.GroupDeadLettersResponse(
        groups=[responses.group(each, errors=errors) for each in found.page.entries],
        next_page_token=found.page.next_token,
        count=responses.count(found.count),
        histogram_start=responses.moment(start),
        histogram_end=responses.moment(end),
    )


@rpc("Retry", Action.RETRY, *DEAD_LETTERS)
def retry_dead_letters(call: Call, request: pb.RetryRequest) -> pb.RetryResponse:
    results = retry.retry(
        call.database,
        call.caller,
        request.ids,
        kind=requests.enum("kind", Kind, request.kind),
        payload=requests.optional(request, "payload"),
        reason=request.reason,
    )
    return pb.RetryResponse(
        results=[
            pb.RetryResult(id=each.id, retried=each.retried, state=responses.enum(each.state))
            for each in results
        ]
    )


@rpc("Discard", Action.DISCARD, *DEAD_LETTERS)
def discard(call: Call, request: pb.DiscardRequest) -> pb.DiscardResponse:
    count = discarding.discard(call.database, call.caller, _choice(call, request), request.reason)
    return pb.DiscardResponse(count=responses.count(count))


@rpc("Restore", Action.RESTORE, *DEAD_LETTERS)
def restore(call: Call, request: pb.RestoreRequest) -> pb.RestoreResponse:
    choice = _choice(call, request)
    if request.dry_run:
        choice.check()
        if choice.filter is None or choice.kind is not None:
            raise InvalidArgument("dry_run", "goes with a filter alone")
        count, token = previews.preview_restore(call.database, call.caller, choice.filter)
        return pb.RestoreResponse(count=responses.count(count), preview_token=token)
    count = discarding.restore(call.database, call.caller, choice, request.reason)
    return pb.RestoreResponse(count=responses.count(count))


@rpc("MarkLost", Action.RETRY, *DEAD_LETTERS)
def mark_lost(call: Call, request: pb.MarkLostRequest) -> pb.MarkLostResponse:
    as_of = requests.moment(request, "as_of")
    if request.dry_run:
        ids, now = lost.find(call.database, call.caller, request.ids, as_of)
        return pb.MarkLostResponse(ids=ids, as_of=responses.moment(now))
    return pb.MarkLostResponse(
        ids=lost.mark(call.database, call.caller, request.ids, request.reason, as_of)
    )


@rpc("SetGroupNote", Action.NOTE, *DEAD_LETTERS)
def set_group_note(call: Call, request: pb.SetGroupNoteRequest) -> pb.SetGroupNoteResponse:
    queue = requests.optional(request, "queue")
    note = notes.put(
        call.database, call.caller, request.fingerprint, queue, request.note, request.reason
    )
    return pb.SetGroupNoteResponse(note=responses.note(note))


def _choice(call: Call, request: pb.DiscardRequest | pb.RestoreRequest) -> LetterChoice:
    filter = call.letter_filter(request.filter) if request.HasField("filter") else None
    kind = requests.enum("kind", Kind, request.kind)
    return LetterChoice(request.ids, kind, filter, request.preview_token)
