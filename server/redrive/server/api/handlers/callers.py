"""RecoveryService: who is calling, and signing them in to the console."""

from redrive.server.access import Action, Resource
from redrive.server.api.calls import HANDLERS, Call, rpc
from redrive.server.wire import requests, responses
from redrive.store import sign_ins
from redrive.store.callers import Scope
from redrive.store.errors import FailedPrecondition
from redrive.store.limits import check_name
from redrive.store.streams.filters import stream_scope
from redrive.store.values import Kind
from redrive.v1 import callers_pb2 as pb

_FOR_ALL_KINDS = ("SetGroupNote", "UpdateQueue")


@rpc("GetCaller", Action.READ, Resource.QUEUES)
def get_caller(call: Call, request: pb.GetCallerRequest) -> pb.GetCallerResponse:
    queue, source = (requests.optional(request, name) for name in ("queue", "source"))
    for field, name in (("queue", queue), ("source", source)):
        if name is not None:
            check_name(field, name)
    scope = Scope(queue, requests.enum("kind", Kind, request.kind), source)
    call.caller.allows(scope)

    def may_call(method: str) -> bool:
        of_streams = Resource.STREAMS in HANDLERS[method][1].resources
        where = stream_scope(queue, source) if of_streams else scope
        return bool(
            call.allowed_actions([method], Scope(queue) if method in _FOR_ALL_KINDS else where)
        )

    identity = call.rights.identity
    return pb.GetCallerResponse(
        name=identity.name,
        role=identity.role or "",
        queues=identity.queues,
        sources=identity.sources,
        kinds=[responses.enum(kind) for kind in identity.kinds],
        allowed_methods=sorted(filter(may_call, HANDLERS)),
        sees_errors=call.may_see_errors(scope),
    )


@rpc("CreateSignInLink", Action.READ, Resource.QUEUES)
def create_sign_in_link(
    call: Call, request: pb.CreateSignInLinkRequest
) -> pb.CreateSignInLinkResponse:
    call.caller.allows(Scope())
    if (console := call.settings.console_url) is None:
        missing = "--console-url URL" if call.settings.http_listen else "--http-listen HOST:PORT"
        raise FailedPrecondition(
            "NO_CONSOLE", f"this server knows of no console to link to; start it with {missing}"
        )
    if (token := call.credentials.token) is None:
        return pb.CreateSignInLinkResponse(url=console)
    secret = sign_ins.create(call.database, token, is_link=True)
    return pb.CreateSignInLinkResponse(
        url=f"{console.rstrip('/')}/sign-in?link={secret}",
        valid_for=responses.span(sign_ins.LINK_LIFETIME),
    )
