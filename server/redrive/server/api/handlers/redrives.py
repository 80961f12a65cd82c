"""RecoveryService: redrive tasks."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from redrive.server.access import Action, Resource
from redrive.server.access.rules import DEAD_LETTERS
from redrive.server.api.calls import Call, rpc
from redrive.server.waiting.watching import Reading
from redrive.server.wire import requests, responses, task_responses
from redrive.store.errors import InvalidArgument
from redrive.store.letters import previews
from redrive.store.redrives import lifecycle, outcomes, progress
from redrive.store.values import RedriveResult, RedriveState
from redrive.v1 import redrives_pb2 as pb

_ON_A_TASK = ("Cancel", "PauseRedrive", "ResumeRedrive", "UpdateRedrive", "Redrive")


@rpc("PreviewRedrive", Action.READ, *DEAD_LETTERS)
def preview_redrive(call: Call, request: pb.PreviewRedriveRequest) -> pb.PreviewRedriveResponse:
    wanted = requests.wanted(request, call.letter_filter(request.filter))
    preview = previews.preview(call.database, call.caller, wanted)
    errors = call.may_see_errors(wanted.filter.scope)
    return pb.PreviewRedriveResponse(
        count=responses.count(preview.count),
        groups=[responses.group(each, errors=errors) for each in preview.groups],
        preview_token=preview.token,
        parked_left_out=responses.count(preview.left_out.parked),
        held_left_out=responses.count(preview.left_out.held),
        detail=preview.detail,
    )


@rpc("Redrive", Action.REDRIVE, Resource.REDRIVES, *DEAD_LETTERS)
async def redrive(call: Call, request: pb.RedriveRequest) -> AsyncGenerator[pb.RedriveResponse]:
    given = {field.name for field, _ in request.ListFields()}
    spelled_out = given & {"filter", "limit", "include_parked", "to_queue"}
    if request.preview_token and spelled_out:
        raise InvalidArgument(
            "preview_token",
            "already holds the filter, limit, include_parked and to_queue; give it alone",
        )
    start = lifecycle.StartRequest(
        request.preview_token or requests.wanted(request, call.letter_filter(request.filter)),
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
        tasks=[_for_caller(call, Reading.of(each)) for each in page.entries],
        next_page_token=page.next_token,
    )


@rpc("ListRedriveOutcomes", Action.READ, Resource.REDRIVES)
def list_redrive_outcomes(
    call: Call, request: pb.ListRedriveOutcomesRequest
) -> pb.ListRedriveOutcomesResponse:
    result = requests.enum("result", RedriveResult, request.result)
    page, scopes = outcomes.list_outcomes(
        call.database, call.caller, request.id, result, requests.page(request)
    )
    errors = call.may_see_errors(*scopes)
    return pb.ListRedriveOutcomesResponse(
        outcomes=[task_responses.outcome(each, errors=errors) for each in page.entries],
        next_page_token=page.next_token,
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
    return _for_caller(call, Reading.of(status))


def _for_caller(call: Call, reading: Reading) -> pb.RedriveTask:
    selection = reading.status.task.selection
    errors, searches = (
        call.may_see_errors(*selection.scopes),
        not call.missing_for(selection.filter),
    )
    message = pb.RedriveTask(
        allowed_actions=call.allowed_actions(_ON_A_TASK, selection.filter.scope)
    )
    message.MergeFrom(reading.message(errors=errors, searches=searches))
    return message


def _watch(call: Call, id: str, end_on_pause: bool) -> AsyncGenerator[Reading]:
    return call.watchers.watch(call.caller, id, call.current_caller, end_on_pause=end_on_pause)
