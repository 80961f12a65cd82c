"""`audit`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import RenderableType
from rich.text import Text

from redrive.client.cli.command import command
from redrive.client.cli.flags.filters import Since, Until, filter_flag, time_range
from redrive.client.cli.output.listing import Limit, page_size, show_entries
from redrive.client.cli.session import Session
from redrive.client.cli.times import local_time
from redrive.client.cli.views.layout import Row, rows_with_notes
from redrive.text.records import moment, record

if TYPE_CHECKING:
    from redrive.v1.audit_pb2 import AuditEvent


@command
def audit(
    session: Session,
    action: Annotated[str | None, filter_flag("NAME", "Such as redrive.start.")] = None,
    identity: Annotated[str | None, filter_flag("NAME", "Done by this caller.")] = None,
    subject: Annotated[str | None, filter_flag("ID", "Done to this id or name.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
) -> None:
    """Show who changed what, and why. Newest first."""
    start, end = time_range(since, until)
    events = session.client.audit.list(
        action=action,
        identity=identity,
        subject=subject,
        occurred_after=start,
        occurred_before=end,
        page_size=page_size(session, limit),
    )
    if not show_entries(session, events, limit, event_record, _view):
        session.say("No audit events match.")


def event_record(event: "AuditEvent") -> dict[str, Any]:
    """The API carries `filter` and `detail` as JSON text; a script wants their numbers."""
    return record(event) | {
        "filter": json.loads(event.filter or "null"),
        "detail": json.loads(event.detail or "null"),
    }


def _view(events: Sequence["AuditEvent"]) -> RenderableType:
    def row(event: "AuditEvent") -> Row:
        note = f"by {event.identity}: {event.reason}" if event.reason else f"by {event.identity}"
        when = Text(local_time(moment(event.occurred_at)))
        return Row([when, event.action, event.subject or event.filter], note)

    return rows_with_notes(["WHEN", "ACTION", "SUBJECT"], [row(event) for event in events])
