"""RecoveryService: rules."""

from typing import Any

from redrive.server.access import Action, Resource, makers, refusals
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, task_responses
from redrive.server.wire.responses import count, moment, span
from redrive.store import tokens
from redrive.store.errors import FailedPrecondition, InvalidArgument
from redrive.store.rules import listing, managing
from redrive.store.rules.listing import RuleStatus
from redrive.store.rules.state import Rule
from redrive.store.streams.filters import StreamFilter
from redrive.v1 import rules_pb2 as pb

_COUNTS = ("to_try", "given_up", "left_alone")


@rpc("PutRule", Action.UPDATE, Resource.RULES)
def put_rule(call: Call, request: pb.PutRuleRequest) -> pb.PutRuleResponse:
    requests.refuse_unknown_fields("request", request)
    if request.HasField("filter") == request.HasField("stream_filter"):
        raise InvalidArgument("filter", "give either it or stream_filter")
    every, max_tries = requests.span(request, "every"), requests.optional(request, "max_tries")
    rule = Rule(
        request.name,
        call.letter_filter(request.filter)
        if request.HasField("filter")
        else requests.stream_filter(request.stream_filter),
        managing.DEFAULT_EVERY if every is None else every,
        managing.DEFAULT_MAX_TRIES if max_tries is None else max_tries,
        reason=request.reason,
    )
    managing.check(rule)
    call.caller.require(rule.scope)
    identity = call.rights.identity
    if action := makers.missing_for(call.settings.policy, identity, rule):
        raise refusals.of_scope(identity, action, rule.scope)
    rule.maker_digest = _digest_of_grant(call)
    return pb.PutRuleResponse(rule=_shown(call, managing.put(call.database, call.caller, rule)))


@rpc("ListRules", Action.READ, Resource.RULES)
def list_rules(call: Call, request: pb.ListRulesRequest) -> pb.ListRulesResponse:
    name = requests.optional(request, "name")
    page = listing.list_rules(call.database, call.caller, name, requests.page(request))
    return pb.ListRulesResponse(
        rules=[_shown(call, each) for each in page.entries], next_page_token=page.next_token
    )


@rpc("DeleteRule", Action.UPDATE, Resource.RULES)
def delete_rule(call: Call, request: pb.DeleteRuleRequest) -> pb.DeleteRuleResponse:
    managing.delete(call.database, call.caller, request.name, request.reason)
    return pb.DeleteRuleResponse()


def _digest_of_grant(call: Call) -> str:
    """An identity function cannot be asked again later, so it could never take a rule's rights."""
    if (token := call.credentials.token) is not None:
        grant = tokens.find_by_digest(call.database, tokens.digest_of(token))
    else:
        grant = tokens.find_by_certificate(call.database, call.credentials.certificate_names)
    if grant is None or grant.expired or grant.identity != call.rights.identity:
        raise FailedPrecondition(
            "MAKER_NEEDS_A_TOKEN",
            "a rule ends with its maker's token, and the server's identity function named you"
            " without one; put it with a token from `redrive-server token create`",
        )
    return grant.digest


def _shown(call: Call, status: RuleStatus) -> pb.Rule:
    rule, filter = status.rule, status.rule.filter
    terms: dict[str, Any]
    if isinstance(filter, StreamFilter):
        terms = {"stream_filter": filter.given()}
    else:
        is_hidden = call.missing_for(filter) is not None
        shown = task_responses.letter_filter(filter.with_searches_hidden() if is_hidden else filter)
        terms = {"filter": shown, "filter_hidden": is_hidden}
    terms |= {name: count(sum(getattr(c, name) for c in status.causes)) for name in _COUNTS}
    return pb.Rule(
        name=rule.name,
        every=span(rule.every),
        max_tries=rule.max_tries,
        made_by=rule.made_by,
        made_at=moment(rule.made_at),
        reason=rule.reason,
        stopped=status.stopped,
        detail=status.detail,
        causes=map(_cause, status.shown),
        cause_count=len(status.causes),
        may_change=bool(call.allowed_actions(["DeleteRule"], rule.scope)),
        **terms,
        **_probes(rule.probed_at, rule.result, status.next_try_at),
    )


def _cause(status: listing.CauseStatus) -> pb.RuleCause:
    cause = status.cause
    counts: dict[str, Any] = {name: count(getattr(cause, name)) for name in _COUNTS}
    return pb.RuleCause(
        queue=cause.queue,
        fingerprint=cause.fingerprint,
        error=cause.error,
        detail=status.detail,
        task_id=cause.task_id or "",
        **counts,
        **_probes(cause.probed_at, cause.result, status.next_try_at),
    )


def _probes(last_at: int | None, result: int | None, next_at: int | None) -> dict[str, Any]:
    return {
        "last_probe_at": moment(last_at),
        "last_probe": result,
        "next_probe_at": moment(next_at),
    }
