"""WorkService."""

from collections.abc import Collection, Sequence

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.db.database import Transactions
from redrive.store.errors import InvalidArgument
from redrive.store.items.deliveries import (
    DEFAULT_LEASE,
    DEFAULT_WATCH,
    Done,
    Forwarded,
    Outcome,
    Released,
)
from redrive.store.limits import check_entries
from redrive.store.queues.retry_policy import Failed
from redrive.store.streams import changes, sources, subscriptions
from redrive.store.streams.subscriptions import Subscription
from redrive.store.values import SECOND, Failure, Kind, Micros
from redrive.store.work import enqueuing, evidence, locked_rows, reports, settlement
from redrive.store.work.claims import ClaimRequest
from redrive.store.work.enqueuing import NewItem
from redrive.store.work.reported_letters import ReportedLetter, check_earlier_failures
from redrive.v1 import dead_letters_pb2
from redrive.v1 import work_pb2 as pb

_DONE = Done()
_KINDS = {kind.value: kind for kind in Kind}


@rpc("Enqueue", Action.ENQUEUE, Resource.WORK)
def enqueue(call: Call, request: pb.EnqueueRequest) -> pb.EnqueueResponse:
    check_entries("items", request.items)
    items = [
        NewItem(
            requests.content(item),
            requests.enum(f"items[{index}].kind", Kind, item.kind) or Kind.MESSAGE,
            requests.span(item, "delay", f"items[{index}].") or 0,
        )
        for index, item in enumerate(request.items)
    ]
    return pb.EnqueueResponse(
        ids=enqueuing.enqueue(call.database, call.caller, request.queue, items)
    )


@rpc("Report", Action.REPORT, Resource.WORK)
def report(call: Call, request: pb.ReportRequest) -> pb.ReportResponse:
    results = reports.report(
        call.database, call.caller, request.queue, _letters(request), ordered=request.ordered
    )
    response = pb.ReportResponse()
    add = response.results.add
    for each in results:
        add(id=each.id, outcome=each.outcome, refusal=each.refusal)
    return response


@rpc("CheckReport", Action.REPORT, Resource.WORK)
def check_report(call: Call, request: pb.CheckReportRequest) -> pb.CheckReportResponse:
    return pb.CheckReportResponse(
        results=[
            pb.CheckedLetter(fingerprint=each)
            if isinstance(each, str)
            else pb.CheckedLetter(refusal=str(each))
            for each in reports.check(call.caller, request.queue, _letters(request))
        ]
    )


@rpc("Append", Action.APPEND, Resource.SOURCES)
def append(call: Call, request: pb.AppendRequest) -> pb.AppendResponse:
    check_entries("events", request.events)
    events = [requests.content(event) for event in request.events]
    last_position = sources.append(call.database, call.caller, request.source, events)
    return pb.AppendResponse(last_position=last_position)


@rpc("Subscribe", Action.SUBSCRIBE, Resource.STREAMS, Resource.SOURCES)
def subscribe(call: Call, request: pb.SubscribeRequest) -> pb.SubscribeResponse:
    check_entries("streams", request.streams)
    wanted = [
        Subscription(
            each.name,
            each.source,
            each.queue,
            each.priority,
            requests.optional(each, "start_after"),
            each.start_at_end,
        )
        for each in request.streams
    ]
    return pb.SubscribeResponse(count=subscriptions.subscribe(call.database, call.caller, wanted))


@rpc("Unsubscribe", Action.UNSUBSCRIBE, Resource.STREAMS)
def unsubscribe(call: Call, request: pb.UnsubscribeRequest) -> pb.UnsubscribeResponse:
    count = changes.unsubscribe(call.database, call.caller, list(request.names), request.reason)
    return pb.UnsubscribeResponse(count=count)


@rpc("Claim", Action.CLAIM, Resource.WORK)
async def claim(call: Call, request: pb.ClaimRequest) -> pb.ClaimResponse:
    most = request.max_deliveries if request.HasField("max_deliveries") else 1
    deliveries = await call.long_polls.claim(
        call.caller,
        ClaimRequest(request.queue, most, _lease(request), request.concurrent),
        requests.span(request, "wait") or 0,
        call.current_caller,
    )
    return responses.claimed(deliveries)


@rpc("Extend", Action.EXTEND, Resource.WORK)
def extend(call: Call, request: pb.ExtendRequest) -> pb.ExtendResponse:
    check_entries("receipts", request.receipts)

    def renew(database: Transactions, locked: Collection[str]) -> list[str]:
        receipts = [each for each in request.receipts if each not in locked]
        return settlement.extend(database, call.caller, receipts, _lease(request))

    if not request.skip_locked:
        return pb.ExtendResponse(rejected=renew(call.database, ()))
    rejected, locked = locked_rows.around(call.database, lambda: request.receipts, renew)
    return pb.ExtendResponse(rejected=rejected, locked=locked)


