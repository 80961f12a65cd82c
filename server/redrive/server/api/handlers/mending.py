"""RecoveryService: edits and erasure."""

from redrive.server.access import Action
from redrive.server.access.rules import DEAD_LETTERS
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.errors import InvalidArgument
from redrive.store.letters import editing, erasing
from redrive.store.letters.changing import LetterChoice
from redrive.store.letters.editing import Edit, EditOutcome
from redrive.store.limits import check_entries
from redrive.v1 import mending_pb2 as pb


@rpc("Edit", Action.RETRY, *DEAD_LETTERS, also=Action.READ_PAYLOAD)
def edit(call: Call, request: pb.EditRequest) -> pb.EditResponse:
    check_entries("edits", request.edits)
    for index, each in enumerate(request.edits):
        if not each.HasField("payload"):
            raise InvalidArgument(f"edits[{index}].payload", "is missing; give the new payload")
    edits = [Edit(each.id, each.payload, each.payload_version) for each in request.edits]
    outcomes = editing.edit(call.database, call.caller, edits, request.reason, request.repair_id)
    return pb.EditResponse(
        results=[
            pb.EditResult(id=each.id, outcome=responses.enum(outcome))
            for each, outcome in zip(edits, outcomes, strict=True)
        ],
        count=outcomes.count(EditOutcome.EDITED),
    )


@rpc("Revert", Action.RETRY, *DEAD_LETTERS, also=Action.READ_PAYLOAD)
def revert(call: Call, request: pb.RevertRequest) -> pb.RevertResponse:
    choice, repair = _choice(call, request), requests.optional(request, "repair_id")
    if request.dry_run:
        found = editing.undoable(call.database, call.caller, choice, repair)
        return pb.RevertResponse(
            count=responses.count(found.letters),
            latest_repair_id=found.latest_repair,
            latest_repair_count=responses.count(found.in_latest_repair),
        )
    count = editing.revert(call.database, call.caller, choice, repair, request.reason)
    return pb.RevertResponse(count=responses.count(count))


@rpc("Erase", Action.ERASE, *DEAD_LETTERS)
def erase(call: Call, request: pb.EraseRequest) -> pb.EraseResponse:
    choice = _choice(call, request, request.preview_token)
    erased = erasing.erase(
        call.database, call.caller, choice, request.reason, dry_run=request.dry_run
    )
    return pb.EraseResponse(
        count=responses.count(erased.count),
        dead=responses.count(erased.dead),
        skipped=responses.count(erased.skipped),
        still_in_source=responses.count(erased.still_in_source),
        preview_token=erased.preview_token,
    )


def _choice(
    call: Call, request: pb.RevertRequest | pb.EraseRequest, token: str = ""
) -> LetterChoice:
    requests.refuse_unknown_fields("request", request)
    filter = call.letter_filter(request.filter) if request.HasField("filter") else None
    return LetterChoice(list(request.ids), filter=filter, preview_token=token)
