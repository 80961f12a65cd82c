"""`client.queues`: counts and retry policy."""

from typing import Literal, TypeAlias

from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.calls.operations import Mode, Resource, iteration, operation, pages, unary
from redrive.client.calls.plans import Listing, Plan
from redrive.client.values.fields import Choices, Span, duration
from redrive.v1 import queues_pb2 as messages

StreamFailure: TypeAlias = Literal["block", "park", "retry_forever"]

_STREAM_FAILURES = Choices(messages.StreamFailure, "STREAM_FAILURE_")


class Queues(Resource[Mode]):
    @operation
    def get(self, name: str) -> Plan[messages.Queue]:
        """Returns one queue with its counts."""
        request = messages.GetQueueRequest(name=name)
        response = yield from unary(
            self._transport, self._transport.queues.GetQueue, request, repeatable=True
        )
        return response.queue

    @iteration
    def list(self, *, page_size: int = MAX_ENTRIES) -> Listing[messages.Queue]:
        """Iterates over queues by name, with their counts."""
        request = messages.ListQueuesRequest(page_size=page_size)
        return pages(
            self._transport, self._transport.queues.ListQueues, request, lambda page: page.queues
        )

    @operation
    def update(
        self,
        name: str,
        *,
        max_attempts: int | None = None,
        backoff_initial: Span | None = None,
        backoff_max: Span | None = None,
        paused: bool | None = None,
        stream_failure: StreamFailure | None = None,
        reason: str = "",
    ) -> Plan[messages.Queue]:
        """Sets only the fields given, creating the queue if need be."""
        backoff = messages.Backoff(
            initial=duration(backoff_initial, "backoff_initial"),
            max=duration(backoff_max, "backoff_max"),
        )
        request = messages.UpdateQueueRequest(
            name=name,
            max_attempts=max_attempts,
            backoff=backoff if backoff.ListFields() else None,
            paused=paused,
            stream_failure=_STREAM_FAILURES.number(stream_failure, "stream_failure"),
            reason=reason,
        )
        method = self._transport.queues.UpdateQueue
        return (yield from unary(self._transport, method, request, repeatable=False)).queue
