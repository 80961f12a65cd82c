"""`client.caller`: who the server takes this client for."""

from redrive.client.calls.operations import Mode, Resource, operation, unary
from redrive.client.calls.plans import Plan
from redrive.client.values.fields import KINDS, Kind
from redrive.v1 import callers_pb2 as messages


class Caller(Resource[Mode]):
    @operation
    def get(
        self, *, queue: str | None = None, kind: Kind | None = None, source: str | None = None
    ) -> Plan[messages.GetCallerResponse]:
        """Returns its name and rights, and the RPCs that it may call on this queue and kind."""
        request = messages.GetCallerRequest(
            queue=queue, kind=KINDS.number(kind, "kind"), source=source
        )
        return unary(self._transport, self._transport.recovery.GetCaller, request, repeatable=True)

    @operation
    def create_sign_in_link(self) -> Plan[messages.CreateSignInLinkResponse]:
        """Returns a link that signs one browser in to the console, with this client's token."""
        method = self._transport.recovery.CreateSignInLink
        return unary(self._transport, method, messages.CreateSignInLinkRequest(), repeatable=True)
