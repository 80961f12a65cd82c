"""`client.notices`: what began, ended or needs a person."""

import logging

from redrive.client.calls.operations import Mode, Resource, iteration
from redrive.client.calls.plans import Emit, Listing, ReopeningStream
from redrive.client.values.fields import Span, seconds
from redrive.v1 import notices_pb2 as messages

log = logging.getLogger(__name__)


class Notices(Resource[Mode]):
    @iteration
    def watch(
        self,
        *,
        after: int | None = None,
        latest: int = 0,
        follow: bool = True,
        reconnect_for: Span = 300,
    ) -> Listing[messages.Notice]:
        """Yields the notices of the caller's queues, oldest first, each once.

        Args:
            after: Start after this `position`; 0 starts at the oldest. Defaults to now.
            latest: In place of `after`, start with this many of the newest, at most 50.
            follow: Wait for more. Without it, the loop ends at the newest.
            reconnect_for: How long to wait for an unreachable server. No notice is skipped.
        """
        request = messages.WatchNoticesRequest(after=after, latest=latest)
        method = self._transport.recovery.WatchNotices
        stream = ReopeningStream(method, request, seconds(reconnect_for))
        while True:
            response = yield from stream.next_message()
            request.after, request.latest = response.position, 0
            if response.missed:
                log.warning("%d notices were trimmed before they were read", response.missed)
            yield Emit(response.notices)
            if response.caught_up and not follow:
                return
