"""RecoveryService: streams and their sources."""

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.errors import InvalidArgument
from redrive.store.paging import Page
from redrive.store.streams import changes, listing, skipping, sources, trimming
from redrive.store.streams.filters import stream_scope
from redrive.v1 import streams_pb2 as pb


@rpc("ListBlocked", Action.READ, Resource.STREAMS)
def list_blocked(call: Call, request: pb.ListBlockedRequest) -> pb.ListBlockedResponse:
    page = _list(call, request, only_blocked=True)
    return pb.ListBlockedResponse(streams=_shown(call, page), next_page_token=page.next_token)


@rpc("ListStreams", Action.READ, Resource.STREAMS)
def list_streams(call: Call, request: pb.ListStreamsRequest) -> pb.ListStreamsResponse:
    page = _list(call, request, only_blocked=False)
    return pb.ListStreamsResponse(streams=_shown(call, page), next_page_token=page.next_token)


@rpc("GetEvent", Action.READ, Resource.SOURCES)
def get_event(call: Call, request: pb.GetEventRequest) -> pb.GetEventResponse:
    event = sources.get_event(call.database, call.caller, request.source, request.position)
    errors, payloads = call.may_see_errors(event.scope), call.may_see_payloads(event.scope)
    return pb.GetEventResponse(event=responses.event(event, errors=errors, payloads=payloads))


@rpc("Unblock", Action.UNBLOCK, Resource.STREAMS)
def unblock(call: Call, request: pb.UnblockRequest) -> pb.UnblockResponse:
    changed = changes.unblock(call.database, call.caller, requests.stream_change(request))
    return pb.UnblockResponse(count=changed.count, names=changed.first_names)


@rpc("Reset", Action.RESET, Resource.STREAMS)
def reset(call: Call, request: pb.ResetRequest) -> pb.ResetResponse:
    change = requests.stream_change(request)
    changed = changes.reset(call.database, call.caller, change, request.to_position)
    return pb.ResetResponse(
        count=changed.count,
        names=changed.first_names,
        events_to_replay=responses.count(changed.events_to_replay),
    )


@rpc("Prioritize", Action.PRIORITIZE, Resource.STREAMS)
def prioritize(call: Call, request: pb.PrioritizeRequest) -> pb.PrioritizeResponse:
    if not request.HasField("priority"):
        raise InvalidArgument("priority", "is missing; give a number, higher to be served first")
    change = requests.stream_change(request)
    changed = changes.prioritize(call.database, call.caller, change, request.priority)
    return pb.PrioritizeResponse(count=changed.count, names=changed.first_names)


@rpc("Skip", Action.SKIP, Resource.STREAMS)
def skip(call: Call, request: pb.SkipRequest) -> pb.SkipResponse:
    id = skipping.skip(call.database, call.caller, request.name, request.position, request.reason)
    return pb.SkipResponse(dead_letter_id=id)


@rpc("TrimSource", Action.TRIM, Resource.SOURCES)
def trim_source(call: Call, request: pb.TrimSourceRequest) -> pb.TrimSourceResponse:
    trimmed = trimming.trim(
        call.database, call.caller, request.source, request.through_position, request.reason
    )
    return pb.TrimSourceResponse(
        count=responses.count(trimmed.count), trimmed_through=trimmed.through
    )


def _list(
    call: Call, request: pb.ListBlockedRequest | pb.ListStreamsRequest, *, only_blocked: bool
) -> Page[listing.Stream]:
    filter = requests.stream_filter(request.filter)
    return listing.list_streams(
        call.database, call.caller, filter, requests.page(request), only_blocked=only_blocked
    )


def _shown(call: Call, page: Page[listing.Stream]) -> list[pb.Stream]:
    return [
        responses.stream(each, errors=call.may_see_errors(stream_scope(each.queue, each.source)))
        for each in page.entries
    ]
