"""`client.redrives`: find tasks, and start one from a preview."""

from redrive.client.api.tasks import (
    STATES,
    BaseTask,
    Pace,
    TaskState,
    get_task,
    pace_message,
    snapshot,
    start_task,
)
from redrive.client.calls.operations import Mode, Resource, iteration, operation, pages
from redrive.client.calls.plans import Listing, Plan
from redrive.v1 import redrives_pb2 as messages


class Redrives(Resource[Mode]):
    @operation
    def get(self, id: str) -> Plan[BaseTask[Mode]]:
        """Returns a task as it is now."""
        return get_task(self._transport, id)

    @iteration
    def list(
        self, *, state: TaskState | None = None, page_size: int = 100
    ) -> Listing[BaseTask[Mode]]:
        """Iterates over tasks, newest first."""
        return pages(
            self._transport,
            self._transport.recovery.ListRedrives,
            messages.ListRedrivesRequest(state=STATES.number(state, "state"), page_size=page_size),
            lambda page: [snapshot(self._transport, task) for task in page.tasks],
        )

    @operation
    def start(
        self,
        preview_token: str,
        *,
        unguarded: bool = False,
        pace: Pace | None = None,
        request_id: str = "",
        reason: str = "",
    ) -> Plan[BaseTask[Mode]]:
        """Starts a task that moves what a preview showed, and nothing that died later."""
        request = messages.RedriveRequest(
            preview_token=preview_token,
            unguarded=unguarded,
            pace=pace_message(pace),
            request_id=request_id,
            reason=reason,
        )
        return start_task(self._transport, request)
