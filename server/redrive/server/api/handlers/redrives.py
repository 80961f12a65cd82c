"""RecoveryService: redrive tasks."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from redrive.server.access import Action, Resource
from redrive.server.access.rules import DEAD_LETTERS
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.callers import Scope
from redrive.store.errors import InvalidArgument
from redrive.store.letters import previews
from redrive.store.redrives import lifecycle, outcomes, progress
from redrive.store.values import Kind, RedriveResult, RedriveState
from redrive.v1 import redrives_pb2 as pb

_ON_A_TASK = ("Cancel", "PauseRedrive", "ResumeRedrive", "UpdateRedrive", "Redrive")


@rpc("PreviewRedrive", Action.READ, *DEAD_LETTERS)
def preview_redrive(call: Call, request: pb.PreviewRedriveRequest) -> pb.PreviewRedriveResponse:
    preview = previews.preview(call.database, call.caller, requests.wanted(request))
    return pb.PreviewRedriveResponse(
        count=responses.count(preview.count),
        groups=map(responses.group, preview.groups),
        preview_token=preview.token,
        parked_left_out=responses.count(preview.left_out.parked),
        held_left_out=responses.count(preview.left_out.held),
        detail=preview.detail,
    )


@rpc("Redrive", Action.REDRIVE, Resource.REDRIVES, *DEAD_LETTERS)
async def redrive(call: Call, request: pb.RedriveRequest) -> AsyncGenerator[pb.RedriveResponse]:
    spelled_out = request.HasField("filter") or request.HasField("limit") or request.include_parked
    if request.preview_token and spelled_out:
        raise InvalidArgument(
            "preview_token", "already holds the filter, limit and include_parked; give it alone"
        )
    start = lifecycle.StartRequest(
        request.preview_token or requests.wanted(request),
        request.unguarded,
        requests.pace(request.pace),
        request.request_id,
        request.reason,
    )
    if not request.detach:
        call.watchers.check_room()
    begin = partial(lifecycle.start, call.database, call.caller, start)
    started = await call.executors.changes.write(lambda: (repr(start.letters), begin))
    async with aclosing(_watch(call, started.id, request.end_on_pause)) as tasks:
        async for task in tasks:
            yield pb.RedriveResponse(task=_for_caller(call, task), joined=started.joined)
            if request.detach:
                return


@rpc("WatchRedrive", Action.READ, Resource.REDRIVES)
async def watch_redrive(
    call: Call, request: pb.WatchRedriveRequest
) -> AsyncGenerator[pb.WatchRedriveResponse]:
    call.watchers.check_room()
    async with aclosing(_watch(call, request.id, request.end_on_pause)) as tasks:
        async for task in tasks:
            yield pb.WatchRedriveResponse(task=_for_caller(call, task))


@rpc("GetRedrive", Action.READ, Resource.REDRIVES)
def get_redrive(call: Call, request: pb.GetRedriveRequest) -> pb.GetRedriveResponse:
    return pb.GetRedriveResponse(task=_read(call, request.id))


@rpc("ListRedrives", Action.READ, Resource.REDRIVES)
def list_redrives(call: Call, request: pb.ListRedrivesRequest) -> pb.ListRedrivesResponse:
    state = requests.enum("state", RedriveState, request.state)
    page = progress.list_tasks(
        call.database, call.caller, state, requests.page(request), call.settings.pace
    )
    return pb.ListRedrivesResponse(
        tasks=[_for_caller(call, responses.task(each)) for each in page.entries],
        next_page_token=page.next_token,
    )


@rpc("ListRedriveOutcomes", Action.READ, Resource.REDRIVES)
def list_redrive_outcomes(
    call: Call, request: pb.ListRedriveOutcomesRequest
) -> pb.ListRedriveOutcomesResponse:
    result = requests.enum("result", RedriveResult, request.result)
    page = outcomes.list_outcomes(
        call.database, call.caller, request.id, result, requests.page(request)
    )
    return pb.ListRedriveOutcomesResponse(
        outcomes=map(responses.outcome, page.entries), next_page_token=page.next_token
    )


@rpc("Cancel", Action.CANCEL, Resource.REDRIVES)
def cancel(call: Call, request: pb.CancelRequest) -> pb.CancelResponse:
    lifecycle.cancel(call.database, call.caller, request.id, request.reason)
    return pb.CancelResponse(task=_read(call, request.id))


@rpc("PauseRedrive", Action.PAUSE, Resource.REDRIVES)
def pause_redrive(call: Call, request: pb.PauseRedriveRequest) -> pb.PauseRedriveResponse:
    lifecycle.pause(call.database, call.caller, request.id, request.reason)
    return pb.PauseRedriveResponse(task=_read(call, request.id))


@rpc("ResumeRedrive", Action.RESUME, Resource.REDRIVES)
def resume_redrive(call: Call, request: pb.ResumeRedriveRequest) -> pb.ResumeRedriveResponse:
    lifecycle.resume(call.database, call.caller, request.id, request.reason)
    return pb.ResumeRedriveResponse(task=_read(call, request.id))


@rpc("UpdateRedrive", Action.UPDATE, Resource.REDRIVES)
def update_redrive(call: Call, request: pb.UpdateRedriveRequest) -> pb.UpdateRedriveResponse:
    lifecycle.change_pace(
        call.database,
        call.caller,
        request.id,
        requests.pace(request.pace),
        clear_max_rate=request.clear_max_rate,
        reason=request.reason,
    )
    return pb.UpdateRedriveResponse(task=_read(call, request.id))


def _read(call: Call, id: str) -> pb.RedriveTask:
    status = progress.get(call.database, call.caller, id, call.settings.pace)
    return _for_caller(call, responses.task(status))


def _for_caller(call: Call, task: pb.RedriveTask) -> pb.RedriveTask:
    """A copy, because all the watchers of a task share one message."""
    scope = Scope(task.filter.queue or None, requests.enum("kind", Kind, task.filter.kind))
    message = pb.RedriveTask(allowed_actions=call.allowed_actions(_ON_A_TASK, scope))
    message.MergeFrom(task)
    return message


def _watch(call: Call, id: str, end_on_pause: bool) -> AsyncGenerator[pb.RedriveTask]:
    return call.watchers.watch(call.caller, id, call.current_caller, end_on_pause=end_on_pause)
