"""QueueService."""

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.callers import Caller
from redrive.store.errors import InvalidArgument
from redrive.store.queues import listing, settings
from redrive.store.queues.retry_policy import StreamFailure
from redrive.v1 import queues_pb2 as pb


@rpc("GetQueue", Action.READ, Resource.QUEUES)
def get_queue(call: Call, request: pb.GetQueueRequest) -> pb.GetQueueResponse:
    queue = listing.get(call.database, call.caller, request.name)
    return pb.GetQueueResponse(queue=responses.queue(queue))


@rpc("ListQueues", Action.READ, Resource.QUEUES)
def list_queues(call: Call, request: pb.ListQueuesRequest) -> pb.ListQueuesResponse:
    page = listing.list_queues(call.database, call.caller, requests.page(request))
    return pb.ListQueuesResponse(
        queues=map(responses.queue, page.entries), next_page_token=page.next_token
    )


@rpc("UpdateQueue", Action.UPDATE, Resource.QUEUES)
def update_queue(call: Call, request: pb.UpdateQueueRequest) -> pb.UpdateQueueResponse:
    stream_failure = requests.enum("stream_failure", StreamFailure, request.stream_failure)
    if request.HasField("stream_failure") and stream_failure is None:
        raise InvalidArgument("stream_failure", "is unspecified; give BLOCK, PARK or RETRY_FOREVER")
    change = settings.QueueChange(
        max_attempts=requests.optional(request, "max_attempts"),
        backoff_initial=requests.span(request.backoff, "initial", "backoff."),
        backoff_max=requests.span(request.backoff, "max", "backoff."),
        stream_failure=stream_failure,
        paused=requests.optional(request, "paused"),
    )
    settings.change(call.database, call.caller, request.name, change, request.reason)
    queue = listing.get(call.database, Caller(call.caller.identity), request.name)
    return pb.UpdateQueueResponse(queue=responses.queue(queue))