@rpc("Settle", Action.SETTLE, Resource.WORK)
def settle(call: Call, request: pb.SettleRequest) -> pb.SettleResponse:
    check_entries("settlements", request.settlements)
    settlements = [
        (each.receipt, _DONE if each.HasField("done") else _outcome(f"settlements[{index}]", each))
        for index, each in enumerate(request.settlements)
    ]

    def store(database: Transactions, locked: Collection[str]) -> list[str]:
        free = [each for each in settlements if each[0] not in locked] if locked else settlements
        return settlement.settle(database, call.caller, free)

    if not request.skip_locked:
        return pb.SettleResponse(rejected=store(call.database, ()))
    rejected, locked = locked_rows.around(call.database, lambda: [r for r, _ in settlements], store)
    return pb.SettleResponse(rejected=rejected, locked=locked)


@rpc("Confirm", Action.CONFIRM, Resource.WORK)
def confirm(call: Call, request: pb.ConfirmRequest) -> pb.ConfirmResponse:
    count = settlement.confirm(call.database, call.caller, request.queue, request.ids)
    return pb.ConfirmResponse(count=count)


@rpc("ObserveBroker", Action.SETTLE, Resource.WORK)
def observe_broker(call: Call, request: pb.ObserveBrokerRequest) -> pb.ObserveBrokerResponse:
    check_entries("observations", request.observations)
    seen = [
        evidence.Observation(
            each.destination,
            requests.moment(each, "consumed_through", f"observations[{index}]."),
            requests.moment(each, "returns_reported_through", f"observations[{index}]."),
            each.unattended,
            each.backlog,
            each.problem,
        )
        for index, each in enumerate(request.observations)
    ]
    found = evidence.observe(
        call.database,
        call.caller,
        request.queue,
        seen,
        needs_confirmation=request.needs_confirmation,
    )
    return pb.ObserveBrokerResponse(
        now=responses.moment(found.now), destinations=found.destinations
    )


def _lease(request: pb.ClaimRequest | pb.ExtendRequest) -> Micros:
    lease = requests.span(request, "lease")
    return DEFAULT_LEASE if lease is None else lease


def _outcome(field: str, message: pb.Settlement) -> Outcome | settlement.Alone:
    match message.WhichOneof("outcome"):
        case "failure":
            failure = message.failure
            # Not checked, as a failure is never refused: the store holds the wait within bounds.
            wait = failure.retry_after.seconds * SECOND + failure.retry_after.nanos // 1_000
            retry_after = wait if failure.HasField("retry_after") else None
            error = requests.error(failure.error)
            return Failed(
                error,
                failure.non_retryable,
                retry_after,
                failure.still_running,
                failure.keep_backoff,
            )
        case "release":
            return Released(message.release.isolate)
        case "forwarded":
            watch_for = requests.span(message.forwarded, "watch_for", f"{field}.forwarded.")
            watch_for = DEFAULT_WATCH if watch_for is None else watch_for
            return Forwarded(watch_for, message.forwarded.destination)
        case "alone":
            return settlement.Alone()
        case _:
            raise InvalidArgument(field, "has no outcome; give done, failure, release or forwarded")


def _letters(
    request: pb.ReportRequest | pb.CheckReportRequest,
) -> list[ReportedLetter | InvalidArgument]:
    check_entries("letters", request.letters)
    messages = [(each, each.earlier_failures) for each in request.letters]
    check_earlier_failures(sum(len(history) for _, history in messages))
    return [_letter(index, each, history) for index, (each, history) in enumerate(messages)]


def _letter(
    index: int, message: pb.ReportedLetter, history: Sequence[dead_letters_pb2.Failure]
) -> ReportedLetter | InvalidArgument:
    try:
        failed_at = requests.moment(message, "failed_at")
        earlier = [_failure(each, failed_at) for each in history] if history else ()
        return ReportedLetter(
            requests.content(message, message.envelope),
            requests.error(message.error),
            _KINDS.get(message.kind) or requests.enum("kind", Kind, message.kind),
            failed_at,
            message.fingerprint,
            message.id,
            message.attempts,
            earlier,
            message.import_key,
            message.discarded,
            message.stream,
            message.position,
            requests.optional(message, "replaced_payload"),
        )
    except InvalidArgument as refusal:
        return InvalidArgument(f"letters[{index}].{refusal.field}", refusal.problem)


def _failure(message: dead_letters_pb2.Failure, last_at: Micros | None) -> Failure:
    return Failure(
        max(message.attempt, 0),
        requests.error(message.error),
        requests.moment(message, "failed_at", "earlier_failures.") or last_at or 0,
        requests.optional(message, "replaced_payload"),
    )
