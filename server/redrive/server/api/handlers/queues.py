"""QueueService."""

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.callers import Caller, Scope
from redrive.store.errors import InvalidArgument
from redrive.store.overview import queues
from redrive.store.queues import settings
from redrive.store.queues.retry_policy import StreamFailure
from redrive.v1 import queues_pb2 as pb

_ON_A_QUEUE = (
    *("Retry", "Discard", "Restore", "Redrive", "ExportDeadLetters", "UpdateQueue"),
    *("Unblock", "Reset", "Prioritize", "Skip", "Erase"),
)


@rpc("GetQueue", Action.READ, Resource.QUEUES)
def get_queue(call: Call, request: pb.GetQueueRequest) -> pb.GetQueueResponse:
    queue = queues.get(call.database, call.caller, request.name)
    return pb.GetQueueResponse(queue=_message(call, queue))


@rpc("ListQueues", Action.READ, Resource.QUEUES)
def list_queues(call: Call, request: pb.ListQueuesRequest) -> pb.ListQueuesResponse:
    page = queues.list_queues(call.database, call.caller, requests.page(request))
    return pb.ListQueuesResponse(
        queues=[_message(call, queue) for queue in page.entries], next_page_token=page.next_token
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
    queue = queues.get(call.database, Caller(call.caller.identity), request.name)
    return pb.UpdateQueueResponse(queue=_message(call, queue))


def _message(call: Call, queue: queues.Queue) -> pb.Queue:
    message = responses.queue(queue)
    message.allowed_actions.extend(
        call.allowed_actions(_ON_A_QUEUE, Scope(queue.name), any_kind=True)
    )
    return message
