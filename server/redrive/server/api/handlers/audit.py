"""RecoveryService: the audit trail."""

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store import audit
from redrive.v1 import audit_pb2 as pb


@rpc("ListAuditEvents", Action.READ, Resource.AUDIT)
def list_audit_events(call: Call, request: pb.ListAuditEventsRequest) -> pb.ListAuditEventsResponse:
    filter = audit.AuditFilter(
        action=requests.optional(request, "action"),
        identity=requests.optional(request, "identity"),
        subject=requests.optional(request, "subject"),
        occurred_after=requests.moment(request, "occurred_after"),
        occurred_before=requests.moment(request, "occurred_before"),
    )
    page = audit.list_events(call.database, call.caller, filter, requests.page(request))
    return pb.ListAuditEventsResponse(
        events=map(responses.audit_event, page.entries), next_page_token=page.next_token
    )
