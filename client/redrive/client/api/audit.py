"""`client.audit`: who changed what, and why."""

from datetime import datetime

from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.calls.operations import Mode, Resource, iteration, pages
from redrive.client.calls.plans import Listing
from redrive.client.values.fields import timestamp
from redrive.v1 import audit_pb2 as messages


class Audit(Resource[Mode]):
    @iteration
    def list(
        self,
        *,
        action: str | None = None,
        identity: str | None = None,
        subject: str | None = None,
        occurred_after: datetime | None = None,
        occurred_before: datetime | None = None,
        page_size: int = MAX_ENTRIES,
    ) -> Listing[messages.AuditEvent]:
        """Iterates over the audit trail, newest first."""
        request = messages.ListAuditEventsRequest(
            action=action,
            identity=identity,
            subject=subject,
            occurred_after=timestamp(occurred_after, "occurred_after"),
            occurred_before=timestamp(occurred_before, "occurred_before"),
            page_size=page_size,
        )
        method = self._transport.recovery.ListAuditEvents
        return pages(self._transport, method, request, lambda page: page.events)
